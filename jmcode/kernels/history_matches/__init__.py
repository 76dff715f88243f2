"""Kernels that find and copy matches into a reference or a window."""
