"""Flushed blocks that one mix model codes in sequence."""
