"""A reversible split of FASTA into residues, text, line layout and marks."""
