"""Decoder for numeric bodies, as docs/format-numeric.md specifies them."""

from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.codecs.numeric import engine
from jmcode.codecs.numeric.parameters import (
    CategoricalParameters,
    PredictiveParameters,
    parse_categorical,
    parse_predictive,
)
from jmcode.errors import make_damage_error
from jmcode.kernels.numeric.layout import INTEGER, PADDING, Elements, get_rank_width
from jmcode.runtime.loader import Kernel

# The first byte has the width minus one in its three low bits, and then these flags.
BIG_ENDIAN, HAS_DICTIONARY, CATEGORICAL = 8, 16, 32
MAX_ENTRY_COUNT = 1 << 20

_EXPAND_RANKS = Kernel("numeric.categorical.expand_ranks")


class PredictedArray(NamedTuple):
    parameters: PredictiveParameters
    element_count: int
    code: memoryview
    raw: memoryview


class Header(NamedTuple):
    width: int
    is_big_endian: bool
    element_count: int
    dictionary: PredictedArray | None
    model: PredictedArray | CategoricalParameters


def parse_header(reader: FieldReader, decoded_size: int) -> Header:
    flags = reader.read_index("numeric flags", 2 * CATEGORICAL)
    model_width = width = 1 + (flags & 7)
    count, remainder = divmod(decoded_size, width)
    if remainder:
        raise make_damage_error(f"size {decoded_size} is not a multiple of the width {width}")
    dictionary = None
    if flags & (HAS_DICTIONARY | CATEGORICAL):
        entry_count = reader.read_varint("dictionary size", 1, min(count, MAX_ENTRY_COUNT))
        dictionary = _parse_array(reader, entry_count, width)
        model_width = get_rank_width(entry_count)
    model = (
        parse_categorical(reader, count)
        if flags & CATEGORICAL
        else _parse_array(reader, count, model_width)
    )
    return Header(width, bool(flags & BIG_ENDIAN), count, dictionary, model)


def describe_header(header: Header) -> str:
    values, model = header.dictionary or header.model, header.model
    assert isinstance(values, PredictedArray)
    kind = "int" if values.parameters.kind == INTEGER else "float"
    words = [f"numeric {kind}{8 * header.width}"]
    if header.dictionary:
        words.append(f"{header.dictionary.element_count} values")
    if isinstance(model, PredictedArray):
        words.append(f"{4 * len(model.parameters.group_distances)} neighbours")
    else:
        words.append(f"{len(model.contexts)} contexts")
    return ", ".join(words)


def compute_decoder_memory(header: Header) -> int:
    count, model, dictionary = header.element_count, header.model, header.dictionary
    memory = count * header.width
    if dictionary:
        entry_count = dictionary.element_count
        memory += count * get_rank_width(entry_count) + entry_count * header.width
        memory += engine.compute_predictive_memory(dictionary.parameters, entry_count)
    if isinstance(model, PredictedArray):
        return memory + engine.compute_predictive_memory(model.parameters, count) + len(model.raw)
    return memory + engine.compute_categorical_memory(model.slot_bits)


def decode_body(header: Header, coded_data: memoryview) -> memoryview:
    width, is_big_endian, count, dictionary, model = header
    elements = target = engine.allocate_elements(count, width, is_big_endian)
    if dictionary:
        target = engine.allocate_elements(count, get_rank_width(dictionary.element_count))
    if isinstance(model, PredictedArray):
        _decode_array(model, target)
    else:
        assert dictionary
        tables = engine.build_categorical(model, dictionary.element_count)
        engine.run_categorical(True, tables, target, 0, coded_data)
    if dictionary:
        entries = engine.allocate_elements(dictionary.element_count, width)
        _decode_array(dictionary, entries)
        if _EXPAND_RANKS(target, entries, elements):
            raise make_damage_error(f"a rank is outside 0 to {entries.element_count - 1}")
    return elements.data[:-PADDING]


def _parse_array(reader: FieldReader, element_count: int, width: int) -> PredictedArray:
    parameters = parse_predictive(reader, width)
    code, raw = (
        reader.read_bytes(reader.read_varint(f"length of {name}", 0, 1 << 32), name)
        for name in ("range code", "raw bits")
    )
    return PredictedArray(parameters, element_count, code, raw)


def _decode_array(source: PredictedArray, elements: Elements) -> None:
    unused_step_indices = bytes(engine.count_chunks(source.element_count))
    raw = memoryview(b"".join((source.raw, bytes(PADDING))))
    engine.run_predictive(True, source.parameters, elements, unused_step_indices, source.code, raw)
