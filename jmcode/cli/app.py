"""The command group: finds the subcommand, and maps every result to an exit status."""

import os
import sys
from importlib import import_module

import click

from jmcode import __version__
from jmcode.cli import messages

# Each command's module and function. They load on use, as analyze needs numpy.
_COMMANDS = {
    "compress": ("commands", "compress_files"),
    "decompress": ("commands", "decompress_files"),
    "test": ("commands", "verify_archives"),
    "list": ("commands", "list_archives"),
    "recover": ("commands", "recover_archives"),
    "analyze": ("analyze", "analyze_file"),
    "precompile": ("precompile", "precompile_kernels"),
}
_GROUP_OPTIONS = ("-h", "--help", "-V", "--version")

version_option = click.version_option(__version__, "-V", "--version", message="jmcode %(version)s")


def _find_similar_command(word: str) -> str | None:
    """Return the command that `word` misspells. Short names resemble too many file names."""
    from difflib import get_close_matches

    names = [name for name in _COMMANDS if len(name) > 4]
    return next(iter(get_close_matches(word, names, cutoff=0.85)), None)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, function = _COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f"jmcode.cli.{module}"), function)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            args = self._insert_default_command(ctx, args)
        return super().parse_args(ctx, args)

    def _insert_default_command(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Prepend `compress` to `args` if they name no command, as when tar or sort calls."""
        if not args:
            return ["--help"] if os.isatty(0) and os.isatty(1) else ["compress"]
        first = args[0]
        if first in _COMMANDS or first in _GROUP_OPTIONS:
            return args
        if (
            first.isalpha()
            and not os.path.lexists(first)
            and (name := _find_similar_command(first))
        ):
            ctx.fail(f"{first} is neither a command nor a file; did you mean {name}?")
        ctx.meta["reserved names"] = () if "--" in args else tuple(_COMMANDS)
        return ["compress", *args]


@click.group("jmcode", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@version_option
def dispatch_command() -> None:
    """Compress files with the modified Jeffreys mixture and context mixing.

    Without a command, jmcode means `jmcode compress`, and -d decompresses.

    \b
    Examples:
      jmcode compress notes.txt          write notes.txt.jm
      jmcode decompress notes.txt.jm     write notes.txt
      jmcode < data > data.jm            as a filter; jmcode -d undoes it
      tar -I jmcode -cf src.tar.jm src   a directory
      jmcode analyze genome.fa           which Markov model fits best
    """


def run_app() -> int:
    try:
        status = dispatch_command.main(prog_name="jmcode", standalone_mode=False)
        if sys.stdout:
            sys.stdout.flush()
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "jmcode"
        messages.print_message(f"{error.format_message().rstrip('.')} (see {command} --help)")
        return error.exit_code
    except click.ClickException as error:
        messages.print_message(error.format_message())
        return error.exit_code
    except messages.EXPECTED_ERRORS as error:
        messages.report_error(messages.STDOUT_NAME, error)
        return 1
    return status or 0
