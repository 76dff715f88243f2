"""Types and constants shared by the k-mer kernel and its callers. See docs/format-fastq.md."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Int32s

MAX_TABLE_COUNT = 4
MIN_ORDER, MAX_ORDER = 2, 15
# A cache line has the slots of 16 contexts that differ only in their last two bases.
LINE_BITS = 4


class Model(NamedTuple):
    # For each table: its order, log2 of its slot count, and 1 if it also learns the other strand.
    orders: Int32s
    slot_bits: Int32s
    both_strands: Int32s
    # Each table's first slot in `slots`. A slot holds a count of one byte for each base.
    offsets: Int32s
    slots: Int32s
    learning_rate: float
