"""Constants that the detection kernels share with their callers."""

CHUNK_SIZE = 4096
TEXT, BINARY, RANDOM = range(3)
