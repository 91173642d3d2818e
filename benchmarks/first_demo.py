"""A first `make demo`, with no .venv, no engine, no base image and nothing in pip's cache."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import show
from benchmarks.release import COMMIT
from tests.releases.unpacking import unpack
from tests.support import REPOSITORY

ONLY_WHEN_NAMED = True
ROUNDS = 2
# Each phase, and the words with which the next one begins.
_PHASES = {
    ".venv and the base image": "Starting a private Docker engine",
    "the engine, the bundled images and the server": "Serving at",
    "accounts, the dataset and the submissions": "$ diva batch",
    "the batch and the leaderboards": "Stopping the private Docker engine",
}
# In a mount namespace of its own, an empty folder hides what earlier runs have kept.
_DEMO = 'kept=/var/cache/diva-platform && mkdir -p $kept && mount --bind "$0" $kept && exec make demo'


def run() -> None:
    # Otherwise the first run would install these, and spare the others that time.
    if os.geteuid() or not all(map(shutil.which, ["dockerd", "debootstrap"])):
        print("  skipped: it needs root, and Debian's docker.io and debootstrap")
        return
    rounds = [(_first_run(partial(unpack, COMMIT)), _first_run(_copy_checkout)) for _ in range(ROUNDS)]
    before, now = map(_show_phases, (COMMIT, "now"), zip(*rounds, strict=True))
    show(f"against {COMMIT}", now / before, "times", at_most=0.666)


def _show_phases(name: str, runs: Sequence[list[float]]) -> float:
    """Returns the whole time."""
    show(name, total := statistics.median(times[-1] for times in runs), "s")
    for index, phase in enumerate(_PHASES):
        show(f"  {phase}", statistics.median(times[index + 1] - times[index] for times in runs), "s")
    return total


def _copy_checkout(tree: Path) -> None:
    listed = subprocess.check_output(["git", "ls-files", "-zco", "--exclude-standard"], cwd=REPOSITORY, text=True)
    for name in listed.split("\0"):
        if (REPOSITORY / name).is_file():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, tree / name)


def _first_run(copy: Callable[[Path], object]) -> list[float]:
    """The seconds that had passed at the start, after each phase, and at the end."""
    with TemporaryDirectory(prefix="diva-first-") as name:
        folder = Path(name)
        copy(tree := folder / "checkout")
        (kept := folder / "kept").mkdir()
        command = ["unshare", "--mount", "sh", "-c", _DEMO, kept]
        started = time.perf_counter()
        with subprocess.Popen(
            command, cwd=tree, env=_environment(folder), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as demo:
            said = [(time.perf_counter() - started, line) for line in demo.stdout]
        taken = time.perf_counter() - started
    ends = [next((seconds for seconds, line in said if words in line), None) for words in _PHASES.values()]
    if demo.returncode or None in ends:
        raise RuntimeError("The demo failed, or had no private engine:\n" + "".join(line for _, line in said[-20:]))
    return [0, *ends, taken]


def _environment(folder: Path) -> dict[str, str]:
    """Without what `make bench` has added: its arguments, its engine and its .venv."""
    added = ("ARGS", "MAKE", "MFLAGS", "DIVA_", "DOCKER_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(added)}
    path = [entry for entry in os.get_exec_path() if not Path(entry).is_relative_to(sys.prefix)]
    own = {"PIP_CACHE_DIR": str(folder / "pip"), "TMPDIR": str(folder), "DOCKER_HOST": f"unix://{folder}/absent.sock"}
    return kept | own | {"PATH": os.pathsep.join(path)}
