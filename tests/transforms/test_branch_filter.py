"""The branch filter transform."""

import struct

import pytest
import samples
from support import make_arguments

import jmcode
from jmcode.transforms.branch_filter import decoder, encoder


@pytest.mark.parametrize("alignment", range(4))
def test_arm64_calls_become_their_targets(alignment):
    data = bytes(alignment) + samples.generate_arm64_code(60_000)
    output = encoder.apply_transform(*make_arguments(data))
    assert output.header == bytes([decoder.ARM64, alignment])
    words = struct.unpack_from("<15000I", output.streams[0].data, alignment)
    # The generator has 20 targets. An offset of 0 stays 0.
    assert len(set(words[4::6])) <= 21
    assert len(set(words[5::6])) <= 21


@pytest.mark.parametrize("architecture", [decoder.X86, decoder.ARM64])
def test_filter_is_a_bijection_on_any_bytes(architecture):
    data = samples.generate_random_bytes(200_000) + b"\0\0\0\x94\0\0\0\x90\xff\xff\xff\x97" * 999
    header = decoder.Header(architecture, 0, (len(data),))
    for is_inverse in (False, True):
        converted = decoder.convert_copy(header, memoryview(data), is_inverse)
        assert converted != data
        assert decoder.convert_copy(header, converted, not is_inverse) == data


def test_arm64_filter_shortens_code():
    data = samples.generate_arm64_code(60_000)
    assert len(jmcode.compress(data)) < 0.8 * len(jmcode.compress(data, model="mix"))


@pytest.mark.parametrize("generate", [samples.generate_random_bytes, samples.generate_records])
def test_other_binary_data_is_declined(generate):
    assert encoder.apply_transform(*make_arguments(generate(100_000))) is None
