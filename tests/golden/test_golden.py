"""Every released archive still opens, on any CPU."""

import hashlib
import os
import subprocess
import sys

import check
import pytest
from conftest import TIMEOUT_SECONDS

from jmcode.codecs.markov.model import SCHEDULES
from jmcode.codecs.mix.format_tables import CONTEXTS, COUNTERS, ENGINES, resolve_context

# Fields that extended engines added follow these.
RELEASED_ENGINE_FIELDS = [(*row[:5], row.tuning[:12]) for row in ENGINES if not row.is_extended]
# The number of entries that each table had in 1.0.0, and their digest. Later entries may follow.
FORMAT_TABLES = {
    "engines": (RELEASED_ENGINE_FIELDS, 3, "e1caea71357db0a5"),
    "counters": (COUNTERS, 2, "a07e735b61ba79e6"),
    "contexts": (tuple(map(resolve_context, CONTEXTS)), 49, "cfac21240f8357de"),
    "schedules": (tuple(SCHEDULES.values()), 2, "7901ec6f68f83d72"),
}


def strip_field_names(entry):
    return [strip_field_names(field) for field in entry] if isinstance(entry, tuple) else entry


@pytest.mark.parametrize("name", check.DIGESTS)
def test_archive_opens(name):
    check.check_archive(name)


def test_every_archive_has_a_digest():
    paths = check.DIRECTORY.glob("*/*.jm")
    assert {str(path.relative_to(check.DIRECTORY)) for path in paths} == set(check.DIGESTS)


@pytest.mark.parametrize(("entries", "count", "digest"), FORMAT_TABLES.values(), ids=FORMAT_TABLES)
def test_format_tables_are_unchanged(entries, count, digest):
    values = repr(strip_field_names(tuple(entries[:count])))
    assert hashlib.sha256(values.encode()).hexdigest()[:16] == digest


def test_archives_open_on_a_generic_cpu_without_fma():
    variables = {
        "JMCODE_BOUNDSCHECK": "0",
        "JMCODE_CPU": "generic",
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-FMA4,-AVX2",
    }
    output = subprocess.check_output(
        [sys.executable, check.__file__],
        env=os.environ | variables,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert output == f"{len(check.DIGESTS)} archives open\n"
