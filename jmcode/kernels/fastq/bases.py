"""Operations on letters and base codes that the forward and inverse transforms share."""

from jmcode.kernels.common.fixed_point import UInt8x16, UInt8x32, look_up_lanes
from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import load_word
from jmcode.kernels.common.vectors import Lanes, define_shuffle, load_vector, store_vector
from jmcode.kernels.fastq.layout import CLASS_COUNT, VECTOR_SIZE

reverse_lanes = define_shuffle(reversed(range(VECTOR_SIZE)))


@jit_inline
def get_base_code(letter: Lanes) -> Lanes:
    """Map A, C, G and T or U, in either case, to 0 to 3. `letter` is an integer or a vector."""
    return (letter >> 1 ^ letter >> 2) & 3


@jit_inline
def get_difference_class(score: int, is_assembled: bool) -> int:
    return (score >> 1) % (CLASS_COUNT // 2) + is_assembled * (CLASS_COUNT // 2)


@jit_function
def copy_bytes(source: Bytes, target: Bytes) -> None:
    """Copy `source` to the start of `target`, which must not overlap it."""
    last = len(source) - VECTOR_SIZE
    if last >= 0:
        offset = 0
        while offset < len(source):
            store_vector(
                target, min(offset, last), load_vector(UInt8x32, source, min(offset, last))
            )
            offset += VECTOR_SIZE
    else:
        for index in range(len(source)):
            target[index] = source[index]


@jit_function
def are_equal(left: Bytes, right: Bytes) -> bool:
    if len(left) != len(right):
        return False
    last, index = len(left) - 8, 0
    while index < len(left):
        if last < 0:
            if left[index] != right[index]:
                return False
            index += 1
        else:
            if load_word(left, min(index, last)) != load_word(right, min(index, last)):
                return False
            index += 8
    return True


@jit_function
def expand_bases(bases: Bytes, is_reversed: bool, alphabet: Bytes, letters: Bytes) -> None:
    """Write `bases`, or their reverse complement, as `letters` of the 16-byte `alphabet`."""
    last = len(bases) - VECTOR_SIZE
    if last < 0:
        for index in range(len(bases)):
            base = ~bases[len(bases) - 1 - index] if is_reversed else bases[index]
            letters[index] = alphabet[base & 3]
        return
    table, offset = load_vector(UInt8x16, alphabet, 0), 0
    while offset < len(bases):
        start = min(offset, last)
        codes = load_vector(UInt8x32, bases, last - start if is_reversed else start)
        if is_reversed:
            codes = reverse_lanes(codes, codes) ^ 3
        store_vector(letters, start, look_up_lanes(table, codes & 3))
        offset += VECTOR_SIZE
