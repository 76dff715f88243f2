import os
import signal
import threading
import time

import pytest

import jmcode
from jmcode.block import selection
from jmcode.block.interface import Stream
from jmcode.block.settings import Settings
from jmcode.kernels.common.interface import Progress
from jmcode.runtime import loader, progress
from jmcode.stream import system_limits
from jmcode.stream.pool import Pool, Task, defer_errors


def collect_results(pool, works, memory=0):
    tasks = (Task(work, size=1, compute_memory=lambda: memory, runs_inline=False) for work in works)
    return [task.get_result() for task in pool.map(defer_errors(tasks))]


@pytest.mark.parametrize(
    ("threads", "memory_limit", "concurrency"), [(1, 99, 1), (3, 99, 3), (3, 25, 2)]
)
def test_as_many_run_at_once_as_threads_and_memory_allow(threads, memory_limit, concurrency):
    barrier, running = threading.Barrier(concurrency, timeout=60), []

    def count_running():
        running.append(1)
        barrier.wait()
        time.sleep(0.005)
        seen = len(running)
        barrier.wait()
        running.pop()
        return seen

    assert set(collect_results(Pool(threads, memory_limit), [count_running] * 6, memory=10)) == {
        concurrency
    }


def test_a_slow_task_keeps_its_order_and_idles_no_thread():
    third_ran = threading.Event()
    works = [lambda: third_ran.wait(60), lambda: "second", third_ran.set]
    assert collect_results(Pool(2, None), works) == [True, "second", None]


def test_one_thread_reads_nothing_ahead():
    created = []
    tasks = (created.append(n) or Task(lambda n=n: n, size=1, runs_inline=False) for n in range(4))
    assert [(task.get_result(), len(created)) for task in Pool(1, None).map(tasks)] == [
        (n, n + 1) for n in range(4)
    ]


def test_a_read_error_is_raised_after_earlier_tasks():
    def generate_tasks():
        yield Task(lambda: time.sleep(0.02) or "first", runs_inline=False)
        raise OSError

    done = Pool(2, None).map(defer_errors(generate_tasks()))
    assert next(done).get_result() == "first"
    with pytest.raises(OSError):
        next(done).get_result()


def test_a_forked_child_does_not_wait_for_its_parents_thread(monkeypatch):
    pool, release = Pool(2, None), threading.Event()
    assert not list(pool.submit(Task(lambda: release.wait(60), runs_inline=False)))
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="fork"):
        patch.setattr(os, "getpid", lambda: 0)
        list(pool.drain())
    release.set()


def test_only_large_blocks_start_a_thread(monkeypatch):
    names = []
    monkeypatch.setattr(
        selection, "encode_block", lambda *_: names.append(threading.current_thread().name) or b"\0"
    )
    jmcode.compress(bytes(2048))
    jmcode.compress(bytes(2048 + 1))
    assert names == [threading.current_thread().name, "jmcode"]


def test_an_interrupt_in_the_library_cancels_the_kernel(monkeypatch):
    cancelled = threading.Event()

    def wait_for_cancellation(data, settings):
        time.sleep(0.05)
        signal.raise_signal(signal.SIGUSR1)
        while not progress.get_progress().cancelled:
            time.sleep(0.001)
        cancelled.set()

    monkeypatch.setattr(selection, "encode_block", wait_for_cancellation)
    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            jmcode.compress(bytes(2048 + 1))
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert cancelled.wait(60)


@pytest.mark.parametrize("model", ["markov", "mix"])
def test_kernels_stop_before_the_end_when_cancelled(make_prose, model):
    stream, settings = Stream(memoryview(make_prose(300_000))), Settings("fast", model)
    completed, cancelled = Progress(), Progress(cancelled=1)
    with progress.track_progress(completed):
        selection.encode_block(stream, settings)
    with progress.track_progress(cancelled), pytest.raises(loader.Cancelled):
        selection.encode_block(stream, settings)
    assert cancelled.fraction < 0.5 < completed.fraction


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/memory.max": "4194304"}),
        ("0::/a", {"cpu.max": "1 1", "a/memory.max": "max", "a/memory.high": "4194304"}),
        (
            "4:memory:/a/b\n2:cpu,cpuacct:/a\n0::/",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "cpu,cpuacct/a/cpu.cfs_quota_us": "50000",
                "cpu,cpuacct/a/cpu.cfs_period_us": "100000",
                "memory/a/memory.limit_in_bytes": "4194304",
                "memory/a/b/memory.limit_in_bytes": "9223372036854771712",
            },
        ),
    ],
)
def test_cgroup_limits_bound_the_defaults(monkeypatch, tmp_path, membership, files):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(system_limits, "_MEMBERSHIP_PATH", tmp_path / "membership")
    monkeypatch.setattr(system_limits, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process_id: range(8))
    assert system_limits.count_usable_cores.__wrapped__() == 1
    assert system_limits.get_usable_memory.__wrapped__() == 4 << 20
