"""The CPU and memory limits of this process, including those of its cgroup (version 1 or 2)."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

_MEMBERSHIP_PATH = "/proc/self/cgroup"
_CGROUP_ROOT = "/sys/fs/cgroup"
_MEMORY_LIMIT_FILES = ("memory.max", "memory.high", "memory.limit_in_bytes")


@cache
def count_usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    counts = [len(affinity(0)) if affinity else os.cpu_count() or 1]
    for directory in _find_cgroup_directories("cpu"):
        match _read_integers(directory, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period] if quota > 0:
                counts.append(-(-quota // period))
    return min(counts)


@cache
def get_usable_memory() -> int:
    """Return the installed memory in bytes, or the lowest cgroup limit."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for directory in _find_cgroup_directories("memory"):
        limits += _read_integers(directory, *_MEMORY_LIMIT_FILES)
    return min(limits)


def get_memory_budget() -> int:
    """Return the default memory budget of all threads: a quarter of the limit, as in xz."""
    return get_usable_memory() // 4


def _find_cgroup_directories(controller: str) -> Iterator[str]:
    """Yield the directories of this process's group for `controller`, and of its ancestors."""
    with suppress(OSError), open(_MEMBERSHIP_PATH, errors="surrogateescape") as file:
        for line in file:
            _, controllers, group = line.rstrip("\n").split(":", 2)
            if not controllers or controller in controllers.split(","):  # Empty in version 2.
                parts = group.rstrip("/").split("/")
                for depth in range(len(parts)):
                    yield os.path.join(_CGROUP_ROOT, controllers, *parts[: depth + 1])


def _read_integers(directory: str, *names: str) -> list[int]:
    """Concatenate the integers in the files `names`. Skip a missing file, or one with "max"."""
    values = []
    for name in names:
        with suppress(OSError, ValueError), open(os.path.join(directory, name)) as file:
            values += [int(word) for word in file.read().split()]
    return values
