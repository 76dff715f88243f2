"""Kernels of the numeric codec, and of the detection of numeric regions."""
