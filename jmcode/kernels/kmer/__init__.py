"""Interpolated k-mer counts: a fast model for the bases of reads, given as bytes 0 to 3."""
