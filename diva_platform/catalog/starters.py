"""The files with which a participant begins: a script, its Dockerfile and its manifest."""

import json
import shlex
from pathlib import Path

import diva_docker

from diva_platform.manifests.model import PortType, TaskManifest

_SCRIPTS = Path(next(iter(diva_docker.__path__)), "starters")
# One script serves both, since a line has a baseline.
_SHARED = {"hisdoc-baselines": "hisdoc-lines"}


def kit(task: TaskManifest, base_image: str) -> dict[str, str]:
    """Each file's text, by its name."""
    script = _SCRIPTS / f"{_SHARED.get(task.name, task.name)}.py"
    return {
        "method.py": script.read_text(encoding="utf-8") if script.exists() else _plain_script(task),
        "Dockerfile": (
            f"FROM {base_image}\n"
            "# A run has no network, so install everything here, and put your models in this folder.\n"
            "# RUN python3 -m pip install --no-cache-dir numpy pillow\n"
            "WORKDIR /app\n"
            "COPY . .\n"
            f"# The platform appends: {' '.join(shlex.join(task.arguments).split())}\n"
            'ENTRYPOINT ["python3", "method.py"]\n'
        ),
        "method.yaml": (
            "# For 'diva add'. You need it only for parameters or a description: 'diva submit' takes an image's name.\n"
            "name: my-method\n"
            "image: my-team/my-method:1\n"
            f"task: {json.dumps(task.name)}\n"
            "description: What it does, in a sentence or two.\n"
            "publish: private\n"
        ),
    }


def _plain_script(task: TaskManifest) -> str:
    lines = ['"""Writes empty outputs. Put your own method here."""', "", "import sys", "from pathlib import Path", ""]
    lines += [f"# {line}" for line in task.description.splitlines()]
    for name, port in {**task.inputs, **task.outputs}.items():
        for position, word in enumerate(task.arguments, 1):
            head, equals, tail = word.rpartition("=")
            if port.is_path and tail in (port.file, f"{{{name}}}"):
                cut = f".removeprefix({head + equals!r})" if equals else ""
                lines.append(f"{name}_path = Path(sys.argv[{position}]{cut})  # like {port.file}")
    lines += ["", *(f'{name}_path.write_text("")' for name, port in task.outputs.items() if port.type is PortType.FILE)]
    return "\n".join(lines) + "\n"
