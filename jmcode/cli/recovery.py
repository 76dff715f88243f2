"""The recover command."""

from contextlib import ExitStack, closing

from jmcode.cli import messages, outputs
from jmcode.cli.inputs import Input, get_display_name
from jmcode.cli.progress_bar import ProgressBar
from jmcode.cli.request import Request
from jmcode.recovery.decoding import RecoveredRange, recover_ranges
from jmcode.stream.options import Resources


def recover_files(request: Request, resources: Resources) -> bool:
    """Recover the files of `request`, and return whether nothing was lost."""
    outputs.prepare_outputs(request)
    succeeded = True
    for path in request.files:
        try:
            succeeded &= _recover_file(path, request, resources)
        except messages.EXPECTED_ERRORS as error:
            messages.report_error(get_display_name(path), error)
            succeeded = False
        messages.clear_status()
    return succeeded


def _recover_file(path: str, request: Request, resources: Resources) -> bool:
    named = request.get_named_output(path)
    with ExitStack() as stack:
        source = stack.enter_context(closing(Input(path, regular_only=not named)))
        if not request.force:
            source.reject_terminal()
        output_path = named or request.remove_suffix(path)
        output = outputs.Target.from_request(request, source, output_path).open()
        stack.callback(output.discard)
        if not request.no_sparse:
            output.enable_holes()
        report = _Report(source, request)
        for result in recover_ranges(source.read_some, resources, report.show_progress):
            output.write(result.data)
            report.add_range(result)
        if report.has_loss and not report.output_size:
            raise messages.FileError("nothing could be recovered")
        output.commit(source, sync=False)
    if report.has_loss or request.verbose:
        report.print_line(f"recovered {report.output_size:,} bytes")
    return not report.has_loss


class _Report:
    """Prints each lost range. Offsets start at 0, and a range includes its last byte."""

    def __init__(self, source: Input, request: Request) -> None:
        self.has_loss = False
        self.output_size = 0
        self._name = get_display_name(source.path)
        self._quiet = request.quiet
        self._archive_offset = 0
        self._original_offset: int | None = 0  # None after a loss of unknown size.
        total_size = source.status.st_size if source.is_regular else 0
        self._progress_bar = ProgressBar(self._name, total_size) if request.shows_progress else None

    def add_range(self, result: RecoveredRange) -> None:
        if result.was_repaired and not self._quiet:
            self.print_line(f"repaired the block at archive offset {result.start}")
        if result.loss_cause and result.data:
            self.print_line(
                f"output {_format_range(self.output_size, self.output_size + len(result.data))} "
                "have no checksum, and are right only if truncation is the block's only damage"
            )
        self.output_size += len(result.data)
        self._archive_offset = result.end
        if result.loss_cause:
            self.has_loss = True
            location = (
                f"archive {_format_range(result.start, result.end)}"
                if result.start < result.end
                else f"archive offset {result.start}"
            )
            self.print_line(f"lost {self._describe_loss(result)} ({location}): {result.loss_cause}")
        if result.size is None or self._original_offset is None:
            self._original_offset = None
        else:
            self._original_offset += result.size

    def show_progress(self) -> None:
        if self._progress_bar:
            self._progress_bar.update(self._archive_offset, self.output_size)

    def print_line(self, text: str) -> None:
        messages.print_message(f"{self._name}: {text}")

    def _describe_loss(self, result: RecoveredRange) -> str:
        if result.size is None:
            return f"an unknown number of bytes at output offset {self.output_size}"
        if (offset := self._original_offset) is None:
            return f"{result.size - len(result.data)} bytes at output offset {self.output_size}"
        return f"original {_format_range(offset + len(result.data), offset + result.size)}"


def _format_range(start: int, end: int) -> str:
    return f"bytes {start} to {end - 1}"
