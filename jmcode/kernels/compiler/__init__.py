"""Translation of kernels to LLVM bitcode, and of bitcode to object code."""
