"""Codec selection for a block that has a reference: long matches first, and then priming."""

from array import array
from itertools import accumulate
from typing import NamedTuple

from jmcode.block import registry
from jmcode.block.detection import detect_data_type
from jmcode.block.history import serialize_checksum
from jmcode.block.history_registry import PRIMED, REFERENCE_MATCHES
from jmcode.block.interface import MAX_BLOCK_SIZE, DataType, Stream
from jmcode.block.payload import join_payloads
from jmcode.block.reference import Reference
from jmcode.block.selection import compute_encoder_memory, encode_block, is_invertible
from jmcode.block.settings import MarkovSettings, Settings
from jmcode.block.statistics import Statistics
from jmcode.codecs.primed import format_tables as tables
from jmcode.codecs.primed.encoder import (
    RECORD_PRIMING_BITS,
    encode_primed,
    encode_record,
    select_excerpt,
)
from jmcode.codecs.primed.presets import PRIMING_RATIOS, RECORD_PROFILE_INDICES
from jmcode.codecs.primed.record_model import compute_record_memory
from jmcode.kernels.common.interface import Int64s
from jmcode.kernels.history_matches.layout import MATCH_FIELDS, Index, Similarity, Source
from jmcode.runtime.buffers import allocate_zeros
from jmcode.transforms.fasta.alphabets import SequenceKind
from jmcode.transforms.fasta.detection import detect_kind
from jmcode.transforms.history_matches import encoder as matches
from jmcode.transforms.history_matches.encoder import Split

# A primed model codes most shorter repeats in fewer bytes than a command.
_MIN_MATCH_LENGTH = 1024
# The minimum for a near duplicate, and for a record whose model has not seen all of the reference.
_MIN_SHORT_MATCH_LENGTH = 64
_MAX_DUPLICATE_LITERAL_FRACTION = 1 / 64
# A block up to this size uses the reference's cached model, and no other codec is tried.
_MAX_RECORD_SIZE = 16 << 10
_MIN_CHUNK_BITS, _MAX_CHUNK_COUNT_BITS = 12, 16
_MIN_PRIMING_SIZE = 1 << 20
# The nucleotide model indexes its priming data many times faster than it codes.
_MIN_BASE_PRIMING_SIZE = 32 << 20
# Diverged and inverted parts of a genome have no hits, but lie between parts that have.
_NEIGHBOUR_CHUNK_COUNT = 16
# Below --best, priming a large block's few literals would take most of its time for a few bytes.
_MIN_PRIMED_SIZE = 128
# More literals than this are primed only if _MIN_SIMILAR_FRACTION of them occur in the reference.
_MAX_ALWAYS_PRIMED_SIZE = 1 << 20
_MIN_SIMILAR_FRACTION = 1 / 256
# Matches break arrays, FASTA and deflate streams, so they must cover this fraction of such data.
_MIN_STRUCTURED_MATCH_FRACTION = 1 / 4
# A genome with a smaller fraction of literals is coded by its matches alone.
_MIN_GENOME_LITERAL_FRACTION = 1 / 4096


class _Block(NamedTuple):
    size: int
    settings: Settings
    reference: Reference
    similarity: Similarity


def encode_with_reference(stream: Stream, settings: Settings, reference: Reference) -> bytes:
    """Return the payload for `stream`, which records the checksum of `reference`."""
    data = stream.data
    is_genome = reference.get_cached(_is_genome) and _is_genome(data)
    is_record = len(data) <= _MAX_RECORD_SIZE and settings.model != "markov" and not is_genome
    payloads = []
    if (
        is_record
        and reference.data
        and (payload := encode_record(data, settings.preset, reference))
    ):
        if len(data) < _MIN_MATCH_LENGTH and _fits_record_model(reference):
            return payload
        payloads.append(payload)
    block = _Block(len(data), settings, reference, _create_similarity(len(reference.data)))
    split = _split_block(data, block)
    if payloads and not split.commands:
        return payloads[0]
    is_diverged = len(split.literals) >= _MIN_GENOME_LITERAL_FRACTION * len(data)
    if is_genome and is_diverged and (payload := _encode_genome(stream, split, block)):
        if len(split.literals) > _MAX_DUPLICATE_LITERAL_FRACTION * len(data):
            return payload
        payloads.append(payload)
    split, literals = accept_split(stream, split, settings)
    payload = _encode_literals(literals, block) if literals.data else b""
    if split.commands or payload[0] != PRIMED.id:
        header = bytes([REFERENCE_MATCHES.id]) + serialize_checksum(reference)
        payload = header + serialize_split(split, payload, settings)
    return min([*payloads, payload], key=len)


def compute_priming_memory(input_size: int, settings: Settings, reference: Reference) -> int:
    """Return the maximum bytes that `encode_with_reference` allocates, apart from the index."""
    is_genome = reference.get_cached(_is_genome)
    priming_size = min(len(reference.data), _compute_priming_limit(input_size, settings, is_genome))
    if input_size <= _MAX_RECORD_SIZE and settings.model != "markov" and not is_genome:
        priming_size = 0
    sequence_size = min(1 << (priming_size + input_size).bit_length(), MAX_BLOCK_SIZE)
    return (
        matches.compute_split_memory(input_size)
        + compute_record_memory(RECORD_PROFILE_INDICES[settings.preset], RECORD_PRIMING_BITS)
        + sequence_size
        + compute_encoder_memory(sequence_size, settings)
    )


def accept_split(stream: Stream, split: Split, settings: Settings) -> tuple[Split, Stream]:
    """Return `split` and its literals, or a trivial split if its matches would do harm."""
    matched_fraction = 1 - len(split.literals) / len(stream.data)
    # A forced tree may not fit the alphabet of the literals.
    is_accepted = split.commands and settings.markov.tree is None
    inflated_size = max((len(level.inflated) for level in stream.deflate_levels or ()), default=0)
    if is_accepted and matched_fraction < _MIN_STRUCTURED_MATCH_FRACTION:
        is_accepted = (
            not stream.dtype
            and inflated_size
            <= matched_fraction * len(stream.data) / _MIN_STRUCTURED_MATCH_FRACTION
            and detect_data_type(stream.data) in (DataType.TEXT, DataType.BINARY)
        )
    if not is_accepted:
        return matches.make_trivial_split(stream.data), stream
    if inflated_size and split.literals:
        from jmcode.transforms.deflate.detection import scan_block

        levels = scan_block(split.literals, inflated_size).levels
        return split, Stream(split.literals, deflate_levels=levels)
    return split, Stream(split.literals)


def serialize_split(split: Split, literal_payload: bytes, settings: Settings) -> bytes:
    """Return the stream sizes and the payloads of a match transform."""
    command_payload = _encode_side_stream(Stream(split.commands, DataType.BYTES), settings)
    return split.serialize_sizes() + join_payloads([command_payload, literal_payload])


def _fits_record_model(reference: Reference) -> bool:
    return len(reference.data) <= 1 << RECORD_PRIMING_BITS


def _split_block(data: memoryview, block: _Block) -> Split:
    source = Source(memoryview(block.reference.data), 0, len(block.reference.data))
    index = block.reference.get_cached(_build_index)
    if len(data) > _MAX_RECORD_SIZE or _fits_record_model(block.reference):
        split = matches.split_block(data, source, index, _MIN_MATCH_LENGTH, block.similarity)
        if not 0 < len(split.literals) < _MAX_DUPLICATE_LITERAL_FRACTION * len(data):
            return split
    return matches.split_block(data, source, index, _MIN_SHORT_MATCH_LENGTH, block.similarity)


def _encode_side_stream(stream: Stream, settings: Settings) -> bytes:
    return encode_block(stream, settings._replace(markov=MarkovSettings())) if stream.data else b""


def _is_genome(data: bytes | memoryview) -> bool:
    return bool(data) and detect_kind(memoryview(data)) is SequenceKind.NUCLEOTIDES


def _build_index(reference_data: bytes) -> Index:
    index = matches.create_index(len(reference_data))
    matches.index_bytes(index, reference_data, 0)
    return index


def _create_similarity(reference_size: int) -> Similarity:
    chunk_bits = max(_MIN_CHUNK_BITS, reference_size.bit_length() - _MAX_CHUNK_COUNT_BITS)
    return Similarity(allocate_zeros(Int64s, -(-reference_size >> chunk_bits)), chunk_bits)


def _extend_similarity(similarity: Similarity, split: Split) -> Similarity:
    """Also score the sources of matches, and the neighbours of similar chunks."""
    scores, chunk_bits = similarity.scores.tolist(), similarity.chunk_bits
    for length, address in zip(
        split.matches[1::MATCH_FIELDS], split.matches[2::MATCH_FIELDS], strict=True
    ):
        for chunk in range(address >> chunk_bits, (address + length - 1 >> chunk_bits) + 1):
            scores[chunk] += min(length, 1 << chunk_bits)
    padding = [0] * _NEIGHBOUR_CHUNK_COUNT
    totals = list(accumulate([*padding, *scores, *padding], initial=0))
    sums = map(int.__sub__, totals[2 * _NEIGHBOUR_CHUNK_COUNT + 1 :], totals)
    return Similarity(memoryview(array("q", sums)), chunk_bits)


def _compute_priming_limit(size: int, settings: Settings, as_bases: bool) -> int:
    min_size = _MIN_BASE_PRIMING_SIZE if as_bases else _MIN_PRIMING_SIZE
    return min(max(min_size, PRIMING_RATIOS[settings.preset] * size), MAX_BLOCK_SIZE - size)


def _encode_primed(model_id: int, data: memoryview, block: _Block) -> bytes | None:
    max_size = _compute_priming_limit(len(data), block.settings, model_id == tables.NUCLEOTIDE)
    excerpt = select_excerpt(block.similarity, max_size)
    return excerpt and encode_primed(model_id, data, block.settings, block.reference, excerpt)


def _encode_literals(literals: Stream, block: _Block) -> bytes:
    """Return the smallest of the primed and the ordinary payloads that are worth their time."""
    data, settings, reference = literals.data, block.settings, block.reference
    similar_fraction = sum(block.similarity.scores) / len(data)
    is_primed = len(data) <= _MAX_ALWAYS_PRIMED_SIZE or similar_fraction >= _MIN_SIMILAR_FRACTION
    payloads: list[bytes | None] = []
    if is_primed and reference.data and settings.model != "markov":
        if block.size <= _MAX_RECORD_SIZE:
            if payload := encode_record(data, settings.preset, reference):
                return payload
        elif len(data) >= _MIN_PRIMED_SIZE or settings.preset == "best":
            payloads.append(_encode_primed(tables.MIX, data, block))
    ordinary_payload = encode_block(literals, settings)
    if settings.model == "markov" or ordinary_payload[0] == registry.MARKOV.id:
        payloads.append(_encode_primed(tables.MARKOV, data, block))
    return min(filter(None, [*payloads, ordinary_payload]), key=len)


def _encode_genome(stream: Stream, split: Split, block: _Block) -> bytes | None:
    """Return a FASTA payload whose bases are primed, or None if the transform does not apply."""
    settings, transform = block.settings, registry.FASTA
    statistics = Statistics(stream, settings.preset)
    output = transform.load_encoder().apply_transform(stream, statistics, settings)
    if not output or not is_invertible(transform, output, stream.data):
        return None
    *side_streams, bases = output.streams
    if bases.data_type is not DataType.NUCLEOTIDES:
        return None
    block = block._replace(similarity=_extend_similarity(block.similarity, split))
    model_id = tables.MARKOV_ON_BASES if settings.model == "markov" else tables.NUCLEOTIDE
    if not (base_payload := _encode_primed(model_id, bases.data, block)):
        return None
    payloads = [*(_encode_side_stream(side, settings) for side in side_streams), base_payload]
    payload = bytes([transform.id]) + output.header + join_payloads(payloads)
    return payload if len(payload) <= len(stream.data) else None
