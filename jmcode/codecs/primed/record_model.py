"""A primed mix model that codes many short blocks, each from the same initial state."""

from functools import cache
from typing import Any, NamedTuple

from jmcode.codecs.mix.engine import MixModel, compute_table_memory
from jmcode.codecs.primed.format_tables import MAX_RECORD_SIZE, make_record_parameters
from jmcode.kernels.common.interface import Bytes
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.progress import mute_progress


class _Instance(NamedTuple):
    model: MixModel
    buffer: memoryview  # The priming data, and then space for a block.
    journal: memoryview


class RecordModel:
    """Each concurrent call gets its own instance of the tables, which is restored afterwards."""

    def __init__(self, reference_data: bytes, profile_index: int, priming_bits: int) -> None:
        self._parameters = make_record_parameters(profile_index, priming_bits)
        self._priming_data = reference_data[-(1 << priming_bits) :]
        instance = self._create_instance()
        with mute_progress():
            instance.model.train_bytes(self._priming_data)
        self._snapshot = allocate_zeros(Bytes, len(instance.model.memory))
        self._snapshot[:] = instance.model.memory
        self._idle_instances = [instance]

    def code_record(self, decoding: bool, data: memoryview, code: Any) -> int:
        """Fill `data` from `code`, or fill `code` from `data` and return its length or OVERFLOW."""
        try:
            instance = self._idle_instances.pop()
        except IndexError:
            instance = self._create_instance()
            instance.model.memory[:] = self._snapshot
        start = len(self._priming_data)
        buffer = instance.buffer[: start + len(data)]
        if not decoding:
            buffer[start:] = data
        code_size = instance.model.code_bytes(decoding, buffer, code, instance.journal)
        if decoding:
            data[:] = buffer[start:]
        instance.model.undo_writes(instance.journal, self._snapshot)
        self._idle_instances.append(instance)
        return code_size

    def _create_instance(self) -> _Instance:
        buffer = allocate_zeros(Bytes, len(self._priming_data) + MAX_RECORD_SIZE)
        buffer[: len(self._priming_data)] = self._priming_data
        model = MixModel(self._parameters)
        return _Instance(model, buffer, model.create_journal())


@cache
def compute_record_memory(profile_index: int, priming_bits: int) -> int:
    """Count the snapshot, the priming data and one instance."""
    table_memory = compute_table_memory(make_record_parameters(profile_index, priming_bits))
    return 2 * (table_memory + (1 << priming_bits) + MAX_RECORD_SIZE) + table_memory // 256
