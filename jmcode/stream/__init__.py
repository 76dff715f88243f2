"""The container format, the block thread pool, and the library's public interfaces."""
