"""The model and the bytes that the blocks of a flush chain share."""

from jmcode.codecs.mix.engine import MixModel, compute_table_memory
from jmcode.codecs.mix.parameters import Parameters
from jmcode.errors import make_damage_error
from jmcode.kernels.common.interface import OVERFLOW, Bytes
from jmcode.runtime.buffers import allocate_zeros

MAX_CAPACITY_BITS = 26
MAX_PRIMING_SIZE = 4 << 20


class Chain:
    """It holds `capacity` bytes, including `priming_data`. After an exception it is unusable."""

    def __init__(self, parameters: Parameters, capacity: int, priming_data: bytes) -> None:
        self._parameters, self._model = parameters, MixModel(parameters)
        self._buffer = allocate_zeros(Bytes, capacity, sparse=True)
        self._size = 0
        if priming_data:
            self._model.train_bytes(self._append_bytes(memoryview(priming_data)))

    @property
    def free_size(self) -> int:
        return len(self._buffer) - self._size

    def copy_chain(self) -> "Chain":
        chain = Chain(self._parameters, len(self._buffer), b"")
        chain._model.memory[:] = self._model.memory
        chain._append_bytes(self._buffer[: self._size])
        return chain

    def encode_block(self, data: memoryview) -> bytes:
        """Return a code that is shorter than `data`, or else `data` itself."""
        code = bytearray(len(data) - 1)
        code_size = self._model.train_bytes(self._append_bytes(data), code)
        return bytes(data if code_size == OVERFLOW else code[:code_size])

    def decode_block(self, code: memoryview, decoded_size: int) -> memoryview:
        if decoded_size > self.free_size:
            raise make_damage_error(
                f"a flushed block has {decoded_size} bytes, but its chain has {self.free_size} free"
            )
        if len(code) == decoded_size:
            self._model.train_bytes(self._append_bytes(code))
        else:
            self._size += decoded_size
            self._model.code_bytes(True, self._buffer[: self._size], code)
        return memoryview(bytes(self._buffer[self._size - decoded_size : self._size]))

    def _append_bytes(self, data: memoryview) -> memoryview:
        """Return all bytes so far."""
        self._buffer[self._size : self._size + len(data)] = data
        self._size += len(data)
        return self._buffer[: self._size]


def compute_chain_memory(parameters: Parameters, capacity: int) -> int:
    return compute_table_memory(parameters) + capacity
