"""Conversion of relative branch addresses in machine code to absolute ones."""
