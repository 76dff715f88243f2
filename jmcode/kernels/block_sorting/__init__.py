"""Kernels for the Burrows-Wheeler transform, its inverse and its entropy model."""
