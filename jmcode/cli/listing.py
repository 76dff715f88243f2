"""The list command, which parses headers without decoding."""

from contextlib import closing
from typing import NamedTuple

import click

from jmcode.cli import messages
from jmcode.cli.inputs import Input, get_display_name
from jmcode.cli.progress_bar import format_ratio
from jmcode.cli.request import Request
from jmcode.errors import JmcodeError
from jmcode.stream import container, decoding


class _BlockRow(NamedTuple):
    number: int
    offset: int
    compressed_size: int
    original_size: int
    memory: int
    model: str


class _FileRow(NamedTuple):
    """The totals of `blocks`, which are those whose headers could be read."""

    name: str
    compressed_size: int
    original_size: int
    memory: int
    error: BaseException | None
    blocks: list[_BlockRow]


def list_archives(request: Request) -> bool:
    """Print the files of `request`, and return whether all could be listed."""
    needs_heading, succeeded = not request.quiet, True
    records = []
    for path in request.files:
        row = _read_archive(path, request.force)
        if request.as_json:
            error = row.error and messages.describe_error(row.error)
            blocks = [block._asdict() for block in row.blocks]
            records.append(row._asdict() | {"error": error, "blocks": blocks})
        elif row.blocks:
            if needs_heading:
                click.echo(_format_columns("compressed", "original", "ratio", "memory", "name"))
            needs_heading = False
            _print_archive(row, request.quiet)
        if row.error:
            messages.report_error(row.name, row.error)
            succeeded = False
    if request.as_json:
        import json

        click.echo(json.dumps(records, indent=2))
    return succeeded


def _read_archive(path: str, force: bool) -> _FileRow:
    blocks: list[_BlockRow] = []
    compressed_size, failure = 0, None
    try:
        with closing(Input(path)) as source:
            if not force:
                source.reject_terminal()
            for header in decoding.read_headers(source.read):
                block, error = _read_block(source, header)
                blocks.append(block)
                compressed_size, failure = source.consumed, failure or error
            compressed_size = source.consumed
    except messages.EXPECTED_ERRORS as error:
        failure = failure or error.with_traceback(None)
    original_size = sum(block.original_size for block in blocks)
    memory = max((block.memory for block in blocks), default=0)
    return _FileRow(get_display_name(path), compressed_size, original_size, memory, failure, blocks)


def _read_block(source: Input, header: container.Header) -> tuple[_BlockRow, Exception | None]:
    """Consume a payload. The sizes in `header` are valid even if the payload is not."""
    row = _BlockRow(header.number, header.offset, header.payload_length, header.size, 0, "")
    try:
        frame = container.read_frame(source.read, header)
        memory = decoding.compute_decoding_memory(frame)
        return row._replace(memory=memory, model=decoding.describe_frame(frame)), None
    except JmcodeError as error:
        model = "truncated" if isinstance(error, EOFError) else "unreadable"
        return row._replace(model=model), error.with_traceback(None)


def _print_archive(row: _FileRow, quiet: bool) -> None:
    lines = [_format_row(row, f"{row.name} (incomplete)" if row.error else row.name)]
    if not quiet:
        lines += [
            _format_row(block, f"  block {block.number}: {block.model}") for block in row.blocks
        ]
    click.echo("\n".join(lines))


def _format_row(row: _FileRow | _BlockRow, label: str) -> str:
    return _format_columns(
        str(row.compressed_size),
        str(row.original_size),
        format_ratio(row.compressed_size, row.original_size),
        f"{-(-row.memory >> 20)}M",
        messages.escape_text(label),
    )


def _format_columns(compressed: str, original: str, ratio: str, memory: str, label: str) -> str:
    return f"{compressed:>12} {original:>13} {ratio:>6} {memory:>7}  {label}"
