"""Calls into one codec or transform, and a memory limit for tests of forged input."""

import resource
import zlib
from contextlib import contextmanager

from framing import forge_archive

from jmcode.block.detection import detect_data_type
from jmcode.block.interface import DataType, Stream
from jmcode.block.payload import join_payloads, parse_payload
from jmcode.block.selection import encode_block
from jmcode.block.settings import Settings
from jmcode.block.statistics import Statistics

DEFAULT_SETTINGS = Settings()


def make_arguments(data, settings=DEFAULT_SETTINGS, **hints):
    """Return the arguments of `plan_body` and `apply_transform`."""
    stream = Stream(memoryview(data), **hints)
    if stream.data_type is DataType.UNKNOWN:
        stream = stream._replace(data_type=detect_data_type(stream.data))
    return stream, Statistics(stream, settings.preset), settings


def encode_body(codec, data, settings=DEFAULT_SETTINGS, size_limit=None, **hints):
    """Return the body from a registry row's encoder, or None if it declines or is too long."""
    plan = codec.load_encoder().plan_body(*make_arguments(data, settings, **hints))
    return plan and plan.encode_body(5 * len(data) + 10**4 if size_limit is None else size_limit)


def parse_body(method, body, decoded_size):
    """Return the payload node, which has `decode`, `describe`, `compute_memory` and `header`."""
    return parse_payload(bytes([method.id]) + body, decoded_size)


@contextmanager
def limit_address_space(extra_bytes=2 << 30):
    limits = resource.getrlimit(resource.RLIMIT_AS)
    with open("/proc/self/statm") as sizes:
        mapped_bytes = int(sizes.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped_bytes + extra_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def encode_with_transform(transform, data, settings=DEFAULT_SETTINGS):
    """Return an archive of one block whose root is `transform`, whatever the strategies say."""
    output = transform.load_encoder().apply_transform(*make_arguments(data, settings))
    payloads = [encode_block(stream, settings) if stream.data else b"" for stream in output.streams]
    payload = bytes([transform.id]) + output.header + join_payloads(payloads)
    return forge_archive(payload, len(data), zlib.crc32(data))
