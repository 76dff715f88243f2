"""Seeded arrays, and the files that hold them."""

import io
import struct

import numpy as np
from support import encode_body, parse_body

from jmcode.block import registry
from jmcode.block.settings import Settings


def generate_field(shape, noise, seed=0):
    """Return a random walk along every axis, whose innovations have the deviation `noise`."""
    field = np.random.default_rng(seed).normal(0, noise, shape)
    for axis in range(len(shape)):
        field = field.cumsum(axis)
    return field


def generate_audio(frame_count, noise, seed=0):
    """Return two resonances and their echo in a second channel, as integers."""
    innovations = np.random.default_rng(seed).normal(0, noise, (frame_count, 2)).round()
    frames = [[0, 0], [0, 0]]
    for left_innovation, right_innovation in innovations.tolist():
        left = round(1.8 * frames[-1][0] - 0.9 * frames[-2][0] + left_innovation)
        frames.append([left, round(0.5 * left + right_innovation)])
    return np.array(frames[2:])


def pack_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def pack_wav(frames, width):
    data = frames.astype("<i4").view("u1").reshape(-1, 4)[:, :width].tobytes()
    frame_size = width * frames.shape[1]
    fields = (1, frames.shape[1], 8000, 8000 * frame_size, frame_size, 8 * width)
    chunks = b"fmt " + struct.pack("<IHHIIHH", 16, *fields) + b"JUNK\3\0\0\0abc\0"
    chunks += b"data" + struct.pack("<I", len(data)) + data
    return b"RIFF" + struct.pack("<I", 4 + len(chunks)) + b"WAVE" + chunks


def encode_array(array, preset="default", has_shape=True):
    """Return the body's bits per element and its header, after checking the round trip."""
    data, shape = array.tobytes(), array.shape if has_shape else ()
    body = encode_body(registry.NUMERIC, data, Settings(preset), dtype=array.dtype.str, shape=shape)
    node = parse_body(registry.NUMERIC, body, len(data))
    assert node.decode() == data
    return 8 * len(body) / array.size, node.header


def compute_normal_entropy(deviation):
    """Return the bits of a normal variable that is rounded to integers."""
    return np.log2(deviation * np.sqrt(2 * np.pi * np.e))
