"""Kernels that compute block statistics."""
