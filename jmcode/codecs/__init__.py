"""Codecs, which turn one stream into a body."""
