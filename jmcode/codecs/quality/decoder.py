"""Decoder for quality bodies: model parameters and then the rANS code."""

from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.codecs.quality import engine
from jmcode.codecs.quality.parameters import Parameters, parse_parameters
from jmcode.codecs.rans_buffers import create_decoder_buffers
from jmcode.errors import make_damage_error
from jmcode.kernels.common.interface import Bytes
from jmcode.runtime.buffers import allocate_zeros

MAX_TABLE_MEMORY = 32 << 20


class Header(NamedTuple):
    parameters: Parameters
    score_count: int
    side_information: object = None


def parse_header(reader: FieldReader, decoded_size: int) -> Header:
    parameters = parse_parameters(reader)
    if (memory := engine.compute_table_memory(parameters)) > MAX_TABLE_MEMORY:
        raise make_damage_error(f"quality tables have {memory} bytes, above {MAX_TABLE_MEMORY}")
    return Header(parameters, decoded_size)


def describe_header(header: Header) -> str:
    return f"qualities, {len(header.parameters.contexts)} contexts"


def compute_decoder_memory(header: Header) -> int:
    return 2 * header.score_count + engine.compute_table_memory(header.parameters)


def decode_body(header: Header, coded_data: memoryview) -> memoryview:
    buffers = create_decoder_buffers(header.score_count, coded_data)
    scores = allocate_zeros(Bytes, header.score_count)
    engine.code_scores(True, header.parameters, scores, header.side_information, buffers)
    return scores
