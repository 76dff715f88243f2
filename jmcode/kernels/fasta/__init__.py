"""The reversible split of FASTA into residues, text, layout and marks, and its inverse."""
