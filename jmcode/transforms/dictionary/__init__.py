"""Replacement of a text's frequent words with one- and two-byte codes."""
