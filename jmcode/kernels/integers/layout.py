"""Constants shared by the integer kernel and its callers. See docs/format-fastq.md."""

MAX_COLUMN_COUNT = 1024
# A slot holds the cumulative counts of one context.
SYMBOL_COUNT = 16
# The slots of the cache index after each previous index, and the slot of the magnitude.
FIXED_SLOT_COUNT = SYMBOL_COUNT + 1
MAX_DIGIT_SLOT_BITS = 16
