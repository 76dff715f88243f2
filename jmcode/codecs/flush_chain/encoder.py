"""Encoder for flushed blocks."""

from jmcode.block.fields import encode_varint
from jmcode.block.history import SharedState, serialize_checksum
from jmcode.block.history_registry import CHAIN_CONTINUATION, CHAIN_START
from jmcode.block.reference import Reference
from jmcode.block.settings import Preset
from jmcode.codecs.flush_chain.chain import Chain, compute_chain_memory
from jmcode.codecs.mix.parameters import Parameters, serialize_parameters
from jmcode.codecs.primed.format_tables import make_record_parameters
from jmcode.codecs.primed.presets import RECORD_PROFILE_INDICES

_CAPACITY_BITS = 24
_MAX_PRIMING_SIZE = 1 << 20
_SLOT_BITS: dict[Preset, int] = {"fastest": 17, "fast": 17, "default": 19, "best": 21}


def compute_retained_memory(preset: Preset) -> int:
    return compute_chain_memory(_select_parameters(preset), 1 << _CAPACITY_BITS)


def encode_payload(
    data: memoryview, preset: Preset, reference: Reference | None, state: SharedState
) -> bytes:
    """Continue `state.chain` with `data`, or replace it if it is full."""
    chain, state.chain = state.chain, None
    header = bytes([CHAIN_CONTINUATION.id])
    if chain is None or chain.free_size < len(data):
        del chain
        priming_data = reference.data[-_MAX_PRIMING_SIZE:] if reference else b""
        parameters = _select_parameters(preset)
        header = bytes([CHAIN_START.id, _CAPACITY_BITS]) + encode_varint(len(priming_data))
        header += serialize_checksum(reference) if reference and priming_data else b""
        header += serialize_parameters(parameters)
        chain = Chain(parameters, 1 << _CAPACITY_BITS, priming_data)
    code = chain.encode_block(data)
    state.chain = chain
    return header + code


def _select_parameters(preset: Preset) -> Parameters:
    parameters = make_record_parameters(RECORD_PROFILE_INDICES[preset], 0)
    return parameters._replace(slot_bits=_SLOT_BITS[preset])
