"""Records a release by running its own code: `python -m tests.releases.record COMMIT`.

It needs a Docker engine and gcc, and takes some minutes.
It writes those files of the release's folder that do not exist yet, and never replaces one.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.releases import replies, snapshots
from tests.releases.unpacking import unpack

# These tests of the release get a reply from every operation between them.
_TESTS_WITH_REPLIES = [
    "tests/leaks",
    "tests/test_accounts.py",
    "tests/operations/test_watching.py",
    *(f"tests/catalog/test_{name}.py" for name in ("calls", "pipelines")),
    *(f"tests/competitions/test_{name}.py" for name in ("acts", "examples", "leaderboards", "proof", "teams", "ways")),
]


def _python(tree, *arguments, stdout=None, **variables):
    """Runs Python with the release's packages and test fixtures in place of today's."""
    env = os.environ | {"PYTHONPATH": str(tree)} | variables
    return subprocess.run([sys.executable, *arguments], cwd=tree, env=env, stdout=stdout, check=True).stdout


def _record_surface(tree, target):
    snapshots.write(target, json.loads(_python(tree, snapshots.FOLDER / "surface.py", stdout=subprocess.PIPE)))


def _record_replies(tree, target):
    shutil.copy(snapshots.FOLDER / "reply_log.py", tree)
    with (tree / "diva_platform" / "api" / "__init__.py").open("a") as package:
        package.write("import reply_log\n")
    log = tree / "replies.jsonl"
    _python(tree, "-m", "pytest", "-q", "--timeout", "900", *_TESTS_WITH_REPLIES, REPLY_LOG=str(log))
    with log.open() as lines:
        snapshots.write(target, replies.keys_of(map(json.loads, lines)))


def _record_queued_work(tree, target):
    _python(tree, snapshots.FOLDER / "queued_work.py", target)


_RECORDERS = {"surface.txt": _record_surface, "replies.txt": _record_replies, "queued-work.tar.xz": _record_queued_work}


def record(commit):
    folder = snapshots.FOLDER / commit
    for name, recorder in _RECORDERS.items():
        if not (folder / name).exists():
            with tempfile.TemporaryDirectory() as tree:
                unpack(commit, Path(tree))
                folder.mkdir(exist_ok=True)
                recorder(Path(tree), folder / name)


if __name__ == "__main__":
    record(*sys.argv[1:])
