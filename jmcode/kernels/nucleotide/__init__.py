"""Context mixing for nucleotides: codon-phase HMMs, match models and order-k context models."""
