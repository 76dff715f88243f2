"""Encoder for quality bodies. It imports its engine on first use, to keep start-up short."""

from jmcode.block.interface import BodyPlan, Stream
from jmcode.block.settings import Settings
from jmcode.block.statistics import Statistics

# Models with larger tables are not tried. Those of every preset fit the maximum.
_TABLE_MEMORY_PER_SCORE, _MIN_TABLE_MEMORY, _MAX_TABLE_MEMORY = 1024, 128 << 10, 20 << 20
_RANS_MEMORY_PER_SCORE, _MAX_RANS_MEMORY = 64, 4 << 20


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    """Count an earlier model's body, the code and its copy."""
    rans_memory = min(_RANS_MEMORY_PER_SCORE * input_size, _MAX_RANS_MEMORY)
    return 3 * input_size + _get_table_limit(input_size) + rans_memory


def plan_body(stream: Stream, statistics: Statistics, settings: Settings) -> BodyPlan | None:
    from jmcode.codecs.quality.search import plan_scores

    return plan_scores(stream, settings.preset, _get_table_limit(len(stream.data)))


def _get_table_limit(score_count: int) -> int:
    return min(max(_TABLE_MEMORY_PER_SCORE * score_count, _MIN_TABLE_MEMORY), _MAX_TABLE_MEMORY)
