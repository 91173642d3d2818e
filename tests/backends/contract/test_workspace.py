"""What a program finds in its sandbox."""

import pytest

from tests.backends.programs import code_of, program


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


def test_an_executable_folder_is_a_copy_to_work_in(workspace, make_image, tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/bin/sh\necho notes > notes && cat notes && echo '#' >> run.sh")
    before = script.read_text()
    folder = workspace.add_folder("program", {"run.sh": script}, executable=True)
    outcome = workspace.run(program(make_image(user="app"), "run.sh", workdir=folder), lambda: False)
    assert (outcome.failure, outcome.log, script.read_text()) == (None, b"notes\n", before)


WORK = '#!/bin/sh\nset -e; touch $HOME/a /tmp/b "$1.c"; cp "$1" "$2"; echo $(id -u) $PWD $HOME'


@pytest.mark.parametrize(
    ("image", "command", "said"),
    [
        ({"files": {"go": WORK}, "user": "app"}, "/go", "1000 / /diva/home"),
        ({"files": {"go": WORK}, "user": "4321:4321"}, "/go", "4321 / /diva/home"),
        ({"files": {"go": WORK, "tmp/": ("", 0o755)}, "user": "app"}, "/go", "1000 / /diva/home"),
        ({"files": {"go": WORK}, "user": "app", "workdir": "/work/new"}, "/go", "1000 /work/new /diva/home"),
        ({"files": {"root/run": WORK}}, "/root/run", "0 / /root"),
        ({"files": {"work/run": WORK}, "workdir": "/work"}, "./run", "0 /work /root"),
        ({"files": {"work/true": WORK}, "workdir": "/work"}, "true", "0 /work /root"),
        ({"files": {"bin/run": WORK, "run/": ""}}, "run", "0 / /root"),
        ({"files": {"tmp/run": WORK}, "workdir": "/tmp"}, "run", "0 /tmp /root"),
        ({"files": {"data/run": WORK}, "volumes": ["/data", "/diva/output"]}, "/data/run", "0 / /root"),
        ({"files": {"go": WORK}, "entrypoint": ["false"], "cmd": ["extra"]}, "/go", "0 / /root"),
    ],
)
def test_ordinary_images_simply_work(workspace, make_image, blob, image, command, said):
    words = workspace.add_file("image", "p.jpg", blob), workspace.output_path("out.txt")
    outcome = workspace.run(program(make_image(**image), command, *words), lambda: False)
    assert (outcome.failure, outcome.log.decode().strip()) == (None, said)
    assert workspace.collect_file("out.txt").read_text() == "page"


def test_a_volume_that_the_image_lacks_is_open_to_its_user(shell, make_image):
    image = make_image(user="app", volumes=["/data", "/var/cache/models"])
    assert shell("touch /data/a /var/cache/models/b", image=image).failure is None


def test_an_image_needs_no_shell(workspace, make_image, tiny_images, blob):
    image = make_image(shell=False, files={"cp": tiny_images.busybox})
    words = workspace.add_file("image", "p.jpg", blob), workspace.output_path("out.txt")
    assert workspace.run(program(image, "cp", *words), lambda: False).failure is None
    assert workspace.collect_file("out.txt").read_text() == "page"


def test_python_can_use_processes_shared_memory_and_localhost(workspace, backend):
    script = """
import multiprocessing as m, multiprocessing.shared_memory as s, socket
block = s.SharedMemory(create=True, size=80_000_000); block.buf[:] = bytes(block.size); block.unlink()
server = socket.create_server(("localhost", 0)); socket.create_connection(server.getsockname())
with m.get_context("fork").Pool(2) as pool: print(pool.map(abs, [-1, -2]))
"""
    image = backend.build_bundled("methods", print)
    outcome = workspace.run(program(image.id, "python3", "-c", script), lambda: False)
    assert (outcome.failure, outcome.log) == (None, b"[1, 2]\n")


def test_a_volume_counts_as_written(workspace, make_image):
    image = make_image("head -c 6000000 /dev/zero > /data/file", volumes=["/data"])
    assert code_of(workspace.run(program(image, "/app/run.sh"), lambda: False)) == "output-too-large"


def test_what_the_image_has_in_a_volume_does_not(workspace, make_image):
    image = make_image("wc -c < /data/model", files={"data/model": bytes(6_000_000)}, volumes=["/data"])
    outcome = workspace.run(program(image, "/app/run.sh"), lambda: False)
    assert (outcome.failure, outcome.log) == (None, b"6000000\n")


def test_a_path_is_never_read_as_options_of_its_mount(workspace, make_image, blob, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "truth").touch()
    volume = f"/v,type=bind,source={tmp_path}/outside"
    file = workspace.add_file("image", "a,b.jpg", blob)
    command = "sh", "-c", 'cat "$0"; touch "$1/new"; ls "$1"; test ! -e /v', file, volume
    outcome = workspace.run(program(make_image(volumes=[volume]), *command), lambda: False)
    assert (outcome.failure, outcome.log) == (None, b"pagenew\n")


def test_nothing_survives_from_one_run_to_the_next(backend, busybox):
    script = "for f in /kept /tmp/kept /dev/shm/kept /diva/output/kept; do test ! -e $f && touch $f || exit 1; done"
    for _ in range(2):
        with backend.workspace("run") as workspace:
            assert workspace.run(program(busybox, "sh", "-c", script), lambda: False).failure is None
