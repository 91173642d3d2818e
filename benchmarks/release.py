"""The code of an earlier release, so that a benchmark can time it beside today's in the same run.

with unpacked_release() as release:
    if release:
        before, now = by_turns(release.command(DIVA, "--help"), [DIVA, "--help"], repeats=5)
"""

import compileall
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.releases.unpacking import unpack

COMMIT = "c84528c"


@dataclass(frozen=True)
class Release:
    folder: Path

    @property
    def environment(self) -> dict[str, str]:
        """The variables to add so that `diva`, `python` and their children run the release, with today's libraries."""
        # Without the safe path, `python -m` would import today's code from the working folder.
        return {"PYTHONPATH": str(self.folder), "PYTHONSAFEPATH": "1"}

    def command(self, *command: object) -> list[object]:
        """The same command, made to run the release."""
        return ["env", *(f"{name}={value}" for name, value in self.environment.items()), *command]


@contextmanager
def unpacked_release() -> Iterator[Release | None]:
    """Unpacks the release into a temporary folder. Without the git history, says so and yields None."""
    with tempfile.TemporaryDirectory(prefix="diva-release-") as scratch:
        try:
            unpack(COMMIT, folder := Path(scratch))
        except (FileNotFoundError, subprocess.CalledProcessError):
            print(f"  skipped: the comparison with {COMMIT} needs git and this repository's history")
            yield None
            return
        # Today's code has its bytecode stored, so the release must not be charged for compiling either.
        for package in ("diva_platform", "diva_evaluators"):
            compileall.compile_dir(folder / package, quiet=1)
        yield Release(folder)
