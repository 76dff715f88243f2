"""The modified Jeffreys mixture as a model. It runs the compressor's own symbol loop."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Literal, Self, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jmcode.codecs.markov import integrals
from jmcode.codecs.markov.contexts import (
    MAX_ALPHABET_SIZE,
    ContextSet,
    is_internal_context,
    make_fixed_order,
)
from jmcode.codecs.markov.interrupts import call_interruptibly
from jmcode.codecs.markov.model import (
    MAX_SYMBOLS,
    PAPER_ALPHA,
    SCHEDULES,
    UNLIMITED,
    Model,
    check_priors,
    compute_minimax_kappa,
    get_schedule,
)
from jmcode.codecs.markov.predictor import Predictor, SymbolArray
from jmcode.codecs.markov.segments import Integers
from jmcode.codecs.markov.tree_syntax import parse_tree
from jmcode.kernels.markov.layout import Schedule

Method = Literal["auto", "formula", "monte-carlo", "krichevsky-trofimov"]
InitialContext = Sequence[int] | Literal["zeros", "unknown"]
_Result = TypeVar("_Result")

_CONSTANT_BUDGET = 1 << 25
_MAX_MONTE_CARLO_CELLS = 1 << 10
_CONVERSION_CHUNK_LENGTH = 1 << 20
# With the default schedule, fewer symbols take too little time to need a worker thread.
_MIN_INTERRUPTIBLE_LENGTH = 1 << 15


class JeffreysMixture:
    """Predicts the symbols 0 to `alphabet_size - 1`.

    `tree` replaces `order` with an FSMX tree such as `["1", "10", "00"]`, most recent symbol last.
    `kappa` is the prior weight of the Dirichlet(`alpha`) component: 0 gives the pure Jeffreys
    mixture, and None Theorem 1's kappa_n, where n is `horizon`, or the length of the first `fit`,
    or the length of the sequence given. `method` selects how the Jeffreys offsets are computed.
    `refresh` is the relative growth of the counts after which they are computed again, at any
    cost; 0 does so after every symbol. `initial_context` precedes every sequence.

    Only `fit`, `update`, `start_sequence` and `reset` change the mixture. The other methods are
    conditional on the symbols that it has observed, and continue the last sequence.
    """

    def __init__(
        self,
        alphabet_size: int,
        order: int = 1,
        alpha: float = PAPER_ALPHA,
        kappa: float | None = None,
        precision: str | Schedule = "default",
        *,
        tree: Sequence[str] | None = None,
        horizon: int | None = None,
        refresh: float | None = None,
        method: Method = "auto",
        initial_context: InitialContext = "zeros",
    ) -> None:
        check_priors(alpha, kappa)
        self._contexts = _make_context_set(alphabet_size, order, tree)
        self._alpha = float(alpha)
        self._kappa = 0.0 if kappa is None and method == "krichevsky-trofimov" else kappa
        self._horizon = None if horizon is None else _check_integer(horizon, "horizon", 1)
        self._schedule = _make_schedule(self._contexts, precision, method, refresh)
        self._initial_context = self._check_initial_context(initial_context)
        self._predictor: Predictor | None = None

    def fit(self, *sequences: ArrayLike) -> Self:
        """Observe `sequences`, each from the initial context, and return the mixture."""
        arrays = [symbols for symbols in map(self._check_symbols, sequences) if len(symbols)]
        if not arrays:
            return self
        ends = np.cumsum([len(symbols) for symbols in arrays])
        self._check_length(int(ends[-1]))
        return self._fit_joined(np.concatenate(arrays) if len(arrays) > 1 else arrays[0], ends)

    def update(self, symbol: int) -> None:
        """Observe one symbol. Past the horizon this still works, but is no longer minimax."""
        symbol = _check_integer(symbol, "symbol", 0, self._contexts.alphabet_size - 1)
        self._check_length(1)
        self._get_predictor().observe_symbol(symbol)

    def start_sequence(self) -> Self:
        """Return to the initial context, keep the observed counts, and return the mixture."""
        if self._predictor:
            self._predictor.start_sequence()
        return self

    def reset(self) -> None:
        """Forget the symbols passed to `fit` and `update`."""
        self._predictor = None

    def predict(self) -> NDArray[np.float64]:
        """Return the distribution of the next symbol."""
        return self._get_predictor().predict_symbol()

    def code_length(self, symbols: ArrayLike) -> float:
        """Return minus the natural logarithm of the probability of `symbols`."""
        checked = self._check_symbols(symbols)
        return self._run_fork(len(checked), lambda fork: fork.measure_symbols(checked))

    def probabilities(self, symbols: ArrayLike) -> NDArray[np.float64]:
        """Return an array whose row t is the distribution of symbol t, given those before it."""
        checked = self._check_symbols(symbols)
        rows = np.empty((len(checked), self._contexts.alphabet_size))
        self._run_fork(len(checked), lambda fork: fork.observe_symbols(checked, rows))
        return rows

    def sample(self, length: int, seed: Any = None) -> SymbolArray:
        """Draw `length` symbols. `seed` is an argument of `numpy.random.default_rng`."""
        length, generator = _check_integer(length, "length", 0), np.random.default_rng(seed)
        return self._run_fork(length, lambda fork: fork.sample_symbols(length, generator))

    def encode_symbols(self, symbols: ArrayLike) -> bytes:
        """Return the range code of `symbols`, which has no header, length or checksum."""
        checked = self._check_symbols(symbols)
        return self._run_fork(len(checked), lambda fork: fork.encode_symbols(checked))

    def decode_symbols(self, code: bytes, length: int) -> SymbolArray:
        """Return the `length` symbols that a mixture in the same state encoded as `code`."""
        length, view = _check_integer(length, "length", 0), memoryview(code).cast("B")
        return self._run_fork(length, lambda fork: fork.decode_symbols(view, length))

    def log_jeffreys_constant(self) -> float:
        """Return log C_J of Theorem 1, with a standard error below 0.05 and usually near 0.002."""
        contexts = self._contexts
        estimate = call_interruptibly(
            lambda: integrals.estimate_log_constant(contexts, _CONSTANT_BUDGET)
        )
        if estimate is None:
            raise ValueError(
                f"C_J has no reliable estimate for {contexts.state_count} states of "
                f"{contexts.alphabet_size} symbols; the limit is {integrals.MAX_STATES} "
                "states, and fewer for large alphabets"
            )
        return estimate.value

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def _fit_joined(self, symbols: SymbolArray, ends: Integers) -> Self:
        """Long input is fitted on a fork, so that an interrupt leaves the mixture unchanged."""

        def fit_predictor() -> Predictor:
            predictor = self._predictor or self._create_predictor(len(symbols), MAX_SYMBOLS)
            if self._is_slow(len(symbols)):
                predictor = predictor.fork(len(symbols) + len(ends))
            predictor.fit_sequences(symbols, ends)
            return predictor

        self._predictor = self._call_function(len(symbols), fit_predictor)
        return self

    def _run_fork(self, length: int, function: Callable[[Predictor], _Result]) -> _Result:
        self._check_length(length)
        if predictor := self._predictor:
            return self._call_function(length, lambda: function(predictor.fork(length)))
        return self._call_function(length, lambda: function(self._create_predictor(length, length)))

    def _call_function(self, length: int, function: Callable[[], _Result]) -> _Result:
        return call_interruptibly(function) if self._is_slow(length) else function()

    def _is_slow(self, length: int) -> bool:
        return length >= _MIN_INTERRUPTIBLE_LENGTH or self._schedule != SCHEDULES["default"]

    def _create_predictor(self, horizon: int, max_length: int) -> Predictor:
        kappa = self._kappa
        if kappa is None:
            kappa = compute_minimax_kappa(self._contexts, self._alpha, self._horizon or horizon)
            # The last bits come from libm, and must not differ between encoder and decoder.
            kappa = float(f"{kappa:.9g}")
        model = Model(self._contexts, self._alpha, float(kappa), self._schedule)
        return Predictor(model, self._initial_context, max_length)

    def _get_predictor(self) -> Predictor:
        if self._predictor is None:
            if self._kappa is None and self._horizon is None:
                raise ValueError(
                    "kappa_n needs the length in advance: give horizon=n or a kappa, or call fit"
                )
            self._predictor = self._create_predictor(0, MAX_SYMBOLS)
        return self._predictor

    def _check_length(self, length: int) -> None:
        total = length + (self._predictor.symbol_count if self._predictor else 0)
        if total > MAX_SYMBOLS:
            raise ValueError(f"a mixture takes at most {MAX_SYMBOLS:,} symbols, not {total:,}")

    def _check_symbols(self, symbols: ArrayLike, name: str = "symbols") -> SymbolArray:
        if isinstance(symbols, list | tuple) and len(symbols) > _CONVERSION_CHUNK_LENGTH:
            # numpy converts a list without checking for signals.
            starts = range(0, len(symbols), _CONVERSION_CHUNK_LENGTH)
            chunks = (symbols[start : start + _CONVERSION_CHUNK_LENGTH] for start in starts)
            return np.concatenate([self._check_symbols(chunk) for chunk in chunks])
        values = np.asarray(memoryview(symbols) if isinstance(symbols, bytes) else symbols)
        if values.ndim != 1 or (values.size and values.dtype.kind not in "biu"):
            raise ValueError(f"{name} must be a flat sequence of integers")
        for extreme in (values.min(), values.max()) if values.size else ():
            _check_integer(int(extreme), "symbol", 0, self._contexts.alphabet_size - 1)
        return np.ascontiguousarray(values, np.uint8)

    def _check_initial_context(self, context: InitialContext) -> tuple[int, ...]:
        """Return the symbols that precede a sequence: at most `depth`, and none if unknown."""
        depth = self._contexts.depth
        if isinstance(context, str):
            if context not in ("zeros", "unknown"):
                raise ValueError(
                    f"initial_context must be 'zeros', 'unknown' or symbols, not {context!r}"
                )
            return (0,) * depth if context == "zeros" else ()
        symbols = self._check_symbols(context, "initial_context")
        recent = tuple(symbols[max(len(symbols) - depth, 0) :].tolist())
        if is_internal_context(self._contexts, recent):
            raise ValueError(f"initial_context {list(recent)} is too short to determine a state")
        return recent


def log_jeffreys_constant(
    alphabet_size: int, order: int = 1, *, tree: Sequence[str] | None = None
) -> float:
    """Return log C_J of Theorem 1. Raise ValueError if the model has no reliable estimate."""
    return JeffreysMixture(alphabet_size, order, tree=tree).log_jeffreys_constant()


def build_fitted_mixture(
    contexts: ContextSet, alpha: float, symbols: SymbolArray, ends: Integers
) -> JeffreysMixture:
    """Return a mixture that has observed the sequences that end at `ends`, with unknown pasts."""
    mixture = JeffreysMixture(contexts.alphabet_size, 0, alpha, initial_context="unknown")
    mixture._contexts = contexts
    return mixture._fit_joined(symbols, ends).start_sequence() if len(symbols) else mixture


def _make_schedule(
    contexts: ContextSet, precision: str | Schedule, method: Method, refresh: float | None
) -> Schedule:
    schedule = precision if isinstance(precision, Schedule) else get_schedule(precision)
    if method not in get_args(Method):
        raise ValueError(f"method must be one of {get_args(Method)}, not {method!r}")
    if method == "formula":
        schedule = schedule._replace(draws=0)
    elif method == "krichevsky-trofimov":
        schedule = schedule._replace(max_corrected_cells=0)
    elif method == "monte-carlo":
        state_count, cell_count = contexts.state_count, contexts.cell_count
        if state_count > integrals.MAX_STATES or cell_count > _MAX_MONTE_CARLO_CELLS:
            raise ValueError(
                f"Monte Carlo takes at most {integrals.MAX_STATES} states and "
                f"{_MAX_MONTE_CARLO_CELLS} cells, not {state_count} and {cell_count}"
            )
        schedule = schedule._replace(
            max_sampled_states=state_count,
            max_sampled_cells=cell_count,
            formula_threshold=UNLIMITED,
            sampling_budget=UNLIMITED,
        )
    if refresh is None:
        return schedule
    if not 0 <= refresh < np.inf:
        raise ValueError(f"refresh must be 0 or more, not {refresh}")
    return schedule._replace(
        growth=float(refresh), refresh_interval_per_cell=0.0, sampling_budget=UNLIMITED
    )


def _make_context_set(alphabet_size: int, order: int, tree: Sequence[str] | None) -> ContextSet:
    size = _check_integer(alphabet_size, "alphabet_size", 1, MAX_ALPHABET_SIZE)
    if tree is None:
        return make_fixed_order(size, _check_integer(order, "order", 0))
    if order != 1:
        raise ValueError("give an order or a tree, not both")
    return parse_tree(tree, size)


def _check_integer(value: Any, name: str, low: int, high: int | None = None) -> int:
    if not isinstance(value, int | np.integer | np.bool_):
        raise ValueError(f"{name} must be an integer, not {value!r}")
    if value < low or (high is not None and value > high):
        allowed = f"at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be {allowed}, not {value}")
    return int(value)
