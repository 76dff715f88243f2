"""Finds earlier occurrences of the most recent bases, on either strand.

A spaced seed is a bit mask over the last few bases. Once per stride, the minimizer of each seed
(its occurrence with the lowest hash) is looked up and inserted. Two copies of a sequence mostly
have the same minimizers, so one cache line per stride replaces an entry for every base. A seed and
its reverse complement share a bucket. The bucket, and then the matches that it refers to, are
prefetched a few bases before use.

An entry is the seed's end position, one strand bit, and five check bits from its hash.
"""

from typing import NamedTuple

from jmcode.kernels.common.interface import Int64s
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.scalars import hash_word, prefetch_item, select_value, shift_right
from jmcode.kernels.nucleotide import history
from jmcode.kernels.nucleotide.history import BASES_PER_WORD, RecentBases
from jmcode.kernels.nucleotide.layout import MatchFinder

_CHECK_MASK = 0b11111
_STRAND_BIT = 0b100000
_POSITION_SHIFT = 6
# The low bits of a rank hold the number of bases since its seed ended.
_AGE_MASK = 0xFF
# Keeps a run of A, the commonest seed of all, from always ranking first.
_RANK_OFFSET = 12345


class Lookup(NamedTuple):
    """The state of the hash table lookup for the next candidate update."""

    # For each seed: its bucket, and the entry to put there.
    buckets: Int64s
    entries: Int64s
    # Each match's position minus the seed's position.
    offsets: Int64s


@jit_inline
def hash_seeds(finder: MatchFinder, lookup: Lookup, recent: RecentBases, position: int) -> None:
    """Compute each seed's bucket and new entry, and prefetch the bucket."""
    for seed in range(len(finder.spans)):
        min_rank = (1 << 63) - 1
        for age in range(finder.stride):
            forward, backward = _extract_seed(finder, seed, recent, age)
            min_rank = min(
                min_rank, hash_word((forward ^ backward) + _RANK_OFFSET) & ~_AGE_MASK | age
            )
        age = min_rank & _AGE_MASK
        forward, backward = _extract_seed(finder, seed, recent, age)
        hashed = hash_word(min(forward, backward))
        slot = shift_right(hashed, 64 - finder.table_bits) & -finder.way_count
        lookup.buckets[seed] = seed << finder.table_bits | slot
        strand = select_value(forward < backward, _STRAND_BIT, 0)
        lookup.entries[seed] = (
            (position - age) << _POSITION_SHIFT | strand | hashed >> 32 & _CHECK_MASK
        )
        prefetch_item(finder.tables, lookup.buckets[seed])


@jit_inline
def _extract_seed(finder: MatchFinder, seed: int, recent: RecentBases, age: int) -> tuple[int, int]:
    """Return the seed that ended `age` bases ago, and its reverse complement."""
    backward = ~recent.newest_high >> 2 * (BASES_PER_WORD - finder.spans[seed] - age)
    return recent.newest_low >> 2 * age & finder.masks[seed], backward & finder.masks[seed]


@jit_inline
def probe_buckets(finder: MatchFinder, lookup: Lookup) -> Int64s:
    """Insert each entry into its bucket, and return the offsets of the matching older entries."""
    candidate_count = 0
    for seed in range(len(finder.spans)):
        entry = pushed = lookup.entries[seed]
        mirror = history.get_end_position(finder.history) + finder.spans[seed]
        bucket = finder.tables[lookup.buckets[seed] :]
        for way in range(finder.way_count):
            earlier = bucket[way]
            bucket[way] = pushed
            pushed = earlier
            position = earlier >> _POSITION_SHIFT
            position = select_value(
                (earlier ^ entry) & _STRAND_BIT != 0, mirror - position, position
            )
            lookup.offsets[candidate_count] = position - (entry >> _POSITION_SHIFT)
            is_match = ((earlier ^ entry) & _CHECK_MASK == 0) & (earlier != 0)
            prefetch_item(finder.history, select_value(is_match, position >> 2, 0))
            candidate_count += is_match
    return lookup.offsets[:candidate_count]
