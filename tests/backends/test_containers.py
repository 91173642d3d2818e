"""What a program finds in its container, and what remains afterwards."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from docker.errors import APIError

from diva_platform.backends.docker.backend import SCRATCH_LABEL, DockerBackend
from tests.backends.programs import code_of, program, settings_in
from tests.fixtures.server import eventually
from tests.support import missing


@pytest.fixture
def blob(tmp_path):
    path = tmp_path / "blob"
    path.write_text("page")
    path.chmod(0o444)
    return path


def test_there_is_no_network_and_no_privilege(shell):
    script = "ls /sys/class/net; hostname -i; grep -E 'CapEff|NoNewPrivs' /proc/self/status; echo $OMP_NUM_THREADS"
    expected = ["lo", "127.0.0.1", "CapEff:", "0000000000000002", "NoNewPrivs:", "1", "1"]
    assert shell(script).log.decode().split() == expected


def test_a_program_sees_only_its_inputs_and_cannot_alter_them(shell, workspace, blob):
    name = "a \"b\": c, 'd'.jpg"
    file, folder = workspace.add_file("my-image", name, blob), workspace.add_folder("pages", {"x/y": blob})
    assert (file, folder) == (f"/diva/input/my-image/{name}", "/diva/input/pages")
    outcome = shell(
        """for f in "$1" "$2/x/y"; do (echo x > "$f"; chmod 777 "$f"; mv "$f" /tmp/m; rm -f "$f") 2>/dev/null; done
        find /diva -type f | sort; cat "$1" "$2/x/y" > "$1.copy" && cp "$1.copy" $0""",
        file,
        folder,
    )
    assert outcome.log.decode().splitlines() == [file, f"{folder}/x/y"]
    assert workspace.collect_file("out.txt").read_text() == "pagepage"
    assert (blob.read_text(), blob.stat().st_mode & 0o777) == ("page", 0o444)


def test_a_large_folder_does_not_count_as_written(shell, workspace, blob):
    folder = workspace.add_folder("pages", {f"{n % 10}/{n}": blob for n in range(10_000)})
    outcome = shell("find $1 -type f | wc -l", folder, output_bytes=1000)
    assert (outcome.failure, outcome.log) == (None, b"10000\n")


def test_an_executable_folder_is_a_copy_to_work_in(workspace, tiny_images, tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/bin/sh\necho notes > notes && cat notes && echo '#' >> run.sh")
    before = script.read_text()
    folder = workspace.add_folder("program", {"run.sh": script}, executable=True)
    outcome = workspace.run(program(tiny_images.make(user="app"), "run.sh", workdir=folder), lambda: False)
    assert (outcome.failure, outcome.log, script.read_text()) == (None, b"notes\n", before)


WORK = '#!/bin/sh\nset -e; touch $HOME/a /tmp/b "$1.c"; cp "$1" "$2"; echo $(id -u) $PWD $HOME'


@pytest.mark.parametrize(
    ("image", "command", "said"),
    [
        ({"files": {"run": WORK}, "user": "app"}, "/run", "1000 / /diva/home"),
        ({"files": {"run": WORK}, "user": "4321:4321"}, "/run", "4321 / /diva/home"),
        ({"files": {"run": WORK, "tmp/": ("", 0o755)}, "user": "app"}, "/run", "1000 / /diva/home"),
        ({"files": {"root/run": WORK}}, "/root/run", "0 / /root"),
        ({"files": {"work/run": WORK}, "workdir": "/work"}, "./run", "0 /work /root"),
        ({"files": {"work/true": WORK}, "workdir": "/work"}, "true", "0 /work /root"),
        ({"files": {"bin/run": WORK, "run/": ""}}, "run", "0 / /root"),
        ({"files": {"tmp/run": WORK}, "workdir": "/tmp"}, "run", "0 /tmp /root"),
        ({"files": {"data/run": WORK}, "volumes": ["/data", "/diva/output"]}, "/data/run", "0 / /root"),
        ({"files": {"run": WORK}, "entrypoint": ["false"], "cmd": ["extra"]}, "/run", "0 / /root"),
    ],
)
def test_ordinary_images_simply_work(workspace, tiny_images, blob, image, command, said):
    words = workspace.add_file("image", "p.jpg", blob), workspace.output_path("out.txt")
    outcome = workspace.run(program(tiny_images.make(**image), command, *words), lambda: False)
    assert (outcome.failure, outcome.log.decode().strip()) == (None, said)
    assert workspace.collect_file("out.txt").read_text() == "page"


def test_an_image_needs_no_shell(workspace, tiny_images, blob):
    image = tiny_images.make(shell=False, files={"cp": tiny_images.busybox})
    words = workspace.add_file("image", "p.jpg", blob), workspace.output_path("out.txt")
    assert workspace.run(program(image, "cp", *words), lambda: False).failure is None
    assert workspace.collect_file("out.txt").read_text() == "page"


def test_a_volume_counts_as_written_and_goes_with_its_run(runner, engine, tiny_images):
    image = tiny_images.make("head -c 6000000 /dev/zero > /data/file", volumes=["/data"])
    with runner.workspace("run") as workspace:
        assert code_of(workspace.run(program(image, "/app/run.sh"), lambda: False)) == "output-too-large"
        mounts = engine.api.inspect_container(workspace.container)["Mounts"]
    [volume] = [mount["Name"] for mount in mounts if mount["Type"] == "volume"]
    assert not engine.api.volumes(filters={"name": volume})["Volumes"]


def test_python_can_use_processes_shared_memory_and_localhost(workspace, bundled_image):
    script = """
import multiprocessing as m, multiprocessing.shared_memory as s, socket
block = s.SharedMemory(create=True, size=80_000_000); block.buf[:] = bytes(block.size); block.unlink()
server = socket.create_server(("localhost", 0)); socket.create_connection(server.getsockname())
with m.get_context("fork").Pool(2) as pool: print(pool.map(abs, [-1, -2]))
"""
    outcome = workspace.run(program(bundled_image.id, "python3", "-c", script), lambda: False)
    assert (outcome.failure, outcome.log) == (None, b"[1, 2]\n")


SERVER = """
import os, sys, encodings.idna, pathlib
from diva_platform.backends.docker.backend import DockerBackend
from tests.backends.programs import program, settings_in
scratch, image, script, *group = sys.argv[1:]
if group:
    os.setgroups([int(group[0])]); os.setgid(65534); os.setuid(65534)
with DockerBackend(settings_in(pathlib.Path(scratch))).workspace("run") as workspace:
    command = ["sh", "-c", script, workspace.output_path("out", folder=True)]
    print(workspace.run(program(image, *command), lambda: False).failure)
    print({name: path.read_text() for name, path in workspace.collect_folder("out").items()})
"""


def test_a_server_that_is_not_root_reads_and_removes_what_root_wrote(engine, busybox):
    socket = getattr(engine.api.get_adapter(engine.api.base_url), "socket_path", None) or missing("A local engine")
    group = [str(Path(socket).stat().st_gid)] if os.geteuid() == 0 else []
    script = "umask 077; cd $0; mkdir -p a/b; printf x > a/b/c; chmod 0 a/b/c a/b; chmod 1777 a"
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o777)
        said = subprocess.check_output([sys.executable, "-c", SERVER, scratch, busybox, script, *group], text=True)
        assert said.splitlines() == ["None", "{'a/b/c': 'x'}"]
        assert not list(Path(scratch).glob("scratch/*/*"))


def test_a_sweep_removes_only_its_own_dead_attempts(runner, engine, busybox, tmp_path):
    scratch = tmp_path / "scratch" / "docker"

    def containers():
        return engine.api.containers(filters={"label": f"{SCRATCH_LABEL}={scratch}", "status": "running"})

    with subprocess.Popen([sys.executable, "-c", SERVER, tmp_path, busybox, "sleep 100"]) as crashing:
        try:
            eventually(containers)
        finally:
            crashing.kill()
    DockerBackend(settings_in(tmp_path / "another"), engine).sweep()
    assert containers()
    with runner.workspace("run") as second_attempt:
        second_attempt.run(program(busybox, "touch", second_attempt.output_path("out.txt")), lambda: False)
        runner.sweep()
        assert not containers() and len(list(scratch.iterdir())) == 1
        assert second_attempt.collect_file("out.txt").exists()


def test_a_container_that_cannot_be_removed_does_not_stop_a_sweep(runner, engine, busybox, tmp_path, monkeypatch):
    scratch, remove = tmp_path / "scratch" / "docker", engine.api.remove_container
    for attempt in (scratch / "one.1", scratch / "two.2"):
        attempt.mkdir(parents=True)
        engine.api.create_container(busybox, "true", labels=runner.labels(attempt))

    def containers():
        return [one["Id"] for one in engine.api.containers(all=True, filters={"label": f"{SCRATCH_LABEL}={scratch}"})]

    def remove_unless_busy(container, **options):
        if container == busy:
            raise APIError("500", explanation="device or resource busy")
        remove(container, **options)

    busy = containers()[0]
    with monkeypatch.context() as patch:
        patch.setattr(engine.api, "remove_container", remove_unless_busy)
        runner.sweep()
    assert containers() == [busy] and not list(scratch.iterdir())
    runner.sweep()
    assert not containers()
