"""The numeric encoder's effort for each preset. No archive depends on anything here."""

from typing import NamedTuple

from jmcode.block.settings import Preset


class Effort(NamedTuple):
    group_count: int
    training_interval: int
    solve_interval: int
    decay: int
    context_count: int
    # A dictionary may have at most this fraction of the elements, and this many entries.
    max_entry_fraction: float
    max_entry_count: int
    trial_fraction: float
    max_step_searches: int
    # Whether a sample decides if a dictionary is built.
    samples_dictionary: bool
    # Other codecs are tried too on an array below this size, or if they may save this fraction.
    min_conclusive_size: int
    min_saving: float  # A negative fraction allows for their being that much worse in a trial.
    max_byte_sample_size: int


_FAST = Effort(
    group_count=3,
    training_interval=24,
    solve_interval=32,
    decay=216,
    context_count=1,
    max_entry_fraction=1 / 16,
    max_entry_count=1 << 17,
    trial_fraction=1 / 192,
    max_step_searches=16,
    samples_dictionary=True,
    min_conclusive_size=0,
    min_saving=0.2,
    max_byte_sample_size=4 << 10,
)
_DEFAULT = Effort(
    group_count=6,
    training_interval=2,
    solve_interval=96,
    decay=224,
    context_count=4,
    max_entry_fraction=1 / 3,
    max_entry_count=1 << 20,
    trial_fraction=1 / 48,
    max_step_searches=64,
    samples_dictionary=False,
    min_conclusive_size=64 << 10,
    min_saving=0.01,
    max_byte_sample_size=32 << 10,
)
EFFORTS: dict[Preset, Effort] = {
    "fastest": _FAST._replace(
        group_count=2,
        training_interval=48,
        trial_fraction=1 / 256,
        max_step_searches=8,
        min_saving=0.3,
    ),
    "fast": _FAST,
    "default": _DEFAULT,
    "best": _DEFAULT._replace(
        group_count=8,
        training_interval=1,
        solve_interval=48,
        decay=248,
        context_count=7,
        min_conclusive_size=256 << 10,
        min_saving=-0.25,
    ),
}
