"""Decoder for primed bodies: a model, the excerpt of the reference that primes it, and a code."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.block.history import History, ReferenceField, read_reference_field
from jmcode.block.interface import MAX_BLOCK_SIZE
from jmcode.block.reference import Reference
from jmcode.codecs.mix import engine as mix_engine
from jmcode.codecs.mix.parameters import Parameters, read_plain_parameters
from jmcode.codecs.primed import format_tables as tables
from jmcode.codecs.primed.excerpt import Excerpt, read_excerpt
from jmcode.codecs.primed.record_model import RecordModel, compute_record_memory
from jmcode.errors import make_damage_error
from jmcode.kernels.common.interface import Bytes
from jmcode.runtime.buffers import allocate_zeros

_MAX_SHORT_PRIMING_BITS = 20


class Header(NamedTuple):
    reference_field: ReferenceField
    description: str
    memory: int
    decode_code: Callable[[Reference, memoryview], memoryview]
    has_short_priming: bool = False  # Whether it is cached, and takes under half a second.


class _Model(NamedTuple):
    description: str
    memory: int
    # Given the priming data and the code, returns the block.
    decode_code: Callable[[bytes, memoryview], memoryview]


def parse_header(reader: FieldReader, decoded_size: int, history: History | None) -> Header:
    model_id = reader.read_index("primed model", tables.RECORD_BASE + len(tables.RECORD_PROFILES))
    reference_field = read_reference_field(reader, history)
    if model_id >= tables.RECORD_BASE:
        if decoded_size > tables.MAX_RECORD_SIZE:
            raise make_damage_error(
                f"record size is {decoded_size}, above the limit of {tables.MAX_RECORD_SIZE}"
            )
        priming_bits = reader.read_byte("priming bits", 0, tables.MAX_RECORD_PRIMING_BITS)
        key = model_id - tables.RECORD_BASE, priming_bits
        decode_record = partial(_decode_record, key, decoded_size)
        return Header(
            reference_field,
            "mix",
            compute_record_memory(*key),
            decode_record,
            priming_bits <= _MAX_SHORT_PRIMING_BITS,
        )
    excerpt = read_excerpt(reader)
    max_size = min(excerpt.max_size, MAX_BLOCK_SIZE - decoded_size)
    priming_size = reader.read_varint("priming size", 1, max_size)
    model = _MODEL_PARSERS[model_id](reader, priming_size, decoded_size)
    as_bases = model_id in (tables.NUCLEOTIDE, tables.MARKOV_ON_BASES)
    memory = (1 + as_bases) * excerpt.max_size + model.memory
    decode_code = partial(_decode_with_excerpt, model, excerpt, as_bases, priming_size)
    return Header(reference_field, model.description, memory, decode_code)


def describe_header(header: Header) -> str:
    return f"{header.description}, primed on {header.reference_field.describe()}"


def compute_decoder_memory(header: Header) -> int:
    return header.memory


def decode_body(header: Header, coded_data: memoryview) -> memoryview:
    return header.decode_code(header.reference_field.get_reference(), coded_data)


def _decode_record(
    key: tuple[int, int], decoded_size: int, reference: Reference, code: memoryview
) -> memoryview:
    data = memoryview(bytearray(decoded_size))
    reference.get_cached(RecordModel, *key).code_record(True, data, code)
    return data


def _decode_with_excerpt(
    model: _Model,
    excerpt: Excerpt,
    as_bases: bool,
    priming_size: int,
    reference: Reference,
    code: memoryview,
) -> memoryview:
    priming_data = excerpt.extract_bytes(reference.data, as_bases)
    if len(priming_data) != priming_size:
        raise make_damage_error(
            f"priming data has {len(priming_data)} bytes, expected {priming_size}"
        )
    return model.decode_code(priming_data, code)


def _allocate_sequence(priming_data: bytes, decoded_size: int) -> memoryview:
    sequence = allocate_zeros(Bytes, len(priming_data) + decoded_size)
    sequence[: len(priming_data)] = priming_data
    return sequence


def _parse_mix_model(reader: FieldReader, priming_size: int, decoded_size: int) -> _Model:
    parameters = read_plain_parameters(reader, priming_size + decoded_size)
    memory = priming_size + decoded_size + mix_engine.compute_table_memory(parameters)
    return _Model("mix", memory, partial(_decode_mix, parameters, decoded_size))


def _decode_mix(
    parameters: Parameters, decoded_size: int, priming_data: bytes, code: memoryview
) -> memoryview:
    model, sequence = (
        mix_engine.MixModel(parameters),
        _allocate_sequence(priming_data, decoded_size),
    )
    model.train_bytes(priming_data)
    model.code_bytes(True, sequence, code)
    return sequence[len(priming_data) :]


def _parse_nucleotide_model(reader: FieldReader, priming_size: int, decoded_size: int) -> _Model:
    from jmcode.codecs.nucleotide import decoder, engine

    indexed_count = priming_size - reader.read_varint("training size", 0, priming_size)
    header = decoder.parse_header(reader, priming_size + decoded_size)

    def decode_code(priming_data: bytes, code: memoryview) -> memoryview:
        bases = _allocate_sequence(priming_data, decoded_size)
        engine.code_bases(True, header.parameters, bases, code, indexed_count, priming_size)
        return bases[priming_size:]

    return _Model(
        decoder.describe_header(header), decoder.compute_decoder_memory(header), decode_code
    )


def _parse_markov_model(reader: FieldReader, priming_size: int, decoded_size: int) -> _Model:
    from jmcode.codecs.markov import decoder, priming

    header = decoder.parse_header(reader, priming_size + decoded_size)
    decode_code = partial(priming.decode_primed, header.fields, decoded_size)
    return _Model(
        decoder.describe_header(header), decoder.compute_decoder_memory(header), decode_code
    )


_MODEL_PARSERS = {
    tables.MIX: _parse_mix_model,
    tables.NUCLEOTIDE: _parse_nucleotide_model,
    tables.MARKOV: _parse_markov_model,
    tables.MARKOV_ON_BASES: _parse_markov_model,
}
