"""Chooses the symbol width, the contexts and alpha by closed-form code length.

A first pass ranks every order and a pruned tree under a coarse grid of priors. That already bounds
the code length from below, which excludes this codec for most data. A second pass closes the
tree into a state machine and refines alpha. Krichevsky-Trofimov, alpha = 1/2, approximates the
Jeffreys component in both.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from jmcode.block.settings import MarkovSettings
from jmcode.codecs.markov import contexts, header
from jmcode.codecs.markov.contexts import BIT_ALPHABET, ContextSet
from jmcode.codecs.markov.counts import (
    COARSE_ALPHAS,
    SymbolSequence,
    count_contexts,
    find_byte_values,
)
from jmcode.codecs.markov.header import Header
from jmcode.codecs.markov.model import (
    SCHEDULES,
    Model,
    compute_max_offset_gain,
    compute_minimax_kappa,
    compute_mixture_length,
    get_schedule,
    is_sampled,
)
from jmcode.codecs.markov.pruning import learn_tree
from jmcode.codecs.markov.tree_syntax import parse_tree
from jmcode.kernels.markov.layout import LANES

NATS_PER_BYTE = math.log(256)
_ALPHA_RATIOS = (0.62, 0.73, 0.85, 1, 1.17, 1.38, 1.62)
_MAX_ALPHA = 0.499
# The centre of the refined grid for lane 0. The grid then includes _MAX_ALPHA.
_LARGE_ALPHA = 0.35
# The maximum nats that refining alpha gains, for each symbol that a context sees after its first.
_MAX_GAIN_PER_NEW_SYMBOL = 0.25
# The nats that the range coder can save by omitting trailing zero bytes.
_FLUSH_MARGIN = 8.0
# A symbol width is dropped if its first-pass length exceeds the best by this factor.
_MAX_LENGTH_RATIO = 1.02
# With no more values than this, contexts of bytes reach further back than contexts of bits.
_MAX_SMALL_ALPHABET_SIZE = 4
# Monte Carlo saves less than a byte on the formula, and below this many symbols it can take longer
# than the symbol loop.
_MIN_SAMPLED_LENGTH = 1 << 22


class Choice(NamedTuple):
    sequence: SymbolSequence
    header: Header
    nats: float  # The closed-form length, header included.
    min_nats: float


class _Option(NamedTuple):
    """A context set with its first-pass lengths. `contexts` is None for a tree to be learned."""

    nats: float
    min_nats: float
    contexts: ContextSet | None
    lane: int


class Search:
    """The search for one symbol width."""

    def __init__(
        self, sequence: SymbolSequence, settings: MarkovSettings, forced: ContextSet | None = None
    ) -> None:
        self._sequence, self._settings, self._size = sequence, settings, len(sequence.alphabet)
        self._schedule = get_schedule(settings.precision)
        self._context_counts = count_contexts(sequence, forced.depth if forced else None)
        self._alphas: Sequence[float] = COARSE_ALPHAS
        if settings.alpha is not None:
            self._alphas = (0.5,) + (settings.alpha,) * (LANES - 1)
        # Lane 0 stands for the Jeffreys component, and the others for the boundary component.
        self._lanes = range(settings.kappa == 1, 1 if settings.kappa == 0 else LANES)
        self._coarse_lengths = self._context_counts.compute_lengths(self._alphas, forced)
        self._options = [self._make_forced_option(forced)] if forced else self._list_options()
        self.nats = min(option.nats for option in self._options)
        self.min_nats = min(option.min_nats for option in self._options)

    @property
    def min_nats_as_bits(self) -> float:
        """A lower bound for every model of the same bytes' bits, whose initial contexts differ."""
        return (
            self._context_counts.state.covering_nats
            - _FLUSH_MARGIN
            - 2 * math.log(math.e * self._sequence.length)
        )

    def refine_options(self) -> Choice:
        return min(map(self._refine_option, self._options), key=lambda choice: choice.nats)

    def _list_options(self) -> list[_Option]:
        """Return the best order, and the pruned tree if that is better."""
        lanes = slice(self._lanes.start, self._lanes.stop)
        order_nats = [min(lengths[lanes]) for lengths in self._coarse_lengths.by_order]
        order, tree = (
            self._make_order_option(order_nats.index(min(order_nats))),
            self._make_tree_option(),
        )
        return [order, tree] if tree.nats < order.nats else [order]

    def _make_forced_option(self, forced: ContextSet) -> _Option:
        depth = min(forced.depth, self._context_counts.depth)
        option = self._make_tree_option() if forced.splits else self._make_order_option(depth)
        min_nats = option.min_nats if depth == forced.depth else 0
        return option._replace(contexts=forced, min_nats=min_nats)

    def _make_order_option(self, order: int) -> _Option:
        context_set, pairs = ContextSet(self._size, order), self._coarse_lengths.pairs_by_order
        # Each context of an order is a pair of the order below.
        new_symbol_count = pairs[order] - (pairs[order - 1] if order else 0)
        offset_nats = self._compute_offset_gain(context_set.state_count, False)
        return self._make_option(
            self._coarse_lengths.by_order[order], context_set, new_symbol_count, offset_nats
        )

    def _make_tree_option(self) -> _Option:
        lengths = self._coarse_lengths
        splits = int(lengths.tree_splits[min(self._lanes, key=lengths.tree.__getitem__)])
        state_count = 1 + splits * (self._size - 1)
        new_symbol_count = min(state_count * self._size, lengths.pairs_by_order[-1])
        offset_nats = self._compute_offset_gain(state_count, True)
        option = self._make_option(lengths.tree, None, new_symbol_count, offset_nats)
        # A tree that ends above the counted depth omits the description of one level.
        omitted_bits = (
            min(splits, self._size ** max(self._context_counts.depth - 2, 0)) * self._size
        )
        return option._replace(min_nats=option.min_nats - omitted_bits * math.log(2))

    def _make_option(
        self,
        lengths: Sequence[float],
        context_set: ContextSet | None,
        new_symbol_count: int,
        offset_nats: float,
    ) -> _Option:
        """Return an option whose lower bound allows for a refined alpha and for `offset_nats`."""
        lane = min(self._lanes, key=lengths.__getitem__)
        min_nats = (
            min(
                lengths[lane] - _MAX_GAIN_PER_NEW_SYMBOL * new_symbol_count,
                lengths[0] - offset_nats,
            )
            - _FLUSH_MARGIN
        )
        header_nats = NATS_PER_BYTE * header.compute_min_size(self._size, self._sequence.as_bits)
        return _Option(header_nats + lengths[lane], header_nats + min_nats, context_set, lane)

    def _compute_offset_gain(self, state_count: int, is_tree: bool) -> float:
        return compute_max_offset_gain(
            self._schedule, state_count, self._size, is_tree, self._sequence.length
        )

    def _refine_option(self, option: _Option) -> Choice:
        sequence = self._sequence
        context_set = option.contexts or learn_tree(self._context_counts, self._alphas[option.lane])
        alphas = _list_nearby_alphas(option.lane) if self._settings.alpha is None else self._alphas
        refined_lengths = self._context_counts.compute_lengths(alphas, context_set)
        lengths = refined_lengths.get_lengths(context_set)
        best = min(range(1, LANES), key=lengths.__getitem__)
        model = self._make_model(context_set, alphas[best])
        is_counted = context_set.depth <= self._context_counts.depth
        pairs = refined_lengths.pairs_by_order[context_set.depth] if is_counted else sequence.length
        fields = Header(
            model, sequence.alphabet, sequence.as_bits, min(pairs, context_set.cell_count)
        )
        header_nats = NATS_PER_BYTE * len(header.write_header(fields, sequence.length))
        nats = header_nats + compute_mixture_length(lengths[0], lengths[best], model.kappa)
        min_jeffreys_nats = lengths[0] - self._compute_offset_gain(
            context_set.state_count, bool(context_set.splits)
        )
        min_nats = (
            header_nats
            + compute_mixture_length(min_jeffreys_nats, lengths[best], model.kappa)
            - _FLUSH_MARGIN
        )
        return Choice(sequence, fields, nats, min_nats if is_counted else 0)

    def _make_model(self, context_set: ContextSet, alpha: float) -> Model:
        kappa = self._settings.kappa
        if kappa is None:
            kappa = _round_to_two_digits(
                compute_minimax_kappa(context_set, alpha, self._sequence.length)
            )
        alpha, kappa = header.round_fraction(alpha), header.round_fraction(kappa)
        return Model(context_set, alpha, kappa, self._schedule)


def _list_nearby_alphas(lane: int) -> Sequence[float]:
    centre = COARSE_ALPHAS[lane] if lane else _LARGE_ALPHA
    nearby = (_round_to_two_digits(centre * ratio) for ratio in _ALPHA_RATIOS)
    return (0.5, *(min(max(alpha, COARSE_ALPHAS[-1]), _MAX_ALPHA) for alpha in nearby))


def _round_to_two_digits(fraction: float) -> float:
    """Round `fraction`, so that it takes two bytes of the header."""
    return float(f"{fraction:.2g}")


def start_searches(
    data: memoryview, settings: MarkovSettings, nats_limit: float = math.inf
) -> list[Search]:
    """Return a search for each symbol width that `settings` allow and that could be the best.

    The list is empty if the counts show that every model takes `nats_limit` or more.
    """
    bits = SymbolSequence(data, BIT_ALPHABET, as_bits=True)
    sequence = bits if settings.symbols == "bits" else SymbolSequence(data, find_byte_values(data))
    size, is_width_free = len(sequence.alphabet), settings.symbols is None
    if settings.tree is not None:
        tree = parse_tree(settings.tree)
        sequence = bits if is_width_free and size > tree.alphabet_size == 2 else sequence
        return [Search(_extend_alphabet(sequence, tree.alphabet_size), settings, tree)]
    if settings.order is not None:
        return [Search(sequence, settings, contexts.make_fixed_order(size, settings.order))]
    searches = [Search(sequence, settings)]
    are_bits_allowed = is_width_free and size > _MAX_SMALL_ALPHABET_SIZE
    min_nats_as_bits = searches[0].min_nats_as_bits if are_bits_allowed else math.inf
    if min(searches[0].min_nats, min_nats_as_bits) >= nats_limit:
        return []
    if min_nats_as_bits < searches[0].nats:
        searches.append(Search(bits, settings))
    max_nats = min(search.nats for search in searches) * _MAX_LENGTH_RATIO + 2 * _FLUSH_MARGIN
    return [search for search in searches if search.nats <= max_nats]


def select_model(searches: list[Search], is_requested: bool = False) -> Choice:
    """Refine the search with the shortest length, and others only if their bounds are lower.

    `is_requested` says that the user selected this codec, so short input gets Monte Carlo too.
    """
    first, *others = sorted(searches, key=lambda search: search.nats)
    best = first.refine_options()
    choices = [best, *(search.refine_options() for search in others if search.min_nats < best.nats)]
    best = min(choices, key=lambda choice: choice.nats)
    model = best.header.model
    if is_requested or best.sequence.length >= _MIN_SAMPLED_LENGTH:
        return best
    if model.schedule == SCHEDULES["default"] and is_sampled(model.schedule, model.contexts):
        model = model._replace(schedule=SCHEDULES["formula"])
    return best._replace(header=best.header._replace(model=model))


def _extend_alphabet(sequence: SymbolSequence, size: int) -> SymbolSequence:
    """Extend the alphabet of `sequence` to `size` with values that do not occur."""
    missing_count = size - len(sequence.alphabet)
    if missing_count < 0 or (missing_count and sequence.as_bits):
        raise ValueError(
            f"the tree is for {size} symbols, but the data has {len(sequence.alphabet)}"
        )
    rotated_values = bytes(range(sequence.alphabet[-1], 256)) + bytes(range(sequence.alphabet[-1]))
    unused = rotated_values.translate(None, sequence.alphabet)[:missing_count]
    return sequence._replace(alphabet=bytes(sorted(sequence.alphabet + unused)))
