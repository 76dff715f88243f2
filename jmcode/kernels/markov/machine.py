"""State transitions of a fixed order or an FSMX tree."""

from jmcode.kernels.common.interface import Int64s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.markov.layout import SAME_CONTEXT
from jmcode.kernels.markov.tables import Cursor, StateMachine


@jit_inline
def find_next_row(machine: StateMachine, cursor: Cursor, row: int, symbol: int) -> int:
    return _find_row(machine, cursor, machine.contexts[row] * machine.alphabet_size + symbol)


@jit_inline
def start_segment(machine: StateMachine, cursor: Cursor, segment: Int64s) -> tuple[int, int, int]:
    """Return the start, the stop and the first row of `segment`."""
    row = cursor.row if segment[2] == SAME_CONTEXT else _find_row(machine, cursor, segment[2])
    return segment[0], segment[1], row


@jit_function
def _find_row(machine: StateMachine, cursor: Cursor, history: int) -> int:
    """Return the row of the state after `history`, and assign one if the state is new."""
    size = machine.alphabet_size
    modulus = 1 if len(machine.is_internal) else machine.context_count
    node = 0
    while node < len(machine.is_internal) and machine.is_internal[node]:
        node = node * size + 1 + history // modulus % size
        modulus *= size
    context = history % modulus
    if context and not machine.row_numbers[context]:
        machine.row_numbers[context] = cursor.row_count
        machine.contexts[cursor.row_count] = context
        cursor.row_count += 1
    return machine.row_numbers[context]
