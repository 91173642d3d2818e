"""Spreads work over the cores."""

import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")
_CHUNKS_PER_CORE = 32


def parallel_map(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Returns the results in order. `work`, the jobs and the results must be picklable."""
    workers = min(len(jobs), _usable_cores())
    if workers < 2:
        return [work(job) for job in jobs]
    import multiprocessing
    from concurrent import futures

    # A fork may hang on a lock that another thread holds, and spawning would run a caller's script again.
    pool: futures.Executor = (
        futures.ProcessPoolExecutor(workers, multiprocessing.get_context("fork"))
        if _has_one_thread()
        else futures.ThreadPoolExecutor(workers)
    )
    try:
        return list(pool.map(work, jobs, chunksize=math.ceil(len(jobs) / workers / _CHUNKS_PER_CORE)))
    finally:
        pool.shutdown(cancel_futures=True)


def _has_one_thread() -> bool:
    return len(list(Path("/proc/self/task").glob("*"))) == 1


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        # A container sees all of the host's cores, and has memory only for its share of them.
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text(encoding="utf-8").split()
        return min(cores, math.ceil(int(quota) / int(period)))
    except (OSError, ValueError):
        return cores
