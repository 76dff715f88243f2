"""Codes a block with the modified Jeffreys mixture. A body is a header and then the range code."""

import math
from functools import cache, partial

from jmcode.block.interface import BodyPlan, Stream
from jmcode.block.settings import MarkovSettings, Settings
from jmcode.block.statistics import Statistics
from jmcode.codecs.markov import contexts, counts, header
from jmcode.codecs.markov.counts import SymbolSequence
from jmcode.codecs.markov.header import Header
from jmcode.codecs.markov.model import check_priors, get_schedule
from jmcode.codecs.markov.search import NATS_PER_BYTE, select_model, start_searches
from jmcode.codecs.markov.tree_syntax import parse_tree
from jmcode.kernels.common.interface import OVERFLOW, Bytes
from jmcode.kernels.markov.layout import ENCODE
from jmcode.runtime import buffers
from jmcode.runtime.progress import mute_progress

# A searched model's dense table or index of contexts, and the bytes for each transition in the
# context counts or in a sparse table.
_TABLE_MEMORY = 48 << 20
_BYTES_PER_PAIR = 32
# Below this size, an estimate saves too little time.
_MIN_ESTIMATED_SIZE = 1 << 20
_NANOSECONDS_PER_BYTE = 40


def check_settings(settings: MarkovSettings) -> None:
    """Raise ValueError for settings that no input could satisfy."""
    check_priors(settings.alpha, settings.kappa)
    get_schedule(settings.precision)
    if settings.alpha is not None:
        check_priors(header.round_fraction(settings.alpha), None)
    if settings.symbols not in (None, "bytes", "bits"):
        raise ValueError(f"symbols must be 'bytes' or 'bits', not {settings.symbols!r}")
    if settings.order is not None and settings.tree is not None:
        raise ValueError("give an order or a tree, not both")
    if settings.order is not None:
        if not isinstance(settings.order, int):
            raise ValueError(f"order must be an integer, not {settings.order!r}")
        contexts.make_fixed_order(2, settings.order)
    if settings.tree is not None:
        size = parse_tree(settings.tree).alphabet_size
        if settings.symbols == "bits" and size != 2:
            raise ValueError(f"the tree is for {size} symbols, but bits are 2")


def plan_body(stream: Stream, statistics: Statistics, settings: Settings) -> BodyPlan:
    data = stream.data

    @cache
    def estimate_size() -> float | None:
        if len(data) < _MIN_ESTIMATED_SIZE:
            return None
        sample = memoryview(statistics.sample)
        with mute_progress():
            return estimate_body_size(sample, settings.markov) / len(sample) * len(data)

    encode_body = partial(
        encode_data, data, settings.markov, is_requested=settings.model == "markov"
    )
    return BodyPlan(encode_body, _NANOSECONDS_PER_BYTE * len(data), estimate_size)


def encode_data(
    data: memoryview, settings: MarkovSettings, size_limit: int, is_requested: bool = False
) -> bytes | None:
    """Return the body of the best model that `settings` allow, if it is below `size_limit`."""
    if not data:
        return None
    searches = start_searches(data, settings, size_limit * NATS_PER_BYTE)
    min_size = min((search.min_nats / NATS_PER_BYTE for search in searches), default=size_limit)
    if math.ceil(min_size) >= size_limit:
        return None
    choice = select_model(searches, is_requested)
    del searches  # Their counts are released before the model's tables fill.
    min_size = math.ceil(max(min_size, choice.min_nats / NATS_PER_BYTE))
    return (
        _encode_sequence(choice.sequence, choice.header, size_limit)
        if min_size < size_limit
        else None
    )


def _encode_sequence(sequence: SymbolSequence, fields: Header, size_limit: int) -> bytes | None:
    body = header.write_header(fields, sequence.length)
    if len(body) >= size_limit:
        return None
    if len(sequence.alphabet) == 1:
        return body
    # No symbol takes more than four bytes.
    code = buffers.allocate_zeros(
        Bytes, min(size_limit - 1 - len(body), 4 * sequence.length + 4), sparse=True
    )
    from jmcode.codecs.markov.engine import Engine  # Most blocks are excluded before this.

    predictor = Engine(fields.model, sequence.length, fields.max_pairs)
    size = predictor.code_symbols(ENCODE, sequence.get_symbols(), code)
    if size == OVERFLOW:
        return None
    fields = fields._replace(max_pairs=predictor.required_pairs)
    del predictor  # Its tables are released before the code is copied.
    return header.write_header(fields, sequence.length) + code[:size]


def estimate_body_size(data: memoryview, settings: MarkovSettings) -> int:
    """Return the approximate size of the body for `data`."""
    searches = start_searches(data, settings) if data else []
    return int(min((search.nats for search in searches), default=0) / NATS_PER_BYTE)


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    """Return the bytes for a searched model. A larger, forced one takes 48 for each transition."""
    table = min(_TABLE_MEMORY, (1 << 20) + 512 * input_size)
    return input_size + table + _BYTES_PER_PAIR * min(input_size, counts.MAX_PAIRS)
