"""A log-linear context model for the quality scores of sequencing reads."""
