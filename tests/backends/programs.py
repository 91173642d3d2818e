"""What the tests of backends share. As a program, it stands for a worker that carries out one run."""

import os
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from diva_platform.backends.base import Program, Resources
from diva_platform.backends.choices import BACKENDS
from diva_platform.backends.docker.containers import SCRATCH_LABEL
from diva_platform.backends.docker.engine import connect
from diva_platform.backends.process import ProcessBackend
from diva_platform.settings import MEGABYTE, Settings
from tests.backends.kubernetes import rig as kubernetes
from tests.backends.slurm import rig as slurm
from tests.fixtures.backends import variables_for


def program(image, *command, cpus=1, memory_bytes=256 * MEGABYTE, **options):
    limits = {"timeout_seconds": 60, "output_bytes": 5 * MEGABYTE, "processes": 64}
    return Program(image, command, Resources(cpus, memory_bytes), **limits | options)


def code_of(outcome):
    return outcome.failure and outcome.failure.code


def settings_in(home, name="docker", **settings):
    (home / "scratch").mkdir(parents=True, exist_ok=True)
    given = Settings.from_environment(os.environ | variables_for(name, home))
    return replace(given, **{"home": home, "min_free_mb": 0} | settings)


def open_backend(name, home, **settings):
    return (BACKENDS | {"process": ProcessBackend})[name](settings_in(home, name, **settings))


def sandboxes(name, home):
    """The ids of a home's containers, pods or jobs. This asks past the backend, so each backend needs a line here."""
    return {
        "process": lambda _: [],
        "docker": _containers,
        "apptainer": lambda home: list(home.glob("node/*/*")),
        "slurm": slurm.sandboxes,
        "kubernetes": kubernetes.sandboxes,
    }[name](home)


def _containers(home):
    mine = {"label": f"{SCRATCH_LABEL}={home}/scratch/docker"}
    with closing(connect()) as client:
        containers, volumes = client.api.containers(all=True, filters=mine), client.api.volumes(filters=mine)
    return [one["Id"] for one in containers] + [one["Name"] for one in volumes["Volumes"] or ()]


def work(name, home, image, *command):
    with open_backend(name, Path(home)).workspace("run") as workspace:
        outcome = workspace.run(program(image, *command, workspace.output_path("out", folder=True)), lambda: False)
        print(outcome.failure, {name: path.read_text() for name, path in workspace.collect_folder("out").items()})


if __name__ == "__main__":
    work(*sys.argv[1:])
