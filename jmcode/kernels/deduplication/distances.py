"""The distances of the latest matches. One that recurs costs less than a phrase's index."""

from jmcode.kernels.common.interface import Int64s
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.spans import define_local_span

create_recent_distances = define_local_span(Int64s, 8)


@jit_inline
def record_distance(recent_distances: Int64s, distance: int) -> bool:
    """Insert `distance` in place of the oldest, and return whether it was already present."""
    is_recent, newer = False, distance
    for index in range(len(recent_distances)):
        is_recent |= recent_distances[index] == distance
        recent_distances[index], newer = newer, recent_distances[index]
    return is_recent
