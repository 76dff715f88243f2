"""Context mixing over nucleotides, given as bytes 0 to 3."""
