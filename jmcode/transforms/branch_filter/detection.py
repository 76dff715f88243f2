"""Detection of machine code from the frequency of its call and return instructions."""

import re

from jmcode.block.statistics import DETECTION_SAMPLE_CHUNKS, take_sample

_SAMPLE_SIZE = 64 << 10
_X86_CALL = re.compile(b"\xe8...[\x00\xff]", re.DOTALL)
# The same pattern with a rare opcode. Data with many small numbers matches both equally often.
_X86_CONTROL = re.compile(b"\xe7...[\x00\xff]", re.DOTALL)
_ARM64_RETURN = bytes.fromhex("c0035fd6")


def is_x86_code(data: memoryview) -> bool:
    sample = take_sample(data, _SAMPLE_SIZE, DETECTION_SAMPLE_CHUNKS)
    min_call_count = 16 + len(sample) // 2048 + 3 * len(_X86_CONTROL.findall(sample))
    return len(_X86_CALL.findall(sample)) > min_call_count


def find_arm64_alignment(data: memoryview) -> int | None:
    """Return the offset modulo 4 of the ARM64 instructions in `data`, or None if they are few."""
    sample = take_sample(data, _SAMPLE_SIZE, DETECTION_SAMPLE_CHUNKS)
    if sample.count(_ARM64_RETURN) < 2 + len(sample) // 8192:
        return None
    alignments = [match.start() % 4 for match in re.finditer(re.escape(_ARM64_RETURN), sample)]
    return max(range(4), key=alignments.count)
