"""What the interleaved rANS coder shares with the callers of its kernels."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Int32s, UInt16s

# The input is cut into this many segments, which are coded in lockstep with one model.
SEGMENT_COUNT = 16
# The states are flushed after the step that brings a chunk to this many intervals per segment.
CHUNK_LENGTH = 1 << 15


class Buffers(NamedTuple):
    # When decoding, it ends with 2 * SEGMENT_COUNT words of padding.
    code: UInt16s
    # Encoding only: the current chunk's intervals, and its code, which is written backwards.
    intervals: Int32s
    chunk_code: UInt16s
