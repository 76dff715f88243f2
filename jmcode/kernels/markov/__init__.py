"""Kernels of the modified Jeffreys mixture. Equation numbers are those of the 2013 paper."""
