"""Encoder for numeric bodies. It imports the models only when a stream needs them."""

from jmcode.block.interface import BodyPlan, Stream
from jmcode.block.settings import Settings
from jmcode.block.statistics import Statistics

# The dictionary's entries, with their code.
_MAX_DICTIONARY_MEMORY = 12 << 20
# The slots of the categorical model, or the rings of the predictive one.
_MODEL_MEMORY_PER_BYTE, _MAX_MODEL_MEMORY = 288, 37 << 20
# The buffers and tables of trials, and the rounding to huge pages.
_OTHER_MEMORY_PER_BYTE, _MAX_OTHER_MEMORY = 512, 6 << 20


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    """Count the ranks, an earlier plan's body, the code, and then the model or the code's copy.

    Building the dictionary takes less than the last three.
    """
    rank_memory = 4 * input_size // 3 + min(input_size, _MAX_DICTIONARY_MEMORY)
    model_memory = min(_MODEL_MEMORY_PER_BYTE * input_size, _MAX_MODEL_MEMORY)
    other_memory = min(_OTHER_MEMORY_PER_BYTE * input_size, _MAX_OTHER_MEMORY)
    return rank_memory + 2 * input_size + max(model_memory, input_size) + other_memory


def plan_body(stream: Stream, statistics: Statistics, settings: Settings) -> BodyPlan | None:
    from jmcode.codecs.numeric.planning import plan_array

    return plan_array(stream, settings.preset)
