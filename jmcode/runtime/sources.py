"""Finds the jmcode source files that a module imports, without importing it."""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import cache

ROOT_DIRECTORY = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
# Parsing with `ast` would take longer than coding a small file.
_IMPORT = re.compile(
    rb"^ *(?:from (jmcode[\w.]*) import (\([^)]*\)|.*)|import (jmcode[\w.]*))", re.MULTILINE
)


def hash_sources(module_names: Iterable[str]) -> bytes:
    """Return a digest of the modules in `module_names` and of all that they import."""
    modules = sorted(find_imported_modules(module_names))
    return hashlib.sha256(b"".join(_scan_module(name)[0] for name in modules)).digest()


def find_imported_modules(module_names: Iterable[str]) -> set[str]:
    """Return `module_names` and the jmcode modules that they import, transitively."""
    found, pending = set(), list(module_names)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += _scan_module(name)[1]
    return found


@cache
def _scan_module(name: str) -> tuple[bytes, list[str]]:
    """Return the digest of a module's source, and the modules that it imports directly."""
    stem = _get_stem(name)
    with open(f"{stem}/__init__.py" if os.path.isdir(stem) else f"{stem}.py", "rb") as file:
        source = file.read()
    imports = []
    for parent, members, module in _IMPORT.findall(source):
        parent = (parent or module).decode()
        imports.append(parent)
        if os.path.isdir(_get_stem(parent)):
            children = (f"{parent}.{word}" for word in re.findall(r"\w+", members.decode()))
            imports += filter(_is_module, children)
    return hashlib.sha256(source).digest(), imports


def _is_module(name: str) -> bool:
    return os.path.isfile(f"{_get_stem(name)}.py") or os.path.isdir(_get_stem(name))


def _get_stem(name: str) -> str:
    return os.path.join(ROOT_DIRECTORY, *name.split("."))
