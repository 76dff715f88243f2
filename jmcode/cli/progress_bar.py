"""The progress bar, and the formatting of sizes and ratios."""

import os
import time
from contextlib import suppress

from jmcode.cli import messages

_INITIAL_DELAY_SECONDS = 1.0
_REDRAW_SECONDS = 0.2


def format_size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if count < 1000 or unit == "TiB":
            break
        count /= 1024
    return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"


def format_ratio(compressed: int, original: int) -> str:
    return f"{compressed / original:.3f}" if original else "-"


def _get_terminal_width() -> int:
    with suppress(OSError):  # The terminal may have hung up.
        return os.get_terminal_size(2).columns or 80
    return 80


class ProgressBar:
    """Shows the processed fraction of an input, after an initial delay.

    `total` is 0 if the size is not known.
    """

    def __init__(self, name: str, total: int) -> None:
        self._name = name
        self._total = total
        self._done = (0.0, 0.0)
        self._start = time.monotonic()
        self._next_draw = self._start + _INITIAL_DELAY_SECONDS

    def update(self, consumed: float, original: float) -> None:
        """Redraw with the fraction from `consumed` input and the rate from `original` bytes."""
        now = time.monotonic()
        # A second pass over a block starts again from zero.
        self._done = max(self._done, (consumed, original))
        if now >= self._next_draw:
            self._next_draw = now + _REDRAW_SECONDS
            messages.show_status(self._format_line(now - self._start))

    def _format_line(self, seconds: float) -> str:
        consumed, original = self._done
        summary = f"{format_size(original)}, {format_size(original / seconds)}/s"
        if self._total and consumed:
            fraction = min(consumed / self._total, 1)
            minutes, remaining = divmod(round(seconds / fraction - seconds), 60)
            summary = f"{fraction:.0%}, {summary}, {minutes}:{remaining:02} left"
        width = _get_terminal_width() - 1
        # A line that wraps cannot be erased, and a character may be two columns wide.
        name = messages.escape_text(self._name)
        capacity = max(width - len(summary) - 2, 0) // (1 if name.isascii() else 2)
        return f"{name[max(len(name) - capacity, 0) :]}: {summary}"[:width]
