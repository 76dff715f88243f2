"""The options that the commands share."""

import re
from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

from jmcode.block.settings import Model, Precision, Symbols
from jmcode.stream.system_limits import get_usable_memory

Function = TypeVar("Function", bound=Callable[..., Any])
Decorator = Callable[[Any], Any]


class Size(click.ParamType):
    """A count of bytes such as 4096, 64K, 1.5GiB or 300MB. As in xz, every unit is binary."""

    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        text = str(value).strip().lower()
        match = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) ?(?:([kmgt])i?)?b?", text)
        if not match or ("." in match[1] and not match[2]):
            self.fail(f"{value} is not a size such as 4096, 64K, 16M or 2G", param, ctx)
        return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


class MemoryLimit(Size):
    """A size, or as in xz a percentage of the usable memory. 0 and max mean no limit."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value).strip().lower()
        if not text.endswith("%"):
            return None if text == "max" else super().convert(value, param, ctx) or None
        if not re.fullmatch(r"(100|[1-9]\d?)%", text):
            self.fail(f"{value} is not a percentage from 1% to 100%", param, ctx)
        return get_usable_memory() * int(text[:-1]) // 100


def combine_decorators(*decorators: Decorator) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _split_tree(ctx: click.Context, param: click.Parameter, value: str | None) -> list[str] | None:
    return None if value is None else [context.strip() for context in value.split(",")]


# Readability is checked per file, so that one error does not stop the other files.
PATH = click.Path(readable=False, allow_dash=True)
file_arguments = click.argument("files", nargs=-1, type=PATH, metavar="[FILE]...")

action_options = combine_decorators(
    click.option("-z", "--compress", "action", flag_value="compress", hidden=True),
    click.option("-d", "--decompress", "action", flag_value="decompress", help="Decompress."),
    click.option("--uncompress", "action", flag_value="decompress", hidden=True),
    click.option("-t", "--test", "action", flag_value="test", help="As jmcode test."),
    click.option("-l", "--list", "action", flag_value="list", help="As jmcode list."),
    click.option("--json", "as_json", is_flag=True, hidden=True),
)

search_options = combine_decorators(
    click.option("-r", "--recursive", is_flag=True, help="Process the files in directories."),
    click.option("-S", "--suffix", metavar=".SUF", help="The suffix of archives, instead of .jm."),
)

destination_options = combine_decorators(
    click.option(
        "-c", "--stdout", "--to-stdout", "stdout", is_flag=True, help="Write to standard output."
    ),
    click.option("-o", "--output", type=PATH, metavar="FILE", help="Write to FILE."),
    click.option("--no-sparse", is_flag=True, help="Write zeros instead of holes."),
)

output_options = combine_decorators(
    destination_options,
    click.option(
        "--rm/--keep",
        " /-k",
        "remove",
        help="Remove each input once its output is on disk, or keep it (the default).",
    ),
)

execution_options = combine_decorators(
    click.option(
        "-f",
        "--force",
        is_flag=True,
        help="Replace files; allow archives on a terminal; with -dc, copy other input.",
    ),
    click.option(
        "-T", "--threads", default=0, metavar="N", help="Threads; 0, the default, is every core."
    ),
    click.option(
        "-M",
        "--memory-limit",
        "--memlimit",
        "--memory",
        "memory_limit",
        type=MemoryLimit(),
        help="Keep blocks and models within SIZE, such as 500M or 50%, or refuse.",
    ),
    click.option("--memlimit-compress", type=MemoryLimit(), hidden=True),
    click.option("--memlimit-decompress", type=MemoryLimit(), hidden=True),
    # The command has no warning status, and never adjusts settings to fit a memory limit.
    click.option("-Q", "--no-warn", "--no-adjust", is_flag=True, hidden=True, expose_value=False),
    click.option("-q", "--quiet", is_flag=True, help="Print only errors."),
    click.option("-v", "--verbose", is_flag=True, help="Print sizes and each block's model."),
)


reference_option = click.option(
    "--reference",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Code the input given FILE, which decompression then needs too.",
)


def make_window_options(hidden: bool = False) -> Callable[[Function], Function]:
    return combine_decorators(
        click.option(
            "--long",
            "uses_window",
            is_flag=True,
            hidden=hidden,
            help="Find matches across blocks, in a window of 1G.",
        ),
        click.option(
            "--window-size", type=Size(), hidden=hidden, help="The window's size; implies --long."
        ),
    )


def make_preset_options(hidden: bool = False) -> Callable[[Function], Function]:
    def make_flag(name: str, value: str | int, text: str | None = None) -> Decorator:
        return click.option(
            name, "preset", flag_value=value, type=click.UNPROCESSED, default=None,
            help=text, hidden=hidden or not text,
        )  # fmt: skip

    return combine_decorators(
        make_flag("--fastest", "fastest", "The fastest and largest; also -0 and -1."),
        make_flag("--fast", "fast", "Faster and larger; also -2 and -3."),
        make_flag("--best", "best", "Slower and smaller; also -7 to -9."),
        *(make_flag(f"-{level}", level) for level in range(10)),
        # Accepted for compatibility with xz and gzip.
        click.option("-e", "-n", "--extreme", is_flag=True, hidden=True, expose_value=False),
    )


model_options = combine_decorators(
    click.option(
        "--block-size",
        type=Size(),
        help="Bytes in a block, up to 64M. Smaller blocks suit more threads and compress less.",
    ),
    click.option(
        "--model",
        type=click.Choice(get_args(Model)),
        help="The default, auto, selects a codec for each block. "
        "The options below imply markov, and the encoder chooses those left out.",
    ),
    click.option("--order", type=int, metavar="K", help="Symbols of context."),
    click.option(
        "--tree",
        metavar="CONTEXTS",
        callback=_split_tree,
        help="A context tree such as 1,10,00, with the latest symbol last.",
    ),
    click.option("--alpha", type=float, help="The boundary prior's parameter, between 0 and 1/2."),
    click.option("--kappa", type=float, help="The boundary prior's weight; 0 is pure Jeffreys."),
    click.option(
        "--precision",
        type=click.Choice(get_args(Precision)),
        help="reference spends seconds on more draws and more frequent updates.",
    ),
    click.option(
        "--symbols",
        type=click.Choice(get_args(Symbols)),
        help="bits is for packed binary sequences.",
    ),
)
