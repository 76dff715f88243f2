"""Replaces deflate streams by their inflated bytes, and the corrections that restore them."""
