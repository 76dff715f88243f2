"""Encoder for primed payloads. An encoding function returns None if the data would not shrink."""

from itertools import groupby

from jmcode.block.fields import encode_varint
from jmcode.block.history import serialize_checksum
from jmcode.block.history_registry import PRIMED
from jmcode.block.interface import Stream
from jmcode.block.reference import Reference
from jmcode.block.settings import Preset, Settings
from jmcode.codecs.mix.engine import MixModel
from jmcode.codecs.mix.parameters import serialize_parameters
from jmcode.codecs.primed import format_tables as tables
from jmcode.codecs.primed.excerpt import Excerpt, serialize_excerpt
from jmcode.codecs.primed.presets import RECORD_PROFILE_INDICES
from jmcode.codecs.primed.record_model import RecordModel
from jmcode.kernels.common.interface import OVERFLOW, Bytes
from jmcode.kernels.history_matches.layout import Similarity
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.progress import mute_progress

RECORD_PRIMING_BITS = 20
# The nucleotide model finds matches in all of its priming data, but is trained only on this much.
_TRAINING_SIZES: dict[Preset, int] = {"fastest": 0, "fast": 0, "default": 1 << 18, "best": 1 << 26}


def select_excerpt(similarity: Similarity, max_size: int) -> Excerpt | None:
    """Return at most `max_size` bytes: all chunks, or the most similar ones, or the last ones."""
    scores, chunk_bits = similarity
    max_count = max_size >> chunk_bits
    candidates = list(reversed(range(len(scores))))
    if len(scores) > max_count:
        candidates = [chunk for chunk in candidates if scores[chunk]] or candidates
    selected = sorted(sorted(candidates, key=scores.__getitem__, reverse=True)[:max_count])
    runs = [list(run) for _, run in groupby(enumerate(selected), lambda item: item[1] - item[0])]
    return Excerpt(chunk_bits, [range(run[0][1], run[-1][1] + 1) for run in runs]) if runs else None


def encode_record(data: memoryview, preset: Preset, reference: Reference) -> bytes | None:
    """Code at most MAX_RECORD_SIZE bytes with the model that `reference` caches."""
    profile_index = RECORD_PROFILE_INDICES[preset]
    priming_bits = min((len(reference.data) - 1).bit_length(), RECORD_PRIMING_BITS)
    code = bytearray(len(data) - 1)
    model = reference.get_cached(RecordModel, profile_index, priming_bits)
    code_size = model.code_record(False, data, code)
    if code_size == OVERFLOW:
        return None
    prefix = _serialize_prefix(tables.RECORD_BASE + profile_index, reference)
    return prefix + bytes([priming_bits]) + code[:code_size]


def encode_primed(
    model_id: int, data: memoryview, settings: Settings, reference: Reference, excerpt: Excerpt
) -> bytes | None:
    """The excerpt and `data` together must not exceed MAX_BLOCK_SIZE."""
    as_bases = model_id in (tables.NUCLEOTIDE, tables.MARKOV_ON_BASES)
    priming_data = excerpt.extract_bytes(reference.data, as_bases)
    sequence, priming_size = memoryview(priming_data + data), len(priming_data)
    del priming_data
    code = allocate_zeros(Bytes, len(data), sparse=True)
    if not priming_size:
        return None
    parameters, code_size = _MODEL_ENCODERS[model_id](sequence, priming_size, settings, code)
    header = serialize_excerpt(excerpt) + encode_varint(priming_size) + parameters
    if code_size == OVERFLOW or len(header) + code_size >= len(data):
        return None
    return _serialize_prefix(model_id, reference) + header + code[:code_size]


def _serialize_prefix(model_id: int, reference: Reference) -> bytes:
    return bytes([PRIMED.id, model_id]) + serialize_checksum(reference)


def _encode_mix(
    sequence: memoryview, priming_size: int, settings: Settings, code: memoryview
) -> tuple[bytes, int]:
    from jmcode.codecs.mix.parameter_search import search_parameters

    parameters = search_parameters(Stream(sequence), settings.preset, is_x86=False).parameters
    model = MixModel(parameters)
    with mute_progress():
        model.train_bytes(sequence[:priming_size])
    return serialize_parameters(parameters), model.code_bytes(False, sequence, code)


def _encode_nucleotide(
    sequence: memoryview, priming_size: int, settings: Settings, code: memoryview
) -> tuple[bytes, int]:
    from jmcode.codecs.nucleotide import engine, parameters, presets

    model_parameters = presets.select_parameters(settings.preset, len(sequence))
    training_size = min(priming_size, _TRAINING_SIZES[settings.preset])
    code_size = engine.code_bases(
        False, model_parameters, sequence, code, priming_size - training_size, priming_size
    )
    return encode_varint(training_size) + parameters.serialize_parameters(
        model_parameters
    ), code_size


def _encode_markov(
    sequence: memoryview, priming_size: int, settings: Settings, code: memoryview
) -> tuple[bytes, int]:
    from jmcode.codecs.markov import header, priming, search

    try:
        searches = search.start_searches(sequence, settings.markov)
        choice = search.select_model(searches, is_requested=settings.model == "markov")
    except ValueError:  # The reference has more symbols than a forced tree or order allows.
        return b"", OVERFLOW
    fields, code_size = choice.header, 0
    if len(fields.alphabet) > 1:
        code_size, max_pairs = priming.encode_primed(
            fields, sequence[priming_size:], bytes(sequence[:priming_size]), code
        )
        fields = fields._replace(max_pairs=max_pairs)
    return header.write_header(fields, choice.sequence.length), code_size


_MODEL_ENCODERS = {
    tables.MIX: _encode_mix,
    tables.NUCLEOTIDE: _encode_nucleotide,
    tables.MARKOV: _encode_markov,
    tables.MARKOV_ON_BASES: _encode_markov,
}
