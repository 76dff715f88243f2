"""Kernels that find and copy long-range matches."""
