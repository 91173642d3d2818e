"""Times whole processes, and prints figures beside their targets."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

DIVA = Path(sys.executable).with_name("diva")
_SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# A child's peak memory starts at its parent's size, so a small process stands between this one and the command.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    # Of the largest single process.
    megabytes: float


def process(*command: object, repeats: int = 5) -> Cost:
    """The medians over several runs of a command, which must succeed."""
    return by_turns(command, repeats=repeats)[0]


def by_turns(*commands: Sequence[object], repeats: int) -> list[Cost]:
    """The medians for commands that are compared. They take turns, since a machine's speed drifts."""
    rounds = [[_launch(command) for command in commands] for _ in range(repeats)]
    return [Cost(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]


def _launch(command: Sequence[object]) -> list[float]:
    done = subprocess.run([sys.executable, "-Sc", _LAUNCHER, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return [float(figure) for figure in done.stdout.split()]


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time of a call."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def show(
    what: str, value: float, unit: str = "", *, at_most: float | None = None, at_least: float | None = None
) -> None:
    verdict = ""
    if at_most is not None:
        verdict = f"at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    print(f"  {what:<70} {value:>9.4g} {unit:<7} {verdict}".rstrip(), flush=True)


def reference_data(relative: str) -> Path | None:
    if (path := _SHARED_DATA / relative).exists():
        return path
    print(f"  skipped: ../shared/data/{relative} is missing")
    return None
