"""Runs what the manual says."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import REPOSITORY


def read(name):
    return (REPOSITORY / "docs" / name).read_text()


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def run_shell(scripts, env, folder):
    """What they print. They stop at the first command that fails."""
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "DOCKER_BUILDKIT": "0"}
    command = ["bash", "-euo", "pipefail", "-c", "\n".join(scripts)]
    done = subprocess.run(command, env=os.environ | env | path, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
