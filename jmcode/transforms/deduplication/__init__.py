"""Removal of long-range matches within a stream."""
