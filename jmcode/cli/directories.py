"""Expansion of directory arguments, for -r."""

import os
from collections.abc import Callable, Iterable, Iterator

from jmcode.cli import messages
from jmcode.cli.request import STANDARD_STREAM


def expand_directories(
    paths: Iterable[str], is_selected: Callable[[str], bool]
) -> tuple[tuple[str, ...], bool]:
    """Replace each directory by the selected regular files below it, sorted by name.

    Also return whether every directory was readable. Links inside a directory are not followed.
    """
    files: list[str] = []
    errors: list[OSError] = []
    for path in paths:
        if path != STANDARD_STREAM and os.path.isdir(path):
            files += filter(is_selected, _find_regular_files(path, errors))
        else:
            files.append(path)
    for error in errors:
        messages.report_error(error.filename, error)
    return tuple(files), not errors


def _find_regular_files(root: str, errors: list[OSError]) -> Iterator[str]:
    stack = [(root, True)]
    while stack:
        path, is_directory = stack.pop()
        if not is_directory:
            yield path
            continue
        try:
            with os.scandir(path) as entries:
                children = [
                    (entry.path, entry.is_dir())
                    for entry in entries
                    if not entry.is_symlink() and (entry.is_dir() or entry.is_file())
                ]
        except OSError as error:
            errors.append(error)
        else:
            stack += sorted(children, reverse=True)
