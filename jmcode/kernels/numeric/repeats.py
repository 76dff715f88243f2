"""The values that the predictive model can code with one symbol.

They are a fill value, the elements at fixed distances, the transposed element of a square matrix,
and successors: the distinct values that most recently followed the same element at one distance,
in move-to-front order.
"""

from numba import types

from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.scalars import count_trailing_zeros, hash_word, shift_right
from jmcode.kernels.common.vectors import (
    Vector,
    define_constant,
    define_shuffle,
    load_vector,
    pack_mask,
    select_lanes,
    splat_scalar,
    store_vector,
)
from jmcode.kernels.numeric.elements import load_element
from jmcode.kernels.numeric.layout import (
    STATE_NEIGHBOUR_COUNT,
    SUCCESSOR_COUNT,
    SYMBOL_COUNT,
    Elements,
    Repeats,
)

NOT_REPEATED, FILL, FIRST_REPEAT = range(3)
FIRST_SUCCESSOR = SYMBOL_COUNT - SUCCESSOR_COUNT

_Successors = Vector(types.int64, SUCCESSOR_COUNT)
_get_ways = define_constant(_Successors, range(SUCCESSOR_COUNT))
_push_front = define_shuffle((SUCCESSOR_COUNT, *range(SUCCESSOR_COUNT - 1)))


@jit_inline
def find_successor_list(elements: Elements, repeats: Repeats, index: int, channel: int) -> int:
    source = index - repeats.successor_distance
    key = load_element(elements, source) if source >= 0 else 0
    hashed = hash_word(hash_word(key) ^ shift_right(key, 29) ^ channel)
    return shift_right(hashed, 40) & len(repeats.outcomes) - 1


@jit_inline
def get_repeat_context(repeats: Repeats, index: int, successor_list: int) -> int:
    """Return two bits for each neighbour, or for the last two symbols of `successor_list`."""
    states, mask = 0, len(repeats.states) - 1
    for neighbour in range(STATE_NEIGHBOUR_COUNT):
        states |= repeats.states[index - repeats.state_distances[neighbour] & mask] << 2 * neighbour
    if repeats.successor_distance:
        return states & 63 | repeats.outcomes[successor_list] << 6
    return states


@jit_inline
def is_transposed(repeats: Repeats, symbol: int) -> bool:
    return repeats.diagonal_index >= 0 and symbol == FIRST_REPEAT


@jit_inline
def _locate_source(repeats: Repeats, index: int, choice: int) -> int:
    """Return the index that repeat distance number `choice` refers to. It is negative if none."""
    distance = repeats.distances[choice]
    if not is_transposed(repeats, FIRST_REPEAT + choice):
        return index - distance
    offset = max(index - repeats.diagonal_index, 0)
    row, column = offset // distance % distance, offset % distance
    return index - (row - column) * (distance - 1) if column < row else -1


@jit_inline
def find_repeat(
    elements: Elements, repeats: Repeats, index: int, successor_list: int, element: int
) -> int:
    """Return the symbol for `element`."""
    if repeats.has_fill and element == repeats.fill_value:
        return FILL
    for choice in range(len(repeats.distances)):
        source = _locate_source(repeats, index, choice)
        if source >= 0 and load_element(elements, source) == element:
            return FIRST_REPEAT + choice
    if not repeats.successor_distance:
        return NOT_REPEATED
    successors = load_vector(_Successors, repeats.successors, SUCCESSOR_COUNT * successor_list)
    matches = pack_mask(successors == element)
    return (FIRST_SUCCESSOR + count_trailing_zeros(matches)) * int(matches != 0)


@jit_inline
def resolve_repeat(
    elements: Elements, repeats: Repeats, index: int, successor_list: int, symbol: int
) -> tuple[int, int]:
    """Return the element for `symbol`, and the index of the history item that stands for it."""
    choice = symbol - FIRST_REPEAT
    source = _locate_source(repeats, index, choice) if 0 <= choice < len(repeats.distances) else -1
    if source >= 0:
        return load_element(elements, source), source
    if symbol >= FIRST_SUCCESSOR:
        return repeats.successors[SUCCESSOR_COUNT * successor_list + symbol - FIRST_SUCCESSOR], 0
    source = index - repeats.state_distances[0]
    if repeats.states[source & len(repeats.states) - 1] == FILL:
        source = index - repeats.state_distances[1]
    return repeats.fill_value, source


@jit_inline
def update_repeats(
    repeats: Repeats, index: int, successor_list: int, symbol: int, element: int
) -> None:
    repeats.states[index & len(repeats.states) - 1] = min(symbol, 3)
    if repeats.successor_distance and not 0 < symbol < FIRST_SUCCESSOR:
        way = symbol - FIRST_SUCCESSOR & SYMBOL_COUNT - 1  # After a miss, every way moves.
        start = SUCCESSOR_COUNT * successor_list
        successors = load_vector(_Successors, repeats.successors, start)
        moved = _push_front(successors, splat_scalar(_Successors, element))
        store_vector(repeats.successors, start, select_lanes(_get_ways() <= way, moved, successors))
        outcome = min(way + 1, 3) * int(symbol > 0)
        repeats.outcomes[successor_list] = (repeats.outcomes[successor_list] << 2 | outcome) & 15
