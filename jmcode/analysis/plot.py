"""Plots an analysis. It needs matplotlib, the `plot` extra."""

import io
import math
import warnings
from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from jmcode.analysis.report import format_context, format_labels
from jmcode.analysis.results import Analysis

_LIKELIHOOD_COLOR, _REGRET_COLOR, _WINNER_COLOR = "#8fb3d9", "#d9dee3", "#d9730d"
_MAX_TITLE_LENGTH = 90
_MAX_CONTEXT_LENGTH = 28
_MAX_PLOTTED_CONTEXTS = 32
_MAX_PLOTTED_SYMBOLS = 32
# With at most this many symbols, each cell also shows its probability as a number.
_MAX_ANNOTATED_SYMBOLS = 8
# The axis of code lengths ends at this multiple of the length of order 0.
_MAX_LENGTH_RATIO = 1.5


def draw_analysis(
    analysis: Analysis, title: str, image_format: str, escape: Callable[[str], str]
) -> bytes:
    """Return the image. `escape` replaces control characters in the user's labels."""
    figure = Figure(figsize=(13, 7.5), dpi=110, layout="constrained")
    axes = figure.subplot_mosaic("MT;PT", width_ratios=(3, 2))
    figure.suptitle(title[-_MAX_TITLE_LENGTH:], parse_math=False, fontweight="bold")
    _draw_models(axes["M"], analysis)
    _draw_profile(axes["P"], analysis)
    _draw_transitions(axes["T"], analysis, format_labels(analysis, escape))
    for panel in axes["M"], axes["P"]:
        panel.spines[["top", "right"]].set_visible(False)
        panel.legend(
            frameon=False, ncols=4, loc="upper center", bbox_to_anchor=(0.5, -0.18), fontsize=9
        )
    image = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Missing glyphs.
        figure.savefig(image, format=image_format)
    return image.getvalue()


def _draw_models(axes: Axes, analysis: Analysis) -> None:
    candidates = analysis.candidates
    totals = [candidate.stochastic_complexity + candidate.description for candidate in candidates]
    likelihoods = [candidate.maximum_likelihood for candidate in candidates]
    positions = range(len(candidates))
    order_count = sum(not candidate.is_tree for candidate in candidates)
    axes.vlines(positions, likelihoods, totals, color=_REGRET_COLOR, lw=6, label="regret and prior")
    series = (totals, "0.2", "code length"), (likelihoods, _LIKELIHOOD_COLOR, "maximum likelihood")
    for values, color, label in series:
        axes.plot(values[:order_count], "o-", color=color, label=label)
        axes.plot(positions[order_count:], values[order_count:], "o", color=color)
    best = candidates.index(analysis.winner)
    label = f"winner, {totals[best]:,.1f}"
    axes.plot(best, totals[best], "*", color=_WINNER_COLOR, markersize=17, label=label)
    if max(totals) > (top := _MAX_LENGTH_RATIO * totals[0]):
        axes.set_ylim(0.9 * min(likelihoods), top)
    names = ["tree" if candidate.is_tree else str(candidate.order) for candidate in candidates]
    axes.set_xticks(positions, names)
    axes.set(xlabel="order", ylabel="nats", title="Code length by model")
    axes.ticklabel_format(axis="y", useOffset=False, style="plain")


def _draw_profile(axes: Axes, analysis: Analysis) -> None:
    edges = [0, *(end for end, _ in analysis.profile)]
    rates = [bits * math.log(2) for _, bits in analysis.profile]
    axes.stairs(rates, edges, baseline=None, color=_WINNER_COLOR, label="sequential code")
    axes.axhline(analysis.entropy_rate, color="0.2", ls="--", label="entropy rate")
    title = f"Along the input, with {analysis.winner.name}"
    axes.set(xlabel="position in symbols", ylabel="nats per symbol", title=title)
    axes.set_xlim(0, max(analysis.length, 1))
    axes.xaxis.set_major_formatter(EngFormatter())


def _draw_transitions(axes: Axes, analysis: Analysis, labels: dict[str, str]) -> None:
    contexts = analysis.contexts[:_MAX_PLOTTED_CONTEXTS]
    if not contexts:
        axes.set_axis_off()
        return
    totals = [sum(column) for column in zip(*(context.counts for context in contexts), strict=True)]
    by_count = sorted(range(len(totals)), key=lambda symbol: -totals[symbol])
    symbols = sorted(by_count[:_MAX_PLOTTED_SYMBOLS])
    rows = [[context.transitions[symbol] for symbol in symbols] for context in contexts]
    image = axes.imshow(rows, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.figure.colorbar(image, ax=axes, label="transition probability")
    symbol_names = [labels[analysis.alphabet[symbol]] for symbol in symbols]
    rotation = 90 if sum(map(len, symbol_names)) > _MAX_PLOTTED_SYMBOLS else 0
    axes.set_xticks(range(len(symbols)), symbol_names, rotation=rotation, parse_math=False, size=9)
    context_names = [format_context(context, labels)[-_MAX_CONTEXT_LENGTH:] for context in contexts]
    axes.set_yticks(range(len(contexts)), context_names, parse_math=False, size=9)
    title = f"Transitions from {len(contexts)} of {analysis.visited_contexts:,} contexts"
    axes.set(xlabel="next symbol", ylabel="context", title=title)
    for y, row in enumerate(rows if len(symbols) <= _MAX_ANNOTATED_SYMBOLS else ()):
        for x, probability in enumerate(row):
            color = "white" if probability > 0.6 else "0.1"
            axes.text(x, y, f"{probability:.3f}", ha="center", va="center", color=color, size=8)
