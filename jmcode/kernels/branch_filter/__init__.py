"""Kernels that convert relative branch addresses in machine code."""
