"""What only the Docker backend has to get right."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from docker.errors import APIError

from diva_platform.backends.docker.backend import DockerBackend
from diva_platform.backends.docker.containers import Container, create_volume
from diva_platform.errors import Failure, PlatformFault
from tests.backends.programs import program, sandboxes, settings_in
from tests.fixtures.server import eventually
from tests.support import REPOSITORY, missing

WITHOUT_ROOT = """
import os, sys, encodings.idna
from tests.backends.programs import work
if os.geteuid() == 0:
    os.setgroups([int(sys.argv[1])]); os.setgid(65534); os.setuid(65534)
work("docker", *sys.argv[2:])
"""


def test_a_volume_goes_with_its_run(backend, engine, make_image):
    with backend.workspace("run") as workspace:
        workspace.run(program(make_image(volumes=["/data"]), "true"), lambda: False)
        mounts = engine.api.inspect_container(workspace.container.id)["Mounts"]
    [volume] = [mount["Name"] for mount in mounts if mount["Type"] == "volume"]
    assert not engine.api.volumes(filters={"name": volume})["Volumes"]


def test_a_server_that_is_not_root_reads_and_removes_what_root_wrote(engine, busybox):
    socket = getattr(engine.api.get_adapter(engine.api.base_url), "socket_path", None) or missing("A local engine")
    script = "umask 077; cd $0; mkdir -p a/b; printf x > a/b/c; chmod 0 a/b/c a/b; chmod 1777 a"
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o777)
        command = [
            sys.executable,
            "-c",
            WITHOUT_ROOT,
            str(Path(socket).stat().st_gid),
            home,
            busybox,
            "sh",
            "-c",
            script,
        ]
        assert subprocess.check_output(command, text=True, cwd=REPOSITORY) == "None {'a/b/c': 'x'}\n"
        assert not list(Path(home).glob("scratch/*/*"))


def test_a_container_that_cannot_be_removed_does_not_stop_a_sweep(backend, busybox, tmp_path, monkeypatch):
    scratch, remove = tmp_path / "scratch" / "docker", Container.remove
    for attempt in (scratch / "one.1", scratch / "two.2"):
        attempt.mkdir(parents=True)
        Container.create(backend.engine, attempt, {"Image": busybox, "Cmd": ["true"]})
        create_volume(backend.engine, attempt, attempt)
    busy = sandboxes("docker", tmp_path)[0]

    def remove_unless_busy(container):
        if container.id == busy:
            raise APIError("500", explanation="device or resource busy")
        remove(container)

    with monkeypatch.context() as patch:
        patch.setattr(Container, "remove", remove_unless_busy)
        backend.sweep()
    assert sandboxes("docker", tmp_path) == [busy] and not list(scratch.iterdir())
    backend.sweep()
    assert not sandboxes("docker", tmp_path)


def test_a_container_stopped_from_outside_is_the_platforms_fault(shell, workspace, engine):
    with pytest.raises(PlatformFault):
        shell("trap 'exit 0' TERM; sleep 100 & wait", cancelled=lambda: engine.api.stop(workspace.container.id))


def test_an_engine_restart_is_the_platforms_fault_and_leaves_nothing(start_engine, stored_busybox, tmp_path):
    private = start_engine()
    backend = DockerBackend(settings_in(tmp_path), private.client)
    busybox = backend.prepare(*stored_busybox)

    def run(*command):
        with backend.workspace("run") as workspace:
            return workspace.run(program(busybox, *command), lambda: False)

    with ThreadPoolExecutor() as pool:
        interrupted = pool.submit(run, "sleep", "100")
        eventually(private.client.api.containers)
        private.stop()
        assert isinstance(interrupted.exception(), PlatformFault)
    with pytest.raises(PlatformFault, match="reach the engine"):
        backend.check()
    private.start()
    assert run("true").failure is None
    backend.sweep()
    assert not private.client.api.containers(all=True) and not list(tmp_path.glob("scratch/*/*"))


@pytest.mark.parametrize(("seconds", "failure"), [(2, None), (100, Failure.TIMEOUT)])
def test_a_frozen_engine_is_not_charged_to_the_program(start_engine, stored_busybox, tmp_path, seconds, failure):
    private = start_engine()
    backend = DockerBackend(settings_in(tmp_path), private.client)
    sleep = program(backend.prepare(*stored_busybox), "sleep", str(seconds), timeout_seconds=5)
    process = int((private.folder / "pid").read_text())
    thaw = threading.Timer(6, os.kill, [process, signal.SIGCONT])

    def freeze():
        if not thaw.ident:
            os.kill(process, signal.SIGSTOP)
            thaw.start()
        return False

    with backend.workspace("run") as workspace:
        outcome = workspace.run(sleep, freeze)
    assert thaw.ident
    assert (outcome.failure and outcome.failure.code, outcome.seconds < 5) == (failure, not failure)
