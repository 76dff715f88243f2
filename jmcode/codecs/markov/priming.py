"""Codes a sequence given an earlier one: the mixture's conditional probability."""

from jmcode.codecs.markov.engine import Engine
from jmcode.codecs.markov.header import Header
from jmcode.errors import make_damage_error
from jmcode.kernels.common.interface import OVERFLOW, Bytes
from jmcode.kernels.markov.layout import DECODE, ENCODE, MEASURE, Symbols
from jmcode.runtime.buffers import allocate_zeros


def encode_primed(
    fields: Header, data: memoryview, priming_data: bytes, code: memoryview
) -> tuple[int, int]:
    """Fill `code`. Return its size or OVERFLOW, and the `max_pairs` that decoding needs."""
    predictor = _create_primed_engine(fields, priming_data, len(data))
    code_size = predictor.code_symbols(ENCODE, _make_ranked_symbols(fields, data), code)
    return code_size, predictor.required_pairs


def decode_primed(
    fields: Header, decoded_size: int, priming_data: bytes, code: memoryview
) -> memoryview:
    if len(fields.alphabet) == 1:
        return memoryview(fields.alphabet * decoded_size)
    predictor = _create_primed_engine(fields, priming_data, decoded_size)
    data = allocate_zeros(Bytes, decoded_size)
    symbols = _make_ranked_symbols(fields, data)._replace(translation=memoryview(fields.alphabet))
    _check_status(predictor.code_symbols(DECODE, symbols, code), fields)
    return data


def _create_primed_engine(fields: Header, priming_data: bytes, data_size: int) -> Engine:
    length = (len(priming_data) + data_size) * (8 if fields.as_bits else 1)
    predictor = Engine(fields.model, length, fields.max_pairs)
    symbols = _make_ranked_symbols(fields, memoryview(priming_data))
    _check_status(predictor.code_symbols(MEASURE, symbols), fields)
    return predictor


def _make_ranked_symbols(fields: Header, data: memoryview) -> Symbols:
    """A byte outside the alphabet is symbol 0."""
    ranks = bytes(max(fields.alphabet.find(value), 0) for value in range(256))
    return Symbols(
        data, fields.as_bits, len(data) * (8 if fields.as_bits else 1), memoryview(ranks)
    )


def _check_status(status: int, fields: Header) -> None:
    if status == OVERFLOW:
        raise make_damage_error(
            f"a primed Markov block has more transitions than the declared {fields.max_pairs}"
        )
