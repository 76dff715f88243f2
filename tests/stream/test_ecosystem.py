import json
import pickle
import subprocess
import sys

import fsspec
import numcodecs
import numpy as np
import pytest
import zarr

import jmcode
import jmcode.fsspec
from jmcode.numcodecs import Jmcode
from jmcode.zarr import JmcodeCodec


def test_numcodecs_finds_the_codec_by_its_entry_point(tmp_path):
    program = "import numcodecs; print(numcodecs.get_codec({'id': 'jmcode', 'preset': 1}))"
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)
    assert output == b"Jmcode(preset=1)\n"


def test_the_configuration_survives_json_and_pickle():
    codec = Jmcode(preset="fast", block_size=100)
    assert numcodecs.get_codec(json.loads(json.dumps(codec.get_config()))) == codec
    assert pickle.loads(pickle.dumps(codec)) == codec != Jmcode()
    assert codec.encode(bytes(250)) == jmcode.compress(bytes(250), preset="fast", block_size=100)
    with pytest.raises(ValueError, match="preset"):
        Jmcode(preset="ultra")
    with pytest.raises(ValueError, match="reference"):
        Jmcode(reference=b"data")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["u1", ">f8", "M8[s]"])
def test_arrays_decode_into_a_buffer(order, dtype):
    values = np.arange(60).reshape(6, 10).astype(dtype, order=order)
    archive, out = Jmcode().encode(values), np.empty_like(values)
    assert Jmcode().decode(archive) == values.tobytes("A")
    Jmcode().decode(archive, out)
    np.testing.assert_array_equal(out, values)


def test_a_chunk_larger_than_its_buffer_is_rejected():
    with pytest.raises(jmcode.JmcodeError, match="holds 100 bytes"):
        Jmcode().decode(Jmcode().encode(bytes(100)), bytearray(99))


def test_fsspec_infers_the_compression(tmp_path):
    path = tmp_path / "a.txt.jm"
    with fsspec.open(path, "wt", compression="infer") as file:
        file.write("line\n" * 50)
    assert jmcode.decompress(path.read_bytes()) == b"line\n" * 50
    with fsspec.open(path, "rt", compression="jmcode") as file:
        assert file.readlines() == ["line\n"] * 50


def test_a_file_from_a_filesystem_is_complete_once_closed(tmp_path):
    with fsspec.filesystem("file").open(tmp_path / "a.jm", "wb", compression="infer") as file:
        file.write(b"data")
    assert (tmp_path / "a.jm").read_bytes() == jmcode.compress(b"data")


def test_numcodecs_takes_records_with_a_datetime_field():
    values = np.ones(4, [("count", "i4"), ("time", "M8[s]")])
    out = np.empty_like(values)
    Jmcode().decode(Jmcode().encode(values), out)
    np.testing.assert_array_equal(out, values)


def test_zarr_3_finds_the_codec_by_its_entry_point(tmp_path):
    values = np.arange(60, dtype="<u2").reshape(6, 10)
    codec = JmcodeCodec(preset="fast")
    assert pickle.loads(pickle.dumps(codec)) in {codec} and codec != JmcodeCodec()
    zarr.create_array(tmp_path, data=values, chunks=(3, 10), compressors=codec)
    assert (tmp_path / "c/1/0").read_bytes() == jmcode.compress(values[3:], preset="fast")
    program = "import zarr; print(zarr.open_array('.')[:].sum())"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path) == b"1770\n"
    with pytest.raises(ValueError, match="preset"):
        JmcodeCodec(preset="ultra")


@pytest.mark.parametrize(
    ("values", "keywords"),
    [
        (np.arange(40.0).reshape(4, 10), {"chunks": (2, 5), "shards": (4, 5)}),
        (np.arange(40).astype("M8[s]"), {}),
        (np.array(["a", "bc"], np.dtypes.StringDType()), {}),
        (np.array(7), {}),
    ],
)
def test_zarr_3_arrays_round_trip(values, keywords):
    array = zarr.create_array({}, data=values, compressors=JmcodeCodec(), **keywords)
    np.testing.assert_array_equal(array[...], values)
