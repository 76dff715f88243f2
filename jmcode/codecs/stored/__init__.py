"""The identity codec, which holds any stream that no other codec shortens."""
