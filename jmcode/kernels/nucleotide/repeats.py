"""Estimates the repeat content of a sequence, for the encoder."""

from jmcode.kernels.common.interface import Bytes, UInt32s
from jmcode.kernels.common.jit import jit_function
from jmcode.kernels.common.scalars import hash_word, load_word, shift_right

# Positions are sampled by a hash of 16 bases, so that all copies of a repeat are sampled alike.
_SAMPLING_BITS = 8
# Shorter repeats save little, and are mostly runs that a Markov model predicts too.
_MIN_REPEAT_LENGTH = 64


@jit_function
def count_repeated_bases(bases: Bytes, seen: UInt32s) -> int:
    """Estimate how many bases start a repeat. `seen` is a zeroed hash table of 2^n entries."""
    repeat_count = 0
    for position in range(len(bases) - _MIN_REPEAT_LENGTH):
        hashed = hash_word(load_word(bases, position) | load_word(bases, position + 8) << 2)
        if shift_right(hashed, 64 - _SAMPLING_BITS) == 1:
            for offset in range(16, _MIN_REPEAT_LENGTH, 8):
                hashed = hash_word(
                    hashed ^ shift_right(hashed, 32) ^ load_word(bases, position + offset)
                )
            slot, check = shift_right(hashed, 40) & len(seen) - 1, hashed >> 8 & 0xFFFFFFFF
            repeat_count += seen[slot] == check
            seen[slot] = check
    return repeat_count << _SAMPLING_BITS
