"""The code of an earlier release, so that a benchmark can time it beside today's in the same run.

with unpacked_release() as release:
    if release:
        before, now = by_turns(release.command(DIVA, "--help"), [DIVA, "--help"], repeats=5)
"""

import compileall
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

COMMIT = "c84528c"

_REPOSITORY = Path(__file__).resolve().parents[1]
# The packages whose folders have other names or places, as the release's setup.py lists them.
_PACKAGE_FOLDERS = {
    "diva_evaluators": "evaluators/diva_evaluators",
    "diva_manifests": "method_manifests",
    "diva_docker": "docker",
}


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
    if not (archive := _archive()):
        print(f"  skipped: the comparison with {COMMIT} needs git and this repository's history")
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="diva-release-") as scratch:
        folder = Path(scratch)
        subprocess.run(["tar", "-xC", folder], input=archive, check=True)
        for package, source in _PACKAGE_FOLDERS.items():
            (folder / package).symlink_to(source)
        # Today's code has its bytecode stored, so the release must not be charged for compiling either.
        for package in ("diva_platform", "diva_evaluators"):
            compileall.compile_dir(folder / package, quiet=1)
        yield Release(folder)


def _archive() -> bytes | None:
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", "-C", _REPOSITORY, "archive", COMMIT], capture_output=True)
    return None if done.returncode else done.stdout
