"""The choices that a user makes when compressing."""

from typing import Literal, NamedTuple

Preset = Literal["fastest", "fast", "default", "best"]
Model = Literal["auto", "markov", "mix"]
Precision = Literal["default", "reference"]
Symbols = Literal["bytes", "bits"]


class MarkovSettings(NamedTuple):
    """Constraints on the Markov model. The encoder chooses whatever is None."""

    order: int | None = None
    tree: tuple[str, ...] | None = None
    alpha: float | None = None
    kappa: float | None = None
    precision: Precision = "default"
    symbols: Symbols | None = None


class Settings(NamedTuple):
    preset: Preset = "default"
    model: Model = "auto"
    markov: MarkovSettings = MarkovSettings()
