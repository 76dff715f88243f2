"""The memory that encoding needs with a reference or a window."""

from jmcode.block.reference import Reference
from jmcode.block.reference_selection import compute_priming_memory
from jmcode.block.selection import compute_encoder_memory
from jmcode.block.settings import Settings
from jmcode.transforms.history_matches.encoder import compute_index_memory, compute_split_memory


def compute_history_memory(input_size: int, settings: Settings, reference: Reference | None) -> int:
    """Return the maximum bytes that encoding one block allocates."""
    window_memory = compute_split_memory(input_size)
    if reference is None:
        return window_memory + compute_encoder_memory(input_size, settings)
    return window_memory + compute_priming_memory(input_size, settings, reference)


def compute_retained_memory(reference: Reference | None, window_size: int | None) -> int:
    """Return the bytes that all blocks share. The reference itself belongs to the caller."""
    reference_memory = compute_index_memory(len(reference.data)) if reference else 0
    return reference_memory + (
        window_size + compute_index_memory(window_size) if window_size else 0
    )
