"""The file-related command line options."""

import os
from typing import NamedTuple

from jmcode.cli.messages import FileError

STANDARD_STREAM = "-"
DEFAULT_SUFFIX = ".jm"


class Request(NamedTuple):
    files: tuple[str, ...] = (STANDARD_STREAM,)
    stdout: bool = False
    output: str | None = None
    force: bool = False
    remove: bool = False
    quiet: bool = False
    verbose: bool = False
    recursive: bool = False
    suffix: str = DEFAULT_SUFFIX
    no_sparse: bool = False
    as_json: bool = False
    reference: str | None = None

    @property
    def shows_progress(self) -> bool:
        return not self.quiet and os.isatty(2)

    def is_reference(self, status: os.stat_result) -> bool:
        """Return whether `status` is that of the reference, under any name."""
        return self.reference is not None and os.path.samestat(status, os.stat(self.reference))

    def get_named_output(self, path: str) -> str | None:
        """Return the output for the input `path`, unless it is derived from that path."""
        return self.output or (STANDARD_STREAM if self.stdout or path == STANDARD_STREAM else None)

    def find_suffix(self, path: str) -> str | None:
        """Return the archive suffix that `path` has. As in xz, the default always counts."""
        for suffix in (self.suffix, DEFAULT_SUFFIX):
            if path.endswith(suffix) and os.path.basename(path) != suffix:
                return suffix
        return None

    def add_suffix(self, path: str) -> str:
        if suffix := self.find_suffix(path):
            raise FileError(f"already ends in {suffix}; use -o or -c to compress it again")
        return path + self.suffix

    def remove_suffix(self, path: str) -> str:
        if not (suffix := self.find_suffix(path)):
            raise FileError(f"does not end in {self.suffix}; name the output with -o, or use -c")
        target = path.removesuffix(suffix)
        return os.path.join(os.curdir, target) if target == STANDARD_STREAM else target
