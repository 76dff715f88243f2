"""A greedy assembler of short reads into ungapped contigs. Only the encoder uses it.

Each read is indexed by a few canonical k-mers, its anchors. A contig grows from a seed read: every
k-mer of its consensus is looked up, and each read that overlaps well is added with a
quality-weighted majority vote, which may extend the consensus at either end.
"""

from typing import NamedTuple

from jmcode.kernels.common.fixed_point import UInt8x32, add_saturated, subtract_saturated
from jmcode.kernels.common.interface import CANCELLED, Bytes, Progress, Record
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import (
    count_ones,
    hash_word,
    load_word,
    prefetch_item,
    shift_right,
    swap_bytes,
)
from jmcode.kernels.common.spans import define_local_record, define_local_span
from jmcode.kernels.common.vectors import (
    load_vector,
    min_lanes,
    pack_mask,
    select_lanes,
    splat_scalar,
    store_vector,
)
from jmcode.kernels.fastq.bases import copy_bytes, get_base_code, reverse_lanes
from jmcode.kernels.fastq.layout import (
    ABSOLUTE,
    MAX_ASSEMBLED_LENGTH,
    MIN_ASSEMBLED_LENGTH,
    REVERSED,
    VECTOR_SIZE,
    Assembler,
    Reads,
    Sizes,
)

_KMER_LENGTH = 16
_KMER_MASK = (1 << 2 * _KMER_LENGTH) - 1
_LOW_BITS = 0x0101010101010101
_MIN_OVERLAP = 22
_BASES_PER_WEAK_MISMATCH = 3
# A vote has the weight 1 + Phred score / 4, and is confident from this weight.
_MIN_CONFIDENT_WEIGHT = 4
# These limits keep the time linear on repetitive reads and colliding k-mers.
_MAX_REJECTIONS = 16
_MAX_PROBES = 8
# The rejection count of a read that is no longer a candidate for any contig.
_USED = 255
# Assembly stops if this many consecutive seeds add fewer than _MIN_ADDED_READS reads.
_SEED_INTERVAL = 2048
_MIN_ADDED_READS = 32

_BUFFER_SIZE = MAX_ASSEMBLED_LENGTH + VECTOR_SIZE
_create_buffer = define_local_span(Bytes, _BUFFER_SIZE)


class _Contig(Record):
    # The range of `Assembler.consensus` that it covers.
    begin: int
    end: int
    member_count: int


class _Votes(NamedTuple):
    """One read in the contig's orientation. Its weights are 0 up to the end of the last vector."""

    bases: Bytes
    weights: Bytes


_create_contig = define_local_record(_Contig)


@jit_function
def assemble_reads(
    reads: Reads, assembler: Assembler, reference: Bytes, sizes: Sizes, progress: Progress
) -> int:
    """Write the contigs to `reference`, and set the flags and positions of their reads."""
    _index_anchors(reads, assembler)
    contig, votes = _create_contig(), _Votes(_create_buffer(), _create_buffer())
    seed_count = added_count = 0
    for seed in range(len(reads.lengths)):
        if assembler.rejection_counts[seed] == _USED:
            continue
        if progress.cancelled:
            return CANCELLED
        contig.begin = contig.end = len(assembler.consensus) // 2
        contig.member_count = 0
        _load_votes(reads, seed, False, votes)
        _add_read(reads, assembler, contig, votes, seed, contig.begin, False)
        _extend_contig(reads, assembler, contig, votes)
        _finish_contig(reads, assembler, contig, reference, sizes)
        seed_count, added_count = seed_count + 1, added_count + contig.member_count - 1
        if seed_count % _SEED_INTERVAL == 0:
            if added_count < _MIN_ADDED_READS:
                break
            added_count = 0
    return 0


@jit_inline
def _pack_codes(word: int) -> int:
    """Pack eight bytes from 0 to 3 into 16 bits, with the first lowest."""
    word = (word | word >> 6) & 0x000F000F000F000F
    word = (word | word >> 12) & 0x000000FF000000FF
    return (word | word >> 24) & 0xFFFF


@jit_inline
def _get_canonical_kmer(first: int, second: int) -> tuple[int, int]:
    """Return the lesser of 16 base codes and their reverse complement, and 1 if it is that."""
    forward = _pack_codes(first) | _pack_codes(second) << 16
    reverse = _pack_codes(swap_bytes(second)) | _pack_codes(swap_bytes(first)) << 16
    reverse ^= _KMER_MASK
    return min(forward, reverse), int(reverse < forward)


@jit_inline
def _get_anchor_offset(assembler: Assembler, length: int, anchor: int) -> int:
    return anchor * (length - _KMER_LENGTH) // (assembler.anchors_per_read - 1)


@jit_inline
def _locate_filter_bit(assembler: Assembler, kmer: int) -> tuple[int, int]:
    hashed = shift_right(hash_word(kmer), 32)
    return hashed * len(assembler.filter_bits) >> 32, 1 << (hashed & 7)


@jit_inline
def _get_home_slot(assembler: Assembler, kmer: int) -> int:
    return 2 * (shift_right(hash_word(kmer), 32) * (len(assembler.slots) // 2 - _MAX_PROBES) >> 32)


@jit_inline
def _find_slot(assembler: Assembler, kmer: int) -> int:
    """Return the index of the slot of `kmer`, or of an unused slot for it, or -1."""
    home = _get_home_slot(assembler, kmer)
    for slot in range(home, home + 2 * _MAX_PROBES, 2):
        if assembler.slots[slot] == kmer or assembler.slots[slot] == 0:
            return slot
    return -1


@jit_inline
def _index_anchors(reads: Reads, assembler: Assembler) -> None:
    """Build the lists. A link is 2 * (1 + anchor index), plus 1 if the k-mer is reversed."""
    links, anchor_count = assembler.links, assembler.anchors_per_read
    strands = assembler.members
    for read in range(len(reads.lengths)):
        length, strands[read] = reads.lengths[read], 0
        if not MIN_ASSEMBLED_LENGTH <= length <= MAX_ASSEMBLED_LENGTH:
            assembler.rejection_counts[read] = _USED
            continue
        for anchor in range(anchor_count):
            offset = reads.offsets[read] + _get_anchor_offset(assembler, length, anchor)
            first, second = load_word(reads.letters, offset), load_word(reads.letters, offset + 8)
            kmer, strand = _get_canonical_kmer(
                (first >> 1 ^ first >> 2) & 3 * _LOW_BITS,
                (second >> 1 ^ second >> 2) & 3 * _LOW_BITS,
            )
            links[read * anchor_count + anchor] = kmer
            strands[read] |= strand << anchor
    # A second pass replaces each k-mer by its link, so that it can prefetch.
    for read in range(len(reads.lengths)):
        for anchor in range(anchor_count):
            index = read * anchor_count + anchor
            prefetch_item(
                assembler.slots, _get_home_slot(assembler, links[min(index + 16, len(links) - 1)])
            )
            kmer = links[index]
            # The k-mer 0, a run of A or T, marks unused slots and is never indexed.
            slot = _find_slot(assembler, kmer) if kmer else -1
            if slot >= 0:
                links[index] = assembler.slots[slot + 1]
                assembler.slots[slot] = kmer
                assembler.slots[slot + 1] = 2 * (1 + index) + (strands[read] >> anchor & 1)
                byte_index, bit = _locate_filter_bit(assembler, kmer)
                assembler.filter_bits[byte_index] |= bit


@jit_inline
def _extend_contig(reads: Reads, assembler: Assembler, contig: _Contig, votes: _Votes) -> None:
    """Look up each k-mer of the consensus once, rightwards and then leftwards from the seed."""
    left = right = contig.begin
    while True:
        if right + _KMER_LENGTH <= contig.end:
            position, right = right, right + 1
        elif left > contig.begin:
            position = left = left - 1
        else:
            return
        kmer, strand = _get_canonical_kmer(
            load_word(assembler.consensus, position), load_word(assembler.consensus, position + 8)
        )
        byte_index, bit = _locate_filter_bit(assembler, kmer)
        if assembler.filter_bits[byte_index] & bit:
            slot = _find_slot(assembler, kmer)
            if slot >= 0:
                _try_anchors(reads, assembler, contig, votes, slot, position, strand)


@jit_function
def _try_anchors(
    reads: Reads,
    assembler: Assembler,
    contig: _Contig,
    votes: _Votes,
    slot: int,
    position: int,
    strand: int,
) -> None:
    """Try the reads in the list of `slot`. Rebuild it with those that remain candidates."""
    link, remaining = assembler.slots[slot + 1], 0
    while link:
        index, is_reversed = (link >> 1) - 1, link & 1 != strand
        read, next_link = index // assembler.anchors_per_read, assembler.links[index]
        if next_link:
            _prefetch_anchor(reads, assembler, (next_link >> 1) - 1)
        if assembler.rejection_counts[read] < _MAX_REJECTIONS:
            length = reads.lengths[read]
            offset = _get_anchor_offset(assembler, length, index % assembler.anchors_per_read)
            start = position - (length - _KMER_LENGTH - offset if is_reversed else offset)
            _load_votes(reads, read, is_reversed, votes)
            if _overlaps_well(assembler, contig, votes, start, length):
                _add_read(reads, assembler, contig, votes, read, start, is_reversed)
            else:
                assembler.rejection_counts[read] += 1
                assembler.links[index], remaining = remaining, link
        link = next_link
    assembler.slots[slot + 1] = remaining


@jit_inline
def _prefetch_anchor(reads: Reads, assembler: Assembler, index: int) -> None:
    read = index // assembler.anchors_per_read
    prefetch_item(assembler.links, index)
    if assembler.rejection_counts[read] < _MAX_REJECTIONS:
        for offset in range(reads.offsets[read], reads.offsets[read] + 3 * 64, 64):
            prefetch_item(reads.letters, offset)
            prefetch_item(reads.scores, offset)


@jit_function
def _load_votes(reads: Reads, read: int, is_reversed: bool, votes: _Votes) -> None:
    """Fill `votes`. A reversed read's last vector overlaps the one before it."""
    length, offset = reads.lengths[read], reads.offsets[read]
    for start in range(0, length, VECTOR_SIZE):
        source = offset + (max(length - start - VECTOR_SIZE, 0) if is_reversed else start)
        bases = get_base_code(load_vector(UInt8x32, reads.letters, source))
        weights = (load_vector(UInt8x32, reads.scores, source) - (ord("!") - 4)) >> 2
        target = start
        if is_reversed:
            bases, weights = reverse_lanes(bases, bases) ^ 3, reverse_lanes(weights, weights)
            target = min(start, length - VECTOR_SIZE)
        store_vector(votes.bases, target, bases)
        store_vector(votes.weights, target, weights)
    store_vector(votes.weights, length, splat_scalar(UInt8x32, 0))


@jit_inline
def _overlaps_well(
    assembler: Assembler, contig: _Contig, votes: _Votes, start: int, length: int
) -> bool:
    if start < 0 or start + length + VECTOR_SIZE > len(assembler.consensus):
        return False
    mismatch_count = confident_count = 0
    for offset in range(0, length, VECTOR_SIZE):
        differs = load_vector(UInt8x32, assembler.consensus, start + offset) != load_vector(
            UInt8x32, votes.bases, offset
        )
        margins = load_vector(UInt8x32, assembler.margins, start + offset)
        weights = min_lanes(margins, load_vector(UInt8x32, votes.weights, offset))
        mismatch_count += count_ones(pack_mask(differs & (weights != 0)))
        confident_count += count_ones(pack_mask(differs & (weights >= _MIN_CONFIDENT_WEIGHT)))
    overlap = min(start + length, contig.end) - max(start, contig.begin)
    penalty = (mismatch_count - confident_count) * _BASES_PER_WEAK_MISMATCH
    penalty += confident_count * assembler.bases_per_mismatch
    return overlap >= _MIN_OVERLAP and penalty <= overlap


@jit_function
def _add_read(
    reads: Reads,
    assembler: Assembler,
    contig: _Contig,
    votes: _Votes,
    read: int,
    start: int,
    is_reversed: bool,
) -> None:
    """Add `votes` to the consensus by the Boyer-Moore majority rule."""
    length = reads.lengths[read]
    for offset in range(0, length, VECTOR_SIZE):
        bases = load_vector(UInt8x32, votes.bases, offset)
        weights = load_vector(UInt8x32, votes.weights, offset)
        consensus = load_vector(UInt8x32, assembler.consensus, start + offset)
        margins = load_vector(UInt8x32, assembler.margins, start + offset)
        opposed = subtract_saturated(margins, weights) | subtract_saturated(weights, margins)
        new_margins = select_lanes(bases == consensus, add_saturated(margins, weights), opposed)
        store_vector(assembler.margins, start + offset, new_margins)
        store_vector(
            assembler.consensus, start + offset, select_lanes(weights > margins, bases, consensus)
        )
    contig.begin, contig.end = min(contig.begin, start), max(contig.end, start + length)
    assembler.members[contig.member_count] = read
    contig.member_count += 1
    assembler.rejection_counts[read] = _USED
    reads.positions[read] = start
    reads.flags[read] |= REVERSED * is_reversed


@jit_inline
def _finish_contig(
    reads: Reads, assembler: Assembler, contig: _Contig, reference: Bytes, sizes: Sizes
) -> None:
    """Append the consensus to `reference`, unless the seed is its only read."""
    for position in range(contig.begin, contig.end):
        assembler.margins[position] = 0
    if contig.member_count == 1:
        return
    for index in range(contig.member_count):
        read = assembler.members[index]
        reads.positions[read] += sizes.contigs_size - contig.begin
        reads.flags[read] |= ABSOLUTE
    copy_bytes(assembler.consensus[contig.begin : contig.end], reference[sizes.contigs_size :])
    sizes.contigs_size += contig.end - contig.begin
