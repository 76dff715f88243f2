"""Decoder for the modified Jeffreys mixture. A body is a header and then the range code."""

from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.codecs.markov import engine
from jmcode.codecs.markov.header import Header, read_header
from jmcode.errors import make_damage_error
from jmcode.kernels.common.interface import OVERFLOW, Bytes
from jmcode.kernels.markov.layout import DECODE, Symbols
from jmcode.runtime.buffers import allocate_zeros


class SizedHeader(NamedTuple):
    fields: Header
    decoded_size: int

    @property
    def symbol_count(self) -> int:
        return self.decoded_size * (8 if self.fields.as_bits else 1)


def parse_header(reader: FieldReader, decoded_size: int) -> SizedHeader:
    return SizedHeader(read_header(reader, decoded_size), decoded_size)


def describe_header(header: SizedHeader) -> str:
    model, alphabet, as_bits, _ = header.fields
    symbols = "bits" if as_bits else f"{len(alphabet)} symbol{'s' * (len(alphabet) > 1)}"
    return f"markov {model.contexts.describe()}, {symbols}"


def compute_decoder_memory(header: SizedHeader) -> int:
    model, _, _, max_pairs = header.fields
    return header.decoded_size + engine.compute_memory(model, header.symbol_count, max_pairs)


def decode_body(header: SizedHeader, coded_data: memoryview) -> memoryview:
    model, alphabet, as_bits, max_pairs = header.fields
    if len(alphabet) == 1:
        return memoryview(alphabet * header.decoded_size)
    data = allocate_zeros(Bytes, header.decoded_size)
    symbols = Symbols(data, as_bits, header.symbol_count, memoryview(alphabet))
    predictor = engine.Engine(model, header.symbol_count, max_pairs)
    if predictor.code_symbols(DECODE, symbols, coded_data) == OVERFLOW:
        raise make_damage_error(
            f"a Markov block has more transitions than the declared {max_pairs}"
        )
    return data
