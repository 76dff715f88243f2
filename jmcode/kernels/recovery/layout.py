"""The tables that the frame search shares with its caller."""

from typing import NamedTuple

from jmcode.kernels.common.interface import UInt32s

CHECKPOINT_INTERVAL = 64
LENGTH_BYTES = 4
# A payload that starts with a higher method ID is not a candidate.
MAX_METHOD_ID = 31
NOT_FOUND = -2


class CrcTables(NamedTuple):
    # The CRC-32 register after each byte value, from a register of zero.
    remainders: UInt32s
    # At 256 * k + n: the polynomial that advances a CRC over n * 256^k zero bytes.
    powers: UInt32s
    # The running CRC at every CHECKPOINT_INTERVAL bytes of the data, from any origin.
    checkpoints: UInt32s
