"""Counts quality scores, for the encoder."""

from jmcode.kernels.common.interface import Bytes, UInt32s
from jmcode.kernels.common.jit import jit_function


@jit_function
def count_scores(scores: Bytes, counts: UInt32s) -> int:
    """Write a histogram to the first 256 of 1,024 zeroed `counts`."""
    # Four histograms keep a run of one score from waiting for its own previous store.
    for index in range(len(scores)):
        counts[(index & 3) << 8 | scores[index]] += 1
    for index in range(256, len(counts)):
        counts[index & 255] += counts[index]
    return 0
