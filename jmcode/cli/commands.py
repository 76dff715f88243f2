"""The commands that work on archives."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from jmcode.cli import parameters
from jmcode.cli.app import version_option
from jmcode.cli.request import Request

_DEFAULT_WINDOW_SIZE = 1 << 30


@click.command("compress")
@parameters.file_arguments
@parameters.action_options
@parameters.output_options
@parameters.search_options
@parameters.execution_options
@parameters.reference_option
@parameters.make_preset_options()
@parameters.make_window_options()
@parameters.model_options
@version_option
def compress_files(action: str | None, **arguments: Any) -> None:
    """Compress each FILE to FILE.jm.

    With no FILE, or with -, compress standard input to standard output.

    \b
    Examples:
      jmcode compress notes.txt server.log
      jmcode compress -9v --rm dump.sql
      pg_dump shop | jmcode compress --fast -o shop.sql.jm
      jmcode compress --order 2 --symbols bits flips.bin
    """
    _run_action(action or "compress", arguments)


@click.command("decompress")
@parameters.file_arguments
@click.option("-d", "--decompress", "--uncompress", is_flag=True, hidden=True, expose_value=False)
@parameters.output_options
@parameters.search_options
@parameters.execution_options
@parameters.reference_option
@parameters.make_preset_options(hidden=True)
@parameters.make_window_options(hidden=True)
@version_option
def decompress_files(**arguments: Any) -> None:
    """Decompress each FILE.jm to FILE.

    With no FILE, or with -, decompress standard input to standard output.

    \b
    Examples:
      jmcode decompress notes.txt.jm
      jmcode decompress -c server.log.jm | grep error
      jmcode decompress --memory-limit 500M -o data upload.bin
      jmcode decompress -rcf logs | grep error
    """
    _run_action("decompress", arguments)


@click.command("test")
@parameters.file_arguments
@parameters.search_options
@parameters.execution_options
@parameters.reference_option
def verify_archives(**arguments: Any) -> None:
    """Decode and check archives, writing nothing.

    \b
    Example:
      jmcode test -v backups/*.jm
    """
    _run_action("test", arguments)


@click.command("list")
@parameters.file_arguments
@parameters.search_options
@click.option("--json", "as_json", is_flag=True, help="Print the rows as JSON.")
@click.option("-f", "--force", is_flag=True, help="Allow an archive from a terminal.")
@click.option("-q", "--quiet", is_flag=True, help="Print one line a file, and no heading.")
@click.option("-v", "--verbose", is_flag=True, hidden=True, expose_value=False)
def list_archives(**arguments: Any) -> None:
    """Show sizes and each block's model, without decoding.

    The memory is what one thread needs to decode, as --memory-limit counts it.

    \b
    Example:
      jmcode list backups/*.jm
    """
    _run_action("list", arguments)


@click.command("recover")
@parameters.file_arguments
@parameters.destination_options
@parameters.search_options
@parameters.execution_options
@parameters.reference_option
def recover_archives(**arguments: Any) -> None:
    """Write what can be read from damaged or truncated archives.

    Lost ranges are listed on standard error, and make the exit status 1. The archive is not
    changed. Without -c or -o, FILE.jm is recovered to FILE.

    \b
    Examples:
      jmcode recover server.log.jm -o server.log
      head -c 1000000 server.log.jm | jmcode recover | tail
    """
    _run_action("recover", arguments)


def _run_action(action: str, arguments: dict[str, Any]) -> None:
    context = click.get_current_context()
    provided = {name: value for name, value in arguments.items() if value not in (None, ())}
    request = Request(**{name: provided.pop(name) for name in Request._fields if name in provided})
    _check_request(action, request, context)
    try:
        run_request = _prepare_action(action, request, provided)
    except ValueError as error:
        context.fail(str(error))
    found_all = True
    if request.recursive:
        from jmcode.cli.directories import expand_directories

        files, found_all = expand_directories(request.files, partial(_is_selected, action, request))
        request = request._replace(files=files)
    context.exit(0 if run_request(request) and found_all else 1)


def _prepare_action(
    action: str, request: Request, keywords: dict[str, Any]
) -> Callable[[Request], bool]:
    """Validate `keywords`, and return a function that processes files and reports success."""
    from jmcode.cli import batch, operations
    from jmcode.cli.inputs import read_reference
    from jmcode.stream import options

    if action == "list":
        from jmcode.cli import listing

        return listing.list_archives
    limits = {name: keywords.pop(f"memlimit_{name}", None) for name in ("compress", "decompress")}
    if limit := limits["compress" if action == "compress" else "decompress"]:
        keywords["memory_limit"] = limit
    if request.reference is not None:
        keywords["reference"] = read_reference(request.reference)
    if keywords.pop("uses_window", False):
        keywords.setdefault("window_size", _DEFAULT_WINDOW_SIZE)
    if action == "compress":
        config = options.parse_options(**keywords)
        return partial(batch.run_batch, operation=operations.CompressOperation(config))
    resource_keys = keywords.keys() & options.ResourceOptions.__optional_keys__
    resources = options.parse_resources(**{key: keywords[key] for key in resource_keys})
    if action == "recover":
        from jmcode.cli import recovery

        return partial(recovery.recover_files, resources=resources)
    operation = operations.DecompressOperation(
        resources, writes_output=action != "test", passes_through=_passes_through(action, request)
    )
    return partial(batch.run_batch, operation=operation)


def _passes_through(action: str, request: Request) -> bool:
    return action == "decompress" and request.stdout and request.force


def _is_selected(action: str, request: Request, path: str) -> bool:
    """Return whether `action` applies to a file that -r found."""
    from jmcode.cli.outputs import is_temporary_file

    if is_temporary_file(path):
        return False
    if request.find_suffix(path):
        return action != "compress"
    return action == "compress" or _passes_through(action, request)


def _check_request(action: str, request: Request, context: click.Context) -> None:
    if request.files[0] in context.meta.get("reserved names", ()):
        name = request.files[0]
        context.fail(f"put the command {name} before its options, or write ./{name} for a file")
    if action in ("test", "list") and (request.output or request.remove):
        context.fail(f"--{action} writes and removes nothing, so it takes neither -o nor --rm")
    if request.output == "":
        context.fail("-o needs a file name")
    if request.output and request.stdout:
        context.fail("-c and -o are mutually exclusive")
    if request.as_json and action != "list":
        context.fail("--json needs --list")
    if not request.suffix or "/" in request.suffix:
        context.fail(f"the suffix must be part of a file name, not {request.suffix!r}")
    if request.output and (request.recursive or len(request.files) > 1):
        context.fail("-o takes one input; use -c to concatenate several")
