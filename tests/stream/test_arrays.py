import array
import io
import pickle

import numpy as np
import pytest

import jmcode
from jmcode.block import selection
from jmcode.numcodecs import Jmcode


@pytest.fixture
def encoded_streams(monkeypatch):
    """The streams that reach codec selection. Every block is stored."""
    streams = []

    def store_block(stream, settings):
        streams.append(stream)
        return b"\0" + stream.data

    monkeypatch.setattr(selection, "encode_block", store_block)
    return streams


@pytest.mark.parametrize(
    ("data", "block_size", "expected"),
    [
        (bytes(9), 100, [("", ())]),
        (np.zeros(9, "u1"), 100, [("", ())]),
        (np.zeros(3, "S4"), 100, [("", ())]),
        (np.zeros((3, 3), "u1"), 100, [("|u1", (3, 3))]),
        (np.zeros((1, 5, 4), ">f4"), 70, [(">f4", (4, 4)), (">f4", (1, 4))]),
        (np.zeros((2, 3, 4), "<i2"), 23, [("<i2", (2, 4))] * 3),
        (np.zeros(2, "<i8"), 7, [("", ())] * 3),
        (np.zeros(3, "<M8[s]"), 100, [("<i8", (3,))]),
        (np.zeros(3, "<c8"), 100, [("<f4", (3, 2))]),
        (array.array("h", range(7)), 9, [("<i2", (4,)), ("<i2", (3,))]),
    ],
)
def test_blocks_hold_whole_rows_and_carry_hints(encoded_streams, data, block_size, expected):
    jmcode.compress(data, block_size=block_size)
    assert [(stream.dtype, stream.shape) for stream in encoded_streams] == expected


def test_numcodecs_passes_the_shape_in_memory_order(encoded_streams):
    Jmcode().encode(np.zeros((3, 5), "<u2", order="F"))
    assert [(stream.dtype, stream.shape) for stream in encoded_streams] == [("<u2", (5, 3))]


def test_encoders_never_see_the_callers_buffer(encoded_streams):
    data = bytearray(b"original")
    jmcode.compress(data)
    data[:] = b"modified"
    assert encoded_streams[0].data == b"original"


@pytest.mark.parametrize("dtype", ["M8[s]", "m8[ns]", [("count", "i4"), ("time", "M8[s]")]])
def test_datetime_arrays_are_compressed_as_their_bytes(dtype):
    values = np.arange(12).astype(dtype)
    for data in (values, values[::2]):
        assert jmcode.decompress(jmcode.compress(data)) == data.tobytes()


def test_fortran_order_and_object_arrays_are_rejected():
    with pytest.raises(ValueError, match="Fortran order"):
        jmcode.compress(np.arange(12).reshape(3, 4).T)
    with pytest.raises(TypeError, match="pointers"):
        jmcode.compress(np.array([None]))


def test_a_pickled_fortran_order_array_is_restored():
    values, archive = (
        np.asfortranarray(np.arange(90_000, dtype="u1").reshape(300, -1)),
        io.BytesIO(),
    )
    with jmcode.open(archive, "w", preset=1) as file:
        pickle.dump(pickle.PickleBuffer(values), file, protocol=5)
    assert pickle.loads(jmcode.decompress(archive.getvalue())) == values.tobytes("F")
