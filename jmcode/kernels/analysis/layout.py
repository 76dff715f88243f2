"""The byte classes of `characters.split_sequences`. A class below SKIP is the symbol to write."""

SKIP = 128
# Ends the sequence.
BREAK = 129
# Ends the sequence, and skips the rest of the line.
HEADER = 130
# Skips a line that starts with it. Elsewhere it is a BREAK.
COMMENT = 131
