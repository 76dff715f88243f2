"""Kernels of the mix engine. `symbol_loop` describes the design."""
