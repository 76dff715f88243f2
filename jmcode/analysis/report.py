"""Formats an analysis for a terminal."""

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence

from jmcode.analysis.results import Analysis, Candidate, Context

_LINE_WIDTH = 100
# Up to this many symbols each get a column. Of more, a context lists its most frequent.
_MAX_SYMBOL_COLUMNS = 6
_LISTED_SYMBOL_COUNT = 4
_MAX_LABEL_LENGTH = 24
_METHODS = {
    "exact": ("", ""),
    "monte-carlo": ("~", "approximate: Monte Carlo from the counts"),
    "sequential": ("~~", "approximate: the compressor's sequential pass"),
    "krichevsky-trofimov": ("~~~", "approximate: Krichevsky-Trofimov replaces Jeffreys"),
}
_TABLE_HEADINGS = (
    ("  model", "parameters", "stochastic complexity", "prior", "gap to winner", "posterior"),
    ("  model", "standard error", "initial symbols", "regret", "minimax bound", "Jeffreys weight"),
    ("  model", "maximum likelihood", "Krichevsky-Trofimov", "AIC", "BIC"),
)


def format_report(analysis: Analysis, escape: Callable[[str], str]) -> str:
    """Return the report. `escape` replaces control characters in the user's text."""
    labels, count = format_labels(analysis, escape), analysis.sequence_count
    sequences = f" in {count:,} sequences" if count > 1 else ""
    summary = f"{analysis.length:,} symbols{sequences}, read as {escape(analysis.read_as)}."
    alphabet = f"Alphabet of {len(labels)}: {' '.join(labels.values()) or 'empty'}"
    rows = [_format_candidate(candidate, analysis.winner) for candidate in analysis.candidates]
    sections = [
        _wrap_paragraphs([summary, alphabet, *map(escape, analysis.notes)]),
        *map(_format_table, zip(_TABLE_HEADINGS, *rows, strict=True)),
        _wrap_paragraphs(_explain_tables(analysis)),
        _wrap_paragraphs(_describe_winner(analysis)),
        _format_context_table(analysis, labels),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def format_labels(analysis: Analysis, escape: Callable[[str], str]) -> dict[str, str]:
    """Return the short, printable form of each label of the alphabet."""
    return {label: _shorten_label(escape(label)) for label in analysis.alphabet}


def format_context(context: Context, labels: dict[str, str]) -> str:
    are_characters = all(len(name) == 1 or name.startswith("\\x") for name in labels.values())
    return ("" if are_characters else " ").join(
        map(labels.__getitem__, context.symbols)
    ) or "(none)"


def _format_candidate(candidate: Candidate, winner: Candidate) -> list[list[str]]:
    """Return the candidate's row in each table."""
    name = f"{'*' if candidate is winner else ' '} {candidate.name} {_METHODS[candidate.method][0]}"
    bound = "-" if candidate.minimax_regret is None else f"{candidate.minimax_regret:,.2f}"
    if candidate.minimax_regret_error:
        bound += f" +-{max(candidate.minimax_regret_error, 0.001):.3f}"
    error = f"{max(candidate.standard_error, 0.001):,.3f}" if candidate.standard_error else "-"
    totals = candidate.stochastic_complexity, candidate.description, candidate.gap
    lengths = candidate.initial_length, candidate.regret
    criteria = (
        candidate.maximum_likelihood,
        candidate.krichevsky_trofimov,
        candidate.aic,
        candidate.bic,
    )
    format_nats = "{:,.2f}".format
    return [
        [
            name,
            f"{candidate.parameters:,}",
            *map(format_nats, totals),
            f"{candidate.posterior:.3f}",
        ],
        [name, error, *map(format_nats, lengths), bound, f"{candidate.jeffreys_weight:.3f}"],
        [name, *map(format_nats, criteria)],
    ]


def _explain_tables(analysis: Analysis) -> list[str]:
    candidates = analysis.candidates
    lines = [
        f"Lengths are in nats, with alpha {analysis.alpha}. The prior costs a bit for each node of "
        "the context tree. * marks the winner, which has the least complexity plus prior."
    ]
    for method, (mark, meaning) in _METHODS.items():
        if mark and any(candidate.method == method for candidate in candidates):
            lines.append(f"{mark} The stochastic complexity is {meaning}.")
    lines.append(
        "The minimax bound is Theorem 1's limit of the worst regret, with the standard error of "
        "its constant. It is left out for short input, and where that constant is unreliable."
    )
    for candidate in candidates:
        if candidate.jeffreys_bounds:
            lower, upper = candidate.jeffreys_bounds
            lines.append(
                f"Lemma 3 puts the pure Jeffreys code length of {candidate.name} between "
                f"{math.floor(lower * 1e4) / 1e4:,.4f} and {math.ceil(upper * 1e4) / 1e4:,.4f}."
            )
    if len(candidates) > 1 and not candidates[-1].is_tree:
        lines.append("Pruning found no tree but a fixed order.")
    return [*lines, analysis.initial_context]


def _describe_winner(analysis: Analysis) -> list[str]:
    winner, rate = analysis.winner, analysis.entropy_rate
    lines = [
        f"Winner: {winner.name}, with {winner.states:,} context{'s' * (winner.states > 1)}.",
        f"Entropy rate: ~{rate / math.log(2):.4f} bits a symbol ({rate:.4f} nats), "
        "at the maximum-likelihood estimate.",
    ]
    if analysis.contexts:
        lines.append(
            "Contexts end with the most recent symbol. Each next symbol has its count and "
            "transition probability. Stationary probabilities are fractions of the transitions."
        )
    if (unlisted_count := analysis.visited_contexts - len(analysis.contexts)) > 0:
        lines.append(f"{unlisted_count:,} rarer contexts occur too; --contexts lists more.")
    return lines


def _format_context_table(analysis: Analysis, labels: dict[str, str]) -> list[str]:
    if not analysis.contexts:
        return []
    names = list(labels.values())
    headings = [f"next {name}" for name in names]
    if len(names) > _MAX_SYMBOL_COLUMNS:
        headings = ["most frequent"] + [""] * (_LISTED_SYMBOL_COUNT - 1)
    rows = [["context", "count", "~stationary", *headings]]
    for context in analysis.contexts:
        summary = f"{sum(context.counts):,}", f"{context.stationary:.4f}"
        rows.append([format_context(context, labels), *summary, *_format_counts(context, names)])
    return _format_table(rows)


def _format_counts(context: Context, names: list[str]) -> list[str]:
    counts = context.counts
    cells = [
        f"{counts[symbol]:,} ({context.transitions[symbol]:.4f})" for symbol in range(len(names))
    ]
    if len(names) <= _MAX_SYMBOL_COLUMNS:
        return cells
    listed = sorted(range(len(names)), key=lambda symbol: -counts[symbol])[:_LISTED_SYMBOL_COUNT]
    return [f"{names[symbol]} {cells[symbol]}" if counts[symbol] else "" for symbol in listed]


def _format_table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for name, *cells in rows:
        padded = map(str.rjust, cells, widths[1:])
        lines.append("  ".join([name.ljust(widths[0]), *padded]).rstrip())
    return lines


def _wrap_paragraphs(paragraphs: Iterable[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(_LINE_WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return list(map(wrapper.fill, paragraphs))


def _shorten_label(label: str) -> str:
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{label[: _MAX_LABEL_LENGTH - 3]}..."
