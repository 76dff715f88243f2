"""Order-k context models. A slot, indexed by the last k bases, has an 8-bit count per base."""

from jmcode.kernels.common.interface import Int32s
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.scalars import bit_length, prefetch_item
from jmcode.kernels.common.vectors import Lanes
from jmcode.kernels.nucleotide.arithmetic import unpack_bytes
from jmcode.kernels.nucleotide.layout import ContextModels

# The bit lengths of the sum of four bytes.
LEVEL_COUNT = 11


@jit_inline
def predict_base(models: ContextModels, model_index: int, recent_bases: int) -> tuple[Lanes, int]:
    """Return each base's count plus the prior, and the bit length of the total count."""
    # Whatever the next two bases are, their slot is in this cache line.
    prefetch_item(
        models.counts, get_slot_index(models.slot_offsets, model_index, recent_bases << 4)
    )
    counts = models.counts[get_slot_index(models.slot_offsets, model_index, recent_bases)]
    pairs = (counts & 0xFF00FF) + (counts >> 8 & 0xFF00FF)
    level = bit_length((pairs & 0xFFFF) + (pairs >> 16))
    return unpack_bytes(counts) + models.prior, level


@jit_inline
def update_counts(models: ContextModels, model_index: int, recent_bases: int, base: int) -> None:
    slot = get_slot_index(models.slot_offsets, model_index, recent_bases)
    counts = models.counts[slot]
    if counts >> 8 * base & 0xFF == 0xFF:
        counts = counts >> 1 & 0x7F7F7F7F
    models.counts[slot] = counts + (1 << 8 * base)


@jit_inline
def get_slot_index(slot_offsets: Int32s, model_index: int, recent_bases: int) -> int:
    """Return the slot for `recent_bases` in a model's table, whose length is a power of four."""
    first, end = slot_offsets[model_index], slot_offsets[model_index + 1]
    return first + (recent_bases & end - first - 1)
