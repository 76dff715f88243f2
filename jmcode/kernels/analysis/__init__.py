"""Kernels that read sequences for `analyze`."""
