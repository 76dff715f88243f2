"""The posterior blend of the two components, and its intervals for the range coder.

    p(x|s) = w (n[s,x] + prior[s,x]) / (n[s] + prior[s])
           + (1 - w) (n[s,x] + alpha) / (n[s] + A alpha)

`prior[s,x]` is 1/2 plus the Jeffreys offset, and w follows Bayes' rule (Section III-C).
"""

from typing import Any, NamedTuple

from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.range_coder import TOTAL
from jmcode.kernels.common.scalars import select_value
from jmcode.kernels.markov.layout import PROBABILITY_STEP_BITS, WEIGHT_STEP_BITS, Symbols
from jmcode.kernels.markov.tables import Cursor

# Probabilities add up to this, which leaves every symbol one more unit of TOTAL for itself.
SCALE = float(TOTAL - 257)
REPORT_INTERVAL = 1 << 14
_WEIGHT_STEP = float(1 << WEIGHT_STEP_BITS)
# A rescaled weight stays far too small to change any probability.
_NEGLIGIBLE_WEIGHT = 1 / float(1 << 150)
_UNBOUNDED_WEIGHT = 1e300
_PROBABILITY_STEP = float(1 << PROBABILITY_STEP_BITS)


class Rates(NamedTuple):
    """The mass of one count in each component, in units of 1 / SCALE."""

    jeffreys: float
    boundary: float
    alpha: float


@jit_inline
def compute_unscaled_rates(
    cursor: Cursor, total: int, prior_total: float, alphabet_size: int
) -> tuple[Rates, float]:
    """Return rates of arbitrary scale, and the mass that they give to a row with these totals."""
    jeffreys_total = total + prior_total
    boundary_total = total + alphabet_size * cursor.alpha
    rates = Rates(
        cursor.jeffreys_weight * boundary_total,
        cursor.boundary_weight * jeffreys_total,
        cursor.alpha,
    )
    return rates, (cursor.jeffreys_weight + cursor.boundary_weight) * (
        jeffreys_total * boundary_total
    )


@jit_inline
def compute_rates(cursor: Cursor, total: int, prior_total: float, alphabet_size: int) -> Rates:
    unscaled, row_mass = compute_unscaled_rates(cursor, total, prior_total, alphabet_size)
    unit = SCALE / row_mass
    return Rates(unscaled.jeffreys * unit, unscaled.boundary * unit, unscaled.alpha)


@jit_inline
def compute_mass(rates: Rates, count: Any, prior: Any, symbol_count: Any) -> Any:
    """Return SCALE times the probability of `symbol_count` symbols.

    `count` and `prior` are sums over those symbols. All three may be scalars or vectors.
    """
    return (count + prior) * rates.jeffreys + (count + symbol_count * rates.alpha) * rates.boundary


@jit_inline
def compute_boundary(
    rates: Rates, count: int, prior: float, symbol_count: int, alphabet_size: int
) -> int:
    """Return the end of the intervals of the first `symbol_count` symbols, given their sums."""
    inner = int(compute_mass(rates, float(count), prior, float(symbol_count))) + symbol_count
    return select_value(symbol_count < alphabet_size, inner, TOTAL)


@jit_inline
def update_posterior(
    cursor: Cursor, rates: Rates, count: int, prior: float, is_measuring: bool
) -> None:
    """Apply Bayes' rule for a symbol with the given count and prior."""
    cursor.jeffreys_weight = jeffreys = rates.jeffreys * (count + prior)
    cursor.boundary_weight = boundary = rates.boundary * (count + rates.alpha)
    if is_measuring:
        cursor.probability *= (jeffreys + boundary) / SCALE
        if cursor.probability < 1 / _PROBABILITY_STEP:
            cursor.probability *= _PROBABILITY_STEP
            cursor.probability_steps += 1
    smaller = jeffreys if jeffreys < boundary else boundary
    if smaller < cursor.min_weight or smaller > cursor.max_weight:
        _rescale_odds(cursor, smaller < cursor.min_weight)


@jit_function
def _rescale_odds(cursor: Cursor, is_underflow: bool) -> None:
    """Move a power of two between the smaller weight and `cursor.odds_steps`.

    The log odds can reach thousands of nats and return, so they need a separate exponent.
    """
    factor, steps = (_WEIGHT_STEP, 1) if is_underflow else (1 / _WEIGHT_STEP, -1)
    if cursor.jeffreys_weight < cursor.boundary_weight:
        cursor.jeffreys_weight *= factor
        cursor.odds_steps -= steps
    else:
        cursor.boundary_weight *= factor
        cursor.odds_steps += steps
    cursor.max_weight = _NEGLIGIBLE_WEIGHT if cursor.odds_steps else _UNBOUNDED_WEIGHT


@jit_inline
def read_symbol(symbols: Symbols, position: int) -> int:
    if symbols.as_bits:
        return symbols.data[position >> 3] >> (~position & 7) & 1
    return symbols.translation[symbols.data[position]]


@jit_inline
def write_symbol(symbols: Symbols, position: int, symbol: int) -> None:
    if symbols.as_bits:
        symbols.data[position >> 3] |= symbol << (~position & 7)
    else:
        symbols.data[position] = symbols.translation[symbol]
