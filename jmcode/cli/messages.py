"""One-line messages on standard error, with control characters escaped."""

import os
import sys
from contextlib import suppress

from jmcode.errors import JmcodeError

STDIN_NAME = "(stdin)"
STDOUT_NAME = "(stdout)"
_ERASE_LINE = "\r\x1b[K"
_status_shown = False


class FileError(Exception):
    """A file cannot be processed as requested. `name` is given if it is not the input."""

    def __init__(self, cause: str, name: str | None = None) -> None:
        super().__init__(cause)
        self.filename = name


# Errors that do not indicate a bug. RuntimeError means that a kernel failed to compile.
EXPECTED_ERRORS = (FileError, JmcodeError, OSError, ValueError, MemoryError, RuntimeError)


def escape_text(text: str) -> str:
    """Escape the control characters and undecodable file name bytes in `text`."""
    return "".join(map(_escape_character, text))


def _escape_character(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) & 0xFF:02x}"
    return character if character.isprintable() else ascii(character)[1:-1]


def print_message(message: str) -> None:
    """Print `jmcode: message`."""
    clear_status()
    _write_stderr(f"jmcode: {escape_text(message)}\n")


def describe_error(error: BaseException) -> str:
    """Return the cause of one of EXPECTED_ERRORS in one line."""
    if isinstance(error, MemoryError):
        return "out of memory; try fewer threads (-T1)"
    cause = getattr(error, "strerror", None) or str(error)
    if isinstance(error, RuntimeError):
        first, *traceback = cause.strip().split("\n")
        return " ".join([first, *traceback[-1:]])
    is_damage = cause.startswith(("damaged archive", "truncated archive"))
    return f"{cause}; try jmcode recover" if is_damage else cause


def report_error(name: str, error: BaseException) -> None:
    """Print `jmcode: file: cause` for one of EXPECTED_ERRORS."""
    print_message(f"{getattr(error, 'filename', None) or name}: {describe_error(error)}")


def show_status(line: str) -> None:
    """Show a line on the terminal until the next status or message replaces it."""
    global _status_shown
    _status_shown = True
    _write_stderr(_ERASE_LINE + line)


def clear_status() -> None:
    global _status_shown
    if _status_shown:
        _status_shown = False
        _write_stderr(_ERASE_LINE)


def install_compile_notice() -> None:
    """Print one notice when kernels are compiled, if standard error is a terminal."""
    if not os.isatty(2):
        return
    from jmcode.runtime import progress

    was_printed = False

    def print_notice(kernel: str) -> None:
        nonlocal was_printed
        if not was_printed:
            was_printed = True
            print_message("compiling kernels on first use; see jmcode precompile --help")

    progress.compile_listeners.append(print_notice)


def _write_stderr(text: str) -> None:
    """Write `text` unbuffered, so that a signal handler may call this. Ignore errors."""
    with suppress(OSError):
        os.write(2, text.encode(sys.getfilesystemencoding(), "backslashreplace"))
