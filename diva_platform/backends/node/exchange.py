"""The one file through which a worker and a run's init talk. It holds the task at first, and then the report."""

import json
from typing import IO, TypedDict

from diva_platform.errors import Failure

# What is kept of a log's end, before its progress bars are taken out.
MAX_RAW_LOG_BYTES = 3 * 2**20


class Task(TypedDict):
    command: list[str]
    workdir: str
    env: dict[str, str]
    user: tuple[int, int]
    timeout_seconds: float
    output_bytes: int
    file_bytes: int
    processes: int
    min_free_bytes: int
    # The source below the run's folder, the target, and whether it is read-only.
    mounts: list[tuple[str, str, bool]]
    volumes: list[str]
    is_trusted: bool
    # Otherwise its cgroup's figures are also those of other programs.
    has_own_cgroup: bool


class Report(TypedDict, total=False):
    exit_status: int
    seconds: float
    peak_memory_bytes: int
    is_out_of_memory: bool
    # A code and, where the worker has no words of its own for it, a message.
    failure: tuple[Failure, str]
    # Why the command could not be executed, in the system's words.
    exec_error: str
    # The platform's fault.
    fault: str
    is_log_cut: bool


def write(file: IO[bytes], document: Task | Report, log: bytes = b"") -> None:
    file.seek(0)
    file.write(json.dumps(document).encode() + b"\n" + log)
    file.truncate()
    file.flush()
