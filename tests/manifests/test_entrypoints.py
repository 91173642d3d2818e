"""What a failure says of the image's ENTRYPOINT and CMD. The advice is followed, with real shells."""

import os
import shlex
import subprocess

import pytest

from diva_platform.manifests import commands, entrypoints
from tests.manifests.test_commands import resolve

FILES = {
    "entry.sh": 'export MODEL=here; exec "$@"',
    "env.sh": "export MODEL=here",
    "tini": 'shift; exec "$@"',
    "conda": 'shift 3; MODEL=here exec "$@"',
    "python": 'exec sh "$@"',
    "m.py": 'while [ "$1" = --model ]; do MODEL=$2; shift 2; done; echo "$MODEL $*"',
    "flags.py": '[ "$1 $3" = "--in --out" ] && echo "here $2 $4"',
    "wrapper.py": 'MODEL=here exec "$@"',
    "run.sh": 'MODEL=here exec python m.py "$@"',
}
CONDA = "conda run -n python3"


@pytest.fixture(scope="module")
def works(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    for name, script in FILES.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    def run(manifest):
        # The `env` gives a missing program an exit status.
        words = ["env", *commands.build(manifest, {"image": "/my page.jpg", "layout": "/o.png"})]
        done = subprocess.run(words, cwd=folder, env={"PATH": f"{folder}:{os.defpath}"}, capture_output=True)
        return done.stdout == b"here /my page.jpg /o.png\n"

    return run


def hint_for(command, entrypoint, cmd):
    image = shlex.split(entrypoint), shlex.split(cmd)
    return entrypoints.left_out(resolve(command, *image), *image)


@pytest.mark.parametrize(
    ("command", "entrypoint", "cmd", "part"),
    [
        (None, "entry.sh", "python m.py", "CMD"),
        (None, "entry.sh", "python m.py /data/a.jpeg /data/b.png", "CMD"),
        (None, "entry.sh", "/bin/sh -c 'python m.py'", "CMD"),
        (None, "entry.sh", """/bin/sh -c 'python m.py "$1" "$2"'""", "CMD"),
        (None, "tini -- entry.sh", "python m.py", "CMD"),
        (None, CONDA, "python m.py", "CMD"),
        (None, "/bin/sh -c entry.sh", "python m.py", "CMD"),
        (None, "bash -e -c", "'. ./env.sh && python m.py'", "CMD"),
        (None, "python m.py", "--model here", "CMD"),
        (None, "python flags.py", "--in a.jpg --out b.png", "CMD"),
        ("python m.py", "entry.sh", "python m.py", "ENTRYPOINT"),
        ("python m.py", "tini -- entry.sh", "bash", "ENTRYPOINT"),
        ("python m.py", CONDA, "", "ENTRYPOINT"),
        ("python m.py", f"{CONDA} python m.py", "", "ENTRYPOINT"),
        ("python m.py", f"{CONDA} python", "other.py", "ENTRYPOINT"),
        ("python m.py", f"{CONDA} bash -c 'python other.py'", "", "ENTRYPOINT"),
        ("python m.py", f"{CONDA} bash -c", "", "ENTRYPOINT"),
        ("python m.py", "python wrapper.py", "python m.py", "ENTRYPOINT"),
        ("python m.py", "/bin/sh -c entry.sh", "", "ENTRYPOINT"),
        ("python m.py", "/bin/sh -c '. ./env.sh && python m.py'", "", "ENTRYPOINT"),
        ("python m.py", """bash -c '. ./env.sh python3; exec "$@"' --""", "", "ENTRYPOINT"),
        ("python m.py", """bash -c '. ./env.sh && exec "$0" "$@"'""", "", "ENTRYPOINT"),
        ("sh m.py", "sh entry.sh", "", "ENTRYPOINT"),
        ("sh m.py", "entry.sh sh m.py", "", "ENTRYPOINT"),
        ("sh -c 'python m.py'", "entry.sh", "", "ENTRYPOINT"),
        ("python m.py", "", f"{CONDA} python m.py", "CMD"),
        ("python m.py", "", "/bin/sh -c '. ./env.sh; exec python m.py'", "CMD"),
        ("python m.py", "", "run.sh", "CMD"),
    ],
)
def test_a_failure_names_what_was_left_out_and_its_advice_works(works, command, entrypoint, cmd, part):
    image = shlex.split(entrypoint), shlex.split(cmd)
    assert not works(resolve(command, *image))
    hint = hint_for(command, entrypoint, cmd)
    assert f"replaced the image's {part}, " in hint
    [advised] = shlex.split(hint.rpartition("--command ")[2].removesuffix("."))
    assert works(resolve(advised, *image)), hint
    assert hint_for(advised, entrypoint, cmd) is None


@pytest.mark.parametrize("shell", ["/bin/sh -c", "bash -o pipefail -ec", f"{CONDA} /bin/bash -c", "tini -- sh -c"])
def test_the_shell_form_gets_the_files_under_any_shell(works, shell):
    start = [*shlex.split(shell), ". ./env.sh && python m.py"]
    assert works(resolve(None, start)) and works(resolve(None, (), start))


@pytest.mark.parametrize(
    ("command", "entrypoint", "cmd"),
    [
        ("conda run python other.py", "conda run", "python m.py"),
        (None, "/method", "--help"),
        (None, "/method", "example.jpg result.png"),
        (None, "", "python m.py"),
        (None, "/bin/sh -c 'python m.py'", ""),
        ("python3 m.py --fast", "python m.py", ""),
        ("python3 m.py --fast", "/bin/sh -c 'python m.py'", ""),
        ("m.py", "python3", ""),
        ("/method", "", "bash"),
    ],
)
def test_nothing_is_said_where_nothing_that_matters_was_left_out(command, entrypoint, cmd):
    assert hint_for(command, entrypoint, cmd) is None


def test_an_image_that_only_starts_a_shell_needs_its_program_named():
    assert hint_for(None, "tini --", "/bin/bash").endswith("--command 'tini -- YOUR-PROGRAM'.")
