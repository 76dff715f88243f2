"""The mix, nucleotide and Markov models, primed on a reference."""
