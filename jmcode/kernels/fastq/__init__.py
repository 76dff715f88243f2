"""A reversible split of FASTQ into qualities, reference bases, integer columns and text."""
