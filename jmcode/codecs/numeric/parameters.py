"""The parameters of the two numeric models, and their serialization."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from jmcode.block.fields import FieldReader, encode_varint
from jmcode.errors import make_damage_error
from jmcode.kernels.numeric import layout
from jmcode.kernels.numeric.layout import CONTEXT_DISTANCE_COUNT, STATE_NEIGHBOUR_COUNT

MAX_DISTANCE = (1 << 21) - 8
MAX_CHANNEL_COUNT = 256
MAX_BASE_ORDER = 8
MAX_STEP_COUNT = 256
MAX_SLOT_BITS = 22
MAX_SUCCESSOR_BITS = 16
_MAX_SLOTS_PER_ELEMENT = 64
# Flags for the optional fields of PredictiveParameters.
_HAS_FILL_VALUE, _HAS_DIAGONAL = 1, 2


class PredictiveParameters(NamedTuple):
    """Distances are in elements. docs/format-numeric.md describes each field."""

    kind: int = layout.INTEGER
    channel_count: int = 1
    base_distance: int = 1
    base_order: int = 1
    training_interval: int = 1
    solve_interval: int = 64
    decay: int = 240
    max_count_bits: int = 10
    divisor: int = 1
    successor_distance: int = 0
    successor_bits: int = 0
    exponent_bits: int = 11
    zero_bits: int = 0
    offset: int = 0
    fill_value: int | None = None
    diagonal_index: int | None = None
    steps: Sequence[float] = ()
    group_distances: Sequence[int] = ()
    repeat_distances: Sequence[int] = ()
    state_distances: Sequence[int] = (1,) * STATE_NEIGHBOUR_COUNT

    @property
    def has_repeats(self) -> bool:
        return self.fill_value is not None or bool(self.repeat_distances or self.successor_distance)


class Context(NamedTuple):
    distances: Sequence[int] = ()
    shift: int = 0


class CategoricalParameters(NamedTuple):
    channel_count: int
    slot_bits: int
    count_limit: int
    contexts: Sequence[Context]


# The fields of PredictiveParameters that are varints, in order.
_SCALAR_RANGES = {
    "kind": (layout.INTEGER, layout.SCALED_FLOAT),
    "channel_count": (1, MAX_CHANNEL_COUNT),
    "base_distance": (1, MAX_DISTANCE),
    "base_order": (0, MAX_BASE_ORDER),
    "training_interval": (1, 255),
    "solve_interval": (16, 4096),
    "decay": (1, 255),
    "max_count_bits": (4, 14),
    "divisor": (1, 1 << 62),
    "successor_distance": (0, MAX_DISTANCE),
    "successor_bits": (0, MAX_SUCCESSOR_BITS),
    "exponent_bits": (2, 11),
    "zero_bits": (0, 52),
}


def serialize_predictive(parameters: PredictiveParameters) -> bytes:
    fields = [encode_varint(getattr(parameters, name)) for name in _SCALAR_RANGES]
    fill_value, diagonal_index = parameters.fill_value, parameters.diagonal_index
    flags = _HAS_FILL_VALUE * (fill_value is not None) | _HAS_DIAGONAL * (
        diagonal_index is not None
    )
    fields += (_serialize_word(parameters.offset), bytes([flags]))
    if fill_value is not None:
        fields.append(_serialize_word(fill_value))
    if diagonal_index is not None:
        fields.append(encode_varint(diagonal_index))
    fields.append(encode_varint(len(parameters.steps)))
    fields += (_serialize_bytes(struct.pack(">d", step)) for step in parameters.steps)
    fields += map(_serialize_list, (parameters.group_distances, parameters.repeat_distances))
    if parameters.has_repeats:
        fields += map(encode_varint, parameters.state_distances)
    return b"".join(fields)


def parse_predictive(reader: FieldReader, width: int) -> PredictiveParameters:
    scalars: dict[str, Any] = {
        name: reader.read_varint(name, *limits) for name, limits in _SCALAR_RANGES.items()
    }
    parameters = PredictiveParameters(**scalars)
    is_scaled = parameters.kind == layout.SCALED_FLOAT
    precision = 8 * width - parameters.exponent_bits - parameters.zero_bits
    if is_scaled and not 1 <= precision <= 53 - parameters.zero_bits:
        raise make_damage_error(
            f"floats of {width} bytes cannot have {precision} bits of precision"
        )
    offset = _parse_word(reader, "offset", width)
    flags = reader.read_byte("optional field flags", 0, _HAS_FILL_VALUE | _HAS_DIAGONAL)
    fill_value = _parse_word(reader, "fill value", width) if flags & _HAS_FILL_VALUE else None
    diagonal_index = (
        reader.read_varint("diagonal index", 0, MAX_DISTANCE) if flags & _HAS_DIAGONAL else None
    )
    step_count = reader.read_varint("step count", int(is_scaled), MAX_STEP_COUNT * is_scaled)
    parameters = parameters._replace(
        offset=offset,
        fill_value=fill_value,
        diagonal_index=diagonal_index,
        steps=[_parse_step(reader) for _ in range(step_count)],
        group_distances=_parse_list(reader, "group distance", layout.MAX_GROUP_COUNT),
        repeat_distances=_parse_list(reader, "repeat distance", layout.MAX_REPEAT_COUNT),
    )
    if not parameters.has_repeats:
        return parameters
    distances = _parse_distances(reader, "state distance", STATE_NEIGHBOUR_COUNT)
    return parameters._replace(state_distances=distances)


def serialize_categorical(parameters: CategoricalParameters) -> bytes:
    fields = [*map(encode_varint, (*parameters[:3], len(parameters.contexts)))]
    fields += (
        _serialize_list(each.distances) + bytes([each.shift]) for each in parameters.contexts
    )
    return b"".join(fields)


def parse_categorical(reader: FieldReader, element_count: int) -> CategoricalParameters:
    max_slot_bits = min((_MAX_SLOTS_PER_ELEMENT * element_count).bit_length(), MAX_SLOT_BITS)
    return CategoricalParameters(
        reader.read_varint("channel count", 1, MAX_CHANNEL_COUNT),
        reader.read_varint("slot bits", 0, max_slot_bits),
        reader.read_varint("count limit", 2, (1 << 15) - 1),
        [
            Context(
                _parse_list(reader, "context distance", CONTEXT_DISTANCE_COUNT),
                reader.read_byte("context shift", 0, 31),
            )
            for _ in range(reader.read_varint("context count", 1, layout.MAX_CONTEXT_COUNT))
        ],
    )


def _serialize_bytes(field: bytes) -> bytes:
    """Return the length of `field` without its trailing zeros, and then those bytes."""
    field = field.rstrip(b"\0")
    return bytes([len(field)]) + field


def _parse_bytes(reader: FieldReader, name: str, size: int) -> bytes:
    length = reader.read_byte(f"length of {name}", 0, size)
    return bytes(reader.read_bytes(length, name)).ljust(size, b"\0")


def _serialize_word(value: int) -> bytes:
    return _serialize_bytes((2 * value if value >= 0 else ~(2 * value)).to_bytes(8, "little"))


def _parse_word(reader: FieldReader, name: str, width: int) -> int:
    folded = int.from_bytes(_parse_bytes(reader, name, width), "little")
    return folded >> 1 ^ -(folded & 1)


def _parse_step(reader: FieldReader) -> float:
    step: float = struct.unpack(">d", _parse_bytes(reader, "step", 8))[0]
    if not 1 / (1 << layout.MAX_STEP_EXPONENT) <= abs(step) <= 1 << layout.MAX_STEP_EXPONENT:
        raise make_damage_error(f"step is {step}, outside 2^±{layout.MAX_STEP_EXPONENT}")
    return step


def _serialize_list(distances: Sequence[int]) -> bytes:
    return b"".join(map(encode_varint, (len(distances), *distances)))


def _parse_list(reader: FieldReader, name: str, max_count: int) -> list[int]:
    return _parse_distances(reader, name, reader.read_byte(f"{name} count", 0, max_count))


def _parse_distances(reader: FieldReader, name: str, count: int) -> list[int]:
    return [reader.read_varint(name, 1, MAX_DISTANCE) for _ in range(count)]
