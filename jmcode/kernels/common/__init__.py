"""Types, intrinsics and the range coder, which all kernels share."""
