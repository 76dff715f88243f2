"""The results of `analyze`. Code lengths are in nats."""

from collections.abc import Iterable
from dataclasses import InitVar, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from jmcode.analysis.states import BYTE_LABELS
from jmcode.codecs.markov.contexts import ContextSet
from jmcode.codecs.markov.mixture import JeffreysMixture, build_fitted_mixture
from jmcode.codecs.markov.predictor import SymbolArray
from jmcode.codecs.markov.segments import Integers

Method = Literal["exact", "monte-carlo", "sequential", "krichevsky-trofimov"]


@dataclass(frozen=True)
class Candidate:
    """A fixed order, or the learned tree."""

    name: str
    is_tree: bool
    order: int  # A tree's depth.
    states: int
    parameters: int
    # The code length of the symbols that precede the first complete context of their sequence.
    # The other code lengths include it, so that all candidates cover the same symbols.
    initial_length: float
    maximum_likelihood: float
    # The code length of the modified Jeffreys mixture.
    stochastic_complexity: float
    regret: float
    # Minus the logarithm of the prior probability: a bit for each node of the context tree.
    description: float
    # Stochastic complexity plus description, less the winner's.
    gap: float
    # Among the listed candidates.
    posterior: float
    jeffreys_weight: float
    # How the Jeffreys component was found. Unless it is exact, the stochastic complexity, regret,
    # gap, posterior and weight are approximate. Only Monte Carlo has a standard error.
    method: Method
    approximate: bool
    standard_error: float | None
    # Theorem 1's bound on the regret, where the input is long and C_J has a reliable estimate.
    minimax_regret: float | None
    minimax_regret_error: float | None
    # For two states, Lemma 3's bounds on the code length of the pure Jeffreys mixture.
    jeffreys_bounds: tuple[float, float] | None
    # The code length of the Krichevsky-Trofimov estimator.
    krichevsky_trofimov: float
    # Twice `maximum_likelihood`, plus 2 or log(length) for each parameter.
    aic: float
    bic: float


@dataclass(frozen=True)
class Context:
    symbols: tuple[str, ...]  # The most recent is last.
    counts: tuple[int, ...]  # Of each symbol of the alphabet after the context.
    transitions: tuple[float, ...]  # Maximum-likelihood estimates.
    stationary: float  # The context's fraction of the transitions, which approximates mu.


class TrainingData(NamedTuple):
    """The winner's contexts, and the fields of the analyzed `SymbolSequence`."""

    contexts: ContextSet
    data: SymbolArray
    alphabet: bytes
    as_bits: bool
    ends: Integers


@dataclass(frozen=True)
class Analysis:
    length: int
    sequence_count: int
    alphabet: tuple[str, ...]
    read_as: str
    initial_context: str
    alpha: float
    candidates: tuple[Candidate, ...]
    winner: Candidate
    # The winner's most frequent contexts, out of those that occur.
    contexts: tuple[Context, ...]
    visited_contexts: int
    entropy_rate: float  # In nats a symbol, at the winner's maximum-likelihood estimate.
    # Where each segment ends, and the winner's bits a symbol within it.
    profile: tuple[tuple[int, float], ...]
    notes: tuple[str, ...]
    training_data: InitVar[TrainingData | None] = None

    def __post_init__(self, training_data: TrainingData | None) -> None:
        # It is not a field, so that `dataclasses.asdict` returns only the report.
        object.__setattr__(self, "training_data", training_data)

    def build_mixture(self) -> JeffreysMixture:
        """Return the winner, fitted to the input and ready for a new sequence.

        Its symbols are indices into `alphabet`, and its `initial_context` is "unknown".
        """
        training_data = vars(self)["training_data"]
        if training_data is None or not self.length:
            raise ValueError("the analysis has no symbols to fit a mixture to")
        contexts, data, alphabet, as_bits, ends = training_data
        ranks = bytes.maketrans(alphabet, bytes(range(len(alphabet))))
        symbols = np.unpackbits(data) if as_bits else np.frombuffer(ranks, np.uint8)[data]
        return build_fitted_mixture(contexts, self.alpha, symbols, ends)

    def index_states(self, states: Iterable[Any]) -> SymbolArray:
        """Return the index in `alphabet` of each of `states`, such as the letters of a string.

        If the input was read as bytes, text and bytes are too.
        """
        indices = {label: index for index, label in enumerate(self.alphabet)}
        if self.read_as == "bytes" and isinstance(states, str):
            states = states.encode()
        if self.read_as != "states" and isinstance(states, bytes | bytearray):
            states = map(BYTE_LABELS.__getitem__, states)
        try:
            return np.fromiter((indices[str(state)] for state in states), np.uint8)
        except KeyError as error:
            raise ValueError(f"state {error} is not in the alphabet") from None
