"""The keywords that the library and the command share, and their validation."""

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypedDict, Unpack, get_args

from jmcode.block.history import MAX_WINDOW_SIZE
from jmcode.block.interface import MAX_BLOCK_SIZE
from jmcode.block.reference import Reference
from jmcode.block.registry import DEFLATE
from jmcode.block.settings import MarkovSettings, Model, Precision, Preset, Settings, Symbols
from jmcode.block.strategies import BLOCK_SIZES, find_candidates
from jmcode.stream.float_environment import call_in_default_environment

if TYPE_CHECKING:
    from typing_extensions import Buffer

MAX_THREADS = 1024
_MIN_WINDOW_SIZE = 1024
# A block and its priming data together have at most MAX_BLOCK_SIZE bytes.
_BLOCK_SIZE_WITH_REFERENCE = 16 << 20
# A memory limit halves the block size, and for each the inflated size, at most this often.
_MAX_BLOCK_HALVINGS = 6
_MAX_INFLATED_HALVINGS = 3
_LEVEL_RANGES: dict[Preset, range] = {
    "fastest": range(2),
    "fast": range(2, 4),
    "default": range(4, 7),
    "best": range(7, 10),
}
LEVELS = {level: preset for preset, levels in _LEVEL_RANGES.items() for level in levels}


class ResourceOptions(TypedDict, total=False):
    """Keywords for both directions."""

    threads: int
    memory_limit: int | None
    reference: "Reference | Buffer | None"


class Options(ResourceOptions, total=False):
    """Keywords for compressing."""

    preset: Preset | int | None
    model: Model
    order: int | None
    tree: Sequence[str] | None
    alpha: float | None
    kappa: float | None
    precision: Precision
    symbols: Symbols | None
    block_size: int | None
    window_size: int | None


class Resources(NamedTuple):
    threads: int
    memory_limit: int | None
    reference: Reference | None = None


class EncoderConfig(NamedTuple):
    """Validated compression options."""

    settings: Settings
    block_size: int
    resources: Resources
    window_size: int | None = None
    # A block ends early where its deflate streams have inflated to this. None is the block size.
    max_inflated_size: int | None = None

    def is_deflate_enabled(self) -> bool:
        stages = find_candidates(self.settings, self.block_size)
        return any(row.method is DEFLATE for stage in stages for row in stage)

    def compute_block_memory(self, size: int) -> int:
        """Return the maximum bytes that encoding a block of `size` bytes uses, with the block."""
        from jmcode.block.selection import compute_encoder_memory

        size = min(1 << size.bit_length(), self.block_size)
        memory = call_in_default_environment(compute_encoder_memory, size, self.settings)
        if self.resources.reference or self.window_size:
            from jmcode.block.history_memory import compute_history_memory

            memory = call_in_default_environment(
                compute_history_memory, size, self.settings, self.resources.reference
            )
        return size + memory

    def compute_retained_memory(self) -> int:
        """Return the bytes that all blocks share: the window, its index and the reference's."""
        if not (self.resources.reference or self.window_size):
            return 0
        from jmcode.block.history_memory import compute_retained_memory

        return compute_retained_memory(self.resources.reference, self.window_size)

    def check_block_memory(self, size: int, extra_bytes: int = 0) -> None:
        """Raise ValueError if a block of `size` bytes needs more than the memory limit."""
        if limit := self.resources.memory_limit:
            required_bytes = self.compute_block_memory(size) + self.compute_retained_memory()
            if (required_bytes := required_bytes + extra_bytes) > limit:
                message = format_memory_error("compressing", required_bytes)
                remedy = "window size or the block size" if self.window_size else "block size"
                raise ValueError(f"{message} or lower the {remedy}")


def parse_resources(
    threads: int = 0, memory_limit: int | None = None, reference: "Reference | Buffer | None" = None
) -> Resources:
    if memory_limit is not None:
        memory_limit = operator.index(memory_limit)
        if memory_limit < 1:
            raise ValueError(f"the memory limit must be positive or omitted, not {memory_limit}")
    if reference is not None and not isinstance(reference, Reference):
        reference = Reference(reference)
    return Resources(_check_integer("threads", threads, 0, MAX_THREADS), memory_limit, reference)


def parse_options(**options: Unpack[Options]) -> EncoderConfig:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    settings = call_in_default_environment(_parse_settings, options)
    resources = parse_resources(
        options.get("threads", 0), options.get("memory_limit"), options.get("reference")
    )
    block_size, window_size = options.get("block_size"), options.get("window_size")
    if block_size is None:
        block_size = (
            _BLOCK_SIZE_WITH_REFERENCE if resources.reference else BLOCK_SIZES[settings.preset]
        )
    if window_size is not None:
        window_size = _check_integer(
            "the window size", window_size, _MIN_WINDOW_SIZE, MAX_WINDOW_SIZE
        )
    block_size = _check_integer("the block size", block_size, 1, MAX_BLOCK_SIZE)
    config = EncoderConfig(settings, block_size, resources, window_size)
    return _fit_memory_limit(config, resources.memory_limit) if resources.memory_limit else config


def _fit_memory_limit(config: EncoderConfig, memory_limit: int) -> EncoderConfig:
    """Halve the inflated size, and then the block size, until any block fits in `memory_limit`.

    If none does, return the smallest sizes, at which a short input may still fit.
    """
    from jmcode.transforms.deflate.detection import compute_max_inflation_memory

    for size in _list_halvings(config.block_size, _MAX_BLOCK_HALVINGS):
        for inflated_size in _list_halvings(size, _MAX_INFLATED_HALVINGS):
            config = config._replace(block_size=size, max_inflated_size=inflated_size)
            memory = config.compute_block_memory(size) + config.compute_retained_memory()
            if memory <= memory_limit and config.is_deflate_enabled():
                memory += compute_max_inflation_memory(inflated_size)
            if memory <= memory_limit:
                return config
    return config


def _list_halvings(size: int, max_count: int) -> list[int]:
    return [size >> count for count in range(min(max_count + 1, size.bit_length()))]


def format_memory_error(operation: str, required_bytes: int) -> str:
    return f"{operation} needs {-(-required_bytes >> 20)} MiB of memory; raise the memory limit"


def _parse_settings(options: Options) -> Settings:
    preset = options.get("preset")
    if preset is None:
        preset = "default"
    elif not isinstance(preset, str):
        preset = LEVELS[_check_integer("a preset's number", preset, min(LEVELS), max(LEVELS))]
    model = options.get("model", "auto")
    _check_choice("preset", preset, Preset)
    _check_choice("model", model, Model)
    markov = _parse_markov_settings(options)
    if markov != MarkovSettings():
        if model == "mix":
            raise ValueError("order, tree, alpha, kappa, precision and symbols need model markov")
        model = options.get("model", "markov")
        from jmcode.codecs.markov.encoder import check_settings

        check_settings(markov)
    return Settings(preset, model, markov)


def _parse_markov_settings(options: Options) -> MarkovSettings:
    tree, symbols = options.get("tree"), options.get("symbols")
    precision = options.get("precision", "default")
    if isinstance(tree, str):
        raise ValueError('a tree is a list of contexts, such as ["1", "10", "00"]')
    _check_choice("precision", precision, Precision)
    if symbols is not None:
        _check_choice("symbols", symbols, Symbols)
    order = options.get("order")
    return MarkovSettings(
        order=None if order is None else operator.index(order),
        tree=None if tree is None else tuple(tree),
        alpha=options.get("alpha"),
        kappa=options.get("kappa"),
        precision=precision,
        symbols=symbols,
    )


def _check_choice(name: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise ValueError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}")


def _check_integer(name: str, value: int, low: int, high: int) -> int:
    if not low <= operator.index(value) <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {value}")
    return operator.index(value)
