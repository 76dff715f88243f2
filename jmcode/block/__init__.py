"""Coding of one block: interfaces, the registry, payload parsing and codec selection."""
