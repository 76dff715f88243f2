"""Kernels that replace words with codes, and codes with words."""
