"""Holds a running program to its limits, and words the ways in which it can fail."""

import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import TypeVar

from diva_platform.backends.base import Outcome, Program
from diva_platform.errors import Failure, RunFailed

MAX_LOG_BYTES = 256 * 1024
MAX_LOG_LINES = 10_000
_SHARED_FILE_BYTES = 2**30
_CUT = b"[The log is cut: this is its end.]\n"
_CHECK_SECONDS = 0.25
_CANCEL_SECONDS = 1.0
# Hearing of a program's end usually takes less than this.
_NOTICE_SECONDS = 1.0
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "VIPS_CONCURRENCY",
    "PYTHON_CPU_COUNT",
)
_REMEDIES = {
    "No such file or directory": "It must lie in WORKDIR or on PATH. If it does, its #! line names an interpreter "
    "that the image lacks, or ends in a Windows line break (CRLF).",
    "Permission denied": "Make it executable for the image's USER, with 'chmod a+rx'.",
    "Exec format error": "A script needs a first line such as #!/bin/sh, and a binary must suit this processor.",
}

T = TypeVar("T")


def environment(program: Program, available_cpus: int) -> dict[str, str]:
    # More threads than CPUs only slow a program down.
    threads = dict.fromkeys(_THREAD_VARIABLES, str(min(max(1, round(program.resources.cpus)), available_cpus)))
    # A program that is killed would lose what it had printed into a buffer.
    return {**threads, "PYTHONUNBUFFERED": "1", **program.env}


def largest_file_bytes(program: Program) -> int:
    """The limit on one file also binds shared memory, where PyTorch's loaders keep whole batches."""
    return max(program.output_bytes, min(program.resources.memory_bytes, _SHARED_FILE_BYTES)) + 1


def in_background(function: Callable[[], T]) -> Future[T]:
    result: Future[T] = Future()

    def call() -> None:
        try:
            result.set_result(function())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return result


def watch(ended: Future[T], program: Program, check: Callable[[], object], cancelled: Callable[[], bool]) -> Outcome:
    """Returns when the program ends, or when the caller must stop it: on a timeout, a failed `check` or a cancel."""
    started = asked = time.monotonic()
    deadline, pause = started + program.timeout_seconds, _CHECK_SECONDS
    failure, was_cancelled = None, False
    while not (failure or was_cancelled or wait([ended], max(0, min(pause, deadline - time.monotonic()))).done):
        now = time.monotonic()
        failure = failure_of(check)
        # Measuring many files is slow, and must not take a CPU from the runs.
        pause = min(max(_CHECK_SECONDS, 4 * (time.monotonic() - now)), _CANCEL_SECONDS)
        if not failure and now >= deadline:
            failure = timed_out(program)
        if not failure and now - asked >= _CANCEL_SECONDS:
            asked, was_cancelled = now, cancelled()
    return Outcome(failure, was_cancelled, seconds=time.monotonic() - started)


def corrected(watched: Outcome, program: Program, seconds_run: float) -> Outcome:
    """If the worker or the backend stood still, only the time that the program really ran is charged to it."""
    if watched.seconds < seconds_run + _NOTICE_SECONDS:
        return watched
    was_in_time = watched.failure and watched.failure.code is Failure.TIMEOUT and seconds_run < program.timeout_seconds
    return replace(watched, seconds=seconds_run, failure=None if was_in_time else watched.failure)


def failure_of(check: Callable[[], object]) -> RunFailed | None:
    try:
        check()
    except RunFailed as failure:
        return failure
    return None


def end_of(log: bytes, *, is_cut: bool = False) -> bytes:
    if len(lines := log.rsplit(b"\n", MAX_LOG_LINES + 1)) > MAX_LOG_LINES + 1:
        lines, is_cut = lines[1:], True
    log = b"\n".join(map(_last_state, lines) if b"\r" in log else lines)
    return _CUT + log[len(_CUT) - MAX_LOG_BYTES :] if is_cut or len(log) > MAX_LOG_BYTES else log


def _last_state(line: bytes) -> bytes:
    """A progress bar redraws its line after a carriage return, and would push all else out of the log."""
    drawn = line.rstrip(b"\r")
    return line[drawn.rfind(b"\r") + 1 :]


def timed_out(program: Program) -> RunFailed:
    return RunFailed(Failure.TIMEOUT, f"The program was stopped at its limit of {program.timeout_seconds:g} s.")


def cannot_execute(program: Program, cause: str) -> RunFailed:
    message = f"{program.command[0]!r} could not be started: {cause}. {_REMEDIES.get(cause, '')}"
    return RunFailed(Failure.CANNOT_START, message.strip())


def wrote_too_much(program: Program) -> RunFailed:
    limit = f"{program.output_bytes / 2**20:g} MB"
    message = f"The program wrote more than its limit of {limit}. Temporary files count too."
    return RunFailed(Failure.OUTPUT_TOO_LARGE, message)


def out_of_memory(program: Program) -> RunFailed:
    limit = f"{program.resources.memory_bytes / 2**20:g} MB"
    return RunFailed(Failure.OUT_OF_MEMORY, f"The program needed more than its {limit} of memory.")


def exited(status: int) -> RunFailed | None:
    cause = f" ({signal.Signals(status - 128).name})" if 128 < status < 160 else ""
    message = f"The program exited with status {status}{cause}. Its log may say why."
    return RunFailed(Failure.EXIT_STATUS, message) if status else None
