"""Decoder for mix bodies: segments, stored bytes, and parameters and a code for each part."""

from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.codecs.mix import segments
from jmcode.codecs.mix.engine import compute_table_memory, run_engine
from jmcode.codecs.mix.format_tables import ENGINES
from jmcode.codecs.mix.parameters import Parameters, read_parameters
from jmcode.codecs.mix.segments import BINARY, MATCH, STORED, TEXT, PackedSegments
from jmcode.kernels.common.interface import Bytes
from jmcode.runtime.buffers import allocate_zeros

_KIND_NAMES = {TEXT: "text", BINARY: "binary data"}


class Part(NamedTuple):
    kind: int
    parameters: Parameters
    code: memoryview


class Header(NamedTuple):
    decoded_size: int
    segments: PackedSegments
    stored_data: memoryview
    parts: list[Part]


def parse_header(reader: FieldReader, decoded_size: int) -> Header:
    segment_list = segments.read_segments(reader, decoded_size)
    stored_data = reader.read_bytes(segment_list.total_lengths[STORED], "stored data")
    kinds, parts = [kind for kind in (TEXT, BINARY) if segment_list.total_lengths[kind]], []
    for kind in kinds:
        parameters = read_parameters(reader, segment_list.total_lengths[kind])
        if kind == kinds[-1]:
            code = reader.read_remaining()
        else:
            code = reader.read_bytes(reader.read_varint("code length", 0, decoded_size), "code")
        parts.append(Part(kind, parameters, code))
    return Header(decoded_size, segment_list, stored_data, parts)


def describe_header(header: Header) -> str:
    phrases = [
        _describe_parameters(part.parameters)
        + (f" for {_KIND_NAMES[part.kind]}" if len(header.parts) > 1 else "")
        for part in header.parts
    ]
    for kind, name in ((MATCH, "copied"), (STORED, "stored")):
        if percent := 100 * header.segments.total_lengths[kind] // header.decoded_size:
            phrases.append(f"{percent}% {name}")
    return f"mix {', '.join(phrases)}"


def compute_decoder_memory(header: Header) -> int:
    part_memories = [
        compute_table_memory(part.parameters)
        + (header.segments.total_lengths[part.kind] if len(header.segments) > 1 else 0)
        for part in header.parts
    ]
    return header.decoded_size + 8 * len(header.segments) + max(part_memories, default=0)


def decode_body(header: Header, coded_data: memoryview) -> memoryview:
    data = allocate_zeros(Bytes, header.decoded_size)
    segments.scatter_part(data, header.segments, STORED, header.stored_data)
    for kind, parameters, code in header.parts:
        is_whole = len(header.segments) == 1
        part = data if is_whole else allocate_zeros(Bytes, header.segments.total_lengths[kind])
        run_engine(True, parameters, part, code)
        if parameters.has_x86_filter:
            segments.convert_addresses(part, header.segments, kind, is_inverse=True)
        if not is_whole:
            segments.scatter_part(data, header.segments, kind, part)
    segments.copy_matches(data, header.segments)
    return data


def _describe_parameters(parameters: Parameters) -> str:
    words = [f"of {ENGINES[parameters.engine].context_count} contexts"]
    if parameters.layout.stride:
        words.append(f"in rows of {parameters.layout.stride}")
    if parameters.has_x86_filter:
        words.append("on x86 code")
    return " ".join(words)
