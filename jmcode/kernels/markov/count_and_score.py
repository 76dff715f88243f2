"""Counting and scoring behind one entry point, so that a first run compiles only once."""

from jmcode.kernels.common.interface import CANCELLED, Bytes, Int64s, Progress
from jmcode.kernels.common.jit import jit_function
from jmcode.kernels.markov import counting, scoring
from jmcode.kernels.markov.layout import (
    COUNT_BIT_PAIRS,
    FIND_ALPHABET,
    SCORE,
    CountingState,
    Scores,
)


@jit_function
def run_task(
    task: int,
    data: Bytes,
    ranks: Bytes,
    ends: Int64s,
    state: CountingState,
    table: Int64s,
    pairs: Int64s,
    nibbles: Bytes,
    scores: Scores,
    progress: Progress,
) -> int:
    """Run `task`, a constant from `layout`. SCORE takes its tree as `data`."""
    if task == FIND_ALPHABET:
        counting.mark_values(data, ranks)
        return 0
    if task == SCORE:
        return scoring.score_contexts(pairs[: state.pair_count], state, data, scores)
    if task == COUNT_BIT_PAIRS:
        counting.count_bits(data, ranks, state, table, nibbles)
    elif counting.count_bytes(data, ranks, ends, state, table, pairs, progress) == CANCELLED:
        return CANCELLED
    counting.collect_pairs(state, table, pairs)
    if state.position == len(data):
        counting.sort_by_context(state, table, pairs)
    return 0
