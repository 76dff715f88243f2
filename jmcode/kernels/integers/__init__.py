"""Adaptive coding of columns of 32-bit integers."""
