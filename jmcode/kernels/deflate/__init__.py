"""Kernels that find, inflate, model and rewrite deflate streams (RFC 1951)."""
