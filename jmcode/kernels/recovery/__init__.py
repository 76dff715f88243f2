"""Kernels that find frames in a damaged archive."""
