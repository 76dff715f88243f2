"""The only code that imports numba.

Kernels take their buffers from the caller, return an int, and never allocate or raise.
`common.interface` and each package's `layout` do not import numba, so that
callers can import them.
"""
