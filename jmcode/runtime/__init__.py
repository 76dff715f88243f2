"""Loading and calling compiled kernels, with their buffers and progress records."""
