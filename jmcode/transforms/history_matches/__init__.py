"""Long-range matches into a reference, or into a window of earlier blocks."""
