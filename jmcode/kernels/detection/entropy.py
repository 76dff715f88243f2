"""Estimates the code length of a sample from its byte pairs."""

from jmcode.kernels.common.interface import Bytes, UInt16s
from jmcode.kernels.common.jit import jit_function
from jmcode.kernels.common.scalars import float_to_bits

# The weight, in counts, of the order-0 prediction in each order-1 context.
_PRIOR_WEIGHT = 16
_BYTE_PRIOR = 1 / 16


@jit_function
def estimate_code_bits(sample: Bytes, pair_counts: UInt16s, byte_counts: UInt16s) -> int:
    """Return the bits of an adaptive code for up to 65,535 bytes. The counts start as zeros."""
    bits = 0.0
    for position in range(1, len(sample)):
        previous, byte = sample[position - 1], sample[position]
        prior = (byte_counts[byte] + _BYTE_PRIOR) / (position + 256 * _BYTE_PRIOR)
        count = pair_counts[previous << 8 | byte] + _PRIOR_WEIGHT * prior
        probability = count / (byte_counts[previous] + _PRIOR_WEIGHT)
        # A piecewise linear logarithm is the same on every machine.
        bits += (float_to_bits(1.0) - float_to_bits(probability)) / (1 << 52)
        pair_counts[previous << 8 | byte] += 1
        byte_counts[previous] += 1
    return int(bits)
