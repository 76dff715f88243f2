"""The header of a Markov block, as docs/format-markov.md specifies it."""

from typing import NamedTuple

from jmcode.block.fields import FieldReader, encode_varint
from jmcode.codecs.markov import contexts
from jmcode.codecs.markov.contexts import BIT_ALPHABET, MAX_SPLITS, ContextSet
from jmcode.codecs.markov.model import SCHEDULES, Model, check_priors, is_dense
from jmcode.errors import make_damage_error, make_version_error

_DEPTH_MASK, _AS_BITS, _TREE, _RESERVED = 0x1F, 0x20, 0x40, 0x80
_BITMAP_BYTES = 32
_DECIMAL_PLACES = 15


class Header(NamedTuple):
    model: Model
    alphabet: bytes
    as_bits: bool
    max_pairs: int  # The capacity of a sparse table, in distinct transitions.


def round_fraction(fraction: float) -> float:
    """Return `fraction` as the decoder will read it."""
    return _read_fraction(FieldReader(_encode_fraction(fraction)), "fraction")


def compute_min_size(alphabet_size: int, as_bits: bool) -> int:
    """Return the minimum header size: the flags, schedule, alpha and kappa take a byte each."""
    return 4 if as_bits else 5 + min(alphabet_size, _BITMAP_BYTES)


def write_header(header: Header, length: int) -> bytes:
    model, context_set = header.model, header.model.contexts
    flags = context_set.depth | _AS_BITS * header.as_bits | _TREE * bool(context_set.splits)
    fields = [bytes([flags, list(SCHEDULES.values()).index(model.schedule)])]
    if not header.as_bits:
        fields.append(_encode_alphabet(header.alphabet))
    fields += [
        _encode_fraction(model.alpha),
        _encode_fraction(model.kappa),
        _encode_tree(context_set),
    ]
    if not is_dense(model, length):
        fields.append(bytes([(header.max_pairs - 1).bit_length()]))
    return b"".join(fields)


def read_header(reader: FieldReader, decoded_size: int) -> Header:
    flags, schedule_id = reader.read_byte("flags"), reader.read_byte("schedule")
    if flags & _RESERVED or schedule_id >= len(SCHEDULES):
        raise make_version_error("a Markov schedule or flag")
    as_bits, depth = bool(flags & _AS_BITS), flags & _DEPTH_MASK
    alphabet = BIT_ALPHABET if as_bits else _read_alphabet(reader)
    alpha, kappa = _read_fraction(reader, "alpha"), _read_fraction(reader, "kappa")
    try:
        check_priors(alpha, kappa)
        context_set = contexts.make_fixed_order(len(alphabet), depth)
    except ValueError as error:
        raise make_damage_error(str(error)) from None
    if flags & _TREE:
        context_set = _read_tree(reader, len(alphabet), depth)
    model = Model(context_set, alpha, kappa, list(SCHEDULES.values())[schedule_id])
    length = decoded_size * (8 if as_bits else 1)
    max_pairs = min(length, context_set.cell_count)
    if not is_dense(model, length):
        max_pairs = min(
            max_pairs, 1 << reader.read_byte("table size", 0, (max_pairs - 1).bit_length())
        )
    return Header(model, alphabet, as_bits, max_pairs)


def _encode_fraction(fraction: float) -> bytes:
    integer_part, _, decimals = f"{abs(fraction):.{_DECIMAL_PLACES}f}".rstrip("0").partition(".")
    return encode_varint(int(integer_part + decimals) << 4 | len(decimals))


def _read_fraction(reader: FieldReader, name: str) -> float:
    digits, decimal_places = divmod(reader.read_varint(name, 0, 10**_DECIMAL_PLACES << 4), 16)
    return float(digits / 10**decimal_places)


def _encode_alphabet(values: bytes) -> bytes:
    if len(values) >= _BITMAP_BYTES:
        bitmap = sum(1 << value for value in values).to_bytes(_BITMAP_BYTES, "little")
        return bytes([len(values) - 1]) + bitmap
    return bytes([len(values) - 1]) + values


def _read_alphabet(reader: FieldReader) -> bytes:
    size = reader.read_byte("alphabet size") + 1
    values = bytes(reader.read_bytes(min(size, _BITMAP_BYTES), "alphabet"))
    if size >= _BITMAP_BYTES:
        bitmap = int.from_bytes(values, "little")
        values = bytes(value for value in range(256) if bitmap >> value & 1)
    if len(values) != size or list(values) != sorted(set(values)):
        raise make_damage_error(f"the alphabet is not {size} distinct values in ascending order")
    return values


def _encode_tree(context_set: ContextSet) -> bytes:
    """Return a bit for each child of an internal node, except for children on the last level."""
    size = context_set.alphabet_size
    indices = {
        node: index for index, node in enumerate(contexts.list_described_splits(context_set))
    }
    bits = bytearray(-(-len(indices) * size // 8))
    for node in context_set.splits[1:]:
        parent, symbol = divmod(node - 1, size)
        bit_index = indices[parent] * size + symbol
        bits[bit_index >> 3] |= 1 << (bit_index & 7)
    return bytes(bits)


def _read_tree(reader: FieldReader, size: int, depth: int) -> ContextSet:
    splits, level = [0], [0]
    unused_bits = ""  # The bits of the last byte read that are still unused, lowest first.
    for _ in range(depth - 1):
        bit_count = len(level) * size
        packed = reader.read_bytes(-((len(unused_bits) - bit_count) // 8), "tree")
        bits = unused_bits + f"{int.from_bytes(packed, 'little') | 1 << 8 * len(packed):b}"[:0:-1]
        bits, unused_bits = bits[:bit_count], bits[bit_count:]
        if len(splits) + bits.count("1") > MAX_SPLITS:
            raise make_damage_error(f"a tree has more than {MAX_SPLITS} internal nodes")
        set_bits = (bit_index for bit_index, bit in enumerate(bits) if bit == "1")
        level = [level[bit_index // size] * size + 1 + bit_index % size for bit_index in set_bits]
        splits += level
    if size < 2 or depth < 2 or not level or "1" in unused_bits:
        raise make_damage_error(f"a tree's nodes do not match its declared depth {depth}")
    if len(contexts.close_splits(size, splits)) != len(splits):
        raise make_damage_error("a tree is not closed under state transitions")
    return ContextSet(size, depth, tuple(splits))
