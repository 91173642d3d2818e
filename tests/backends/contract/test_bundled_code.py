"""The part of the contract that holds without a sandbox, and so for plain processes too."""

import subprocess
import sys

import pytest

from diva_platform.backends.choices import BACKENDS
from diva_platform.backends.docker.disks import uses_containerd_store
from diva_platform.backends.watching import MAX_LOG_BYTES
from diva_platform.errors import PlatformFault, RunFailed
from tests.backends.programs import code_of, program, sandboxes
from tests.fixtures.backends import CHOSEN
from tests.fixtures.server import eventually
from tests.support import REPOSITORY

pytestmark = pytest.mark.slow


@pytest.fixture(params=[pytest.param(CHOSEN, marks=pytest.mark.live), "process"])
def backend_name(request):
    if request.param != "process":
        request.getfixturevalue("chosen_backend")
    return request.param


@pytest.fixture
def image(backend):
    built = backend.build_bundled("methods", print)
    return backend.prepare(built.id, lambda: pytest.fail("A bundled image needs no archive."))


@pytest.fixture
def python(workspace, image):
    def run(script, *words, cancelled=lambda: False, **options):
        return workspace.run(program(image, "python3", "-c", script, *words, **options), cancelled)

    return run


def test_a_backend_with_room_is_ready(backend, backend_name):
    assert backend.is_available() and backend.name == backend_name
    backend.check()
    assert "failed" not in {finding.status for finding in backend.diagnose()}


def test_a_backend_without_room_is_not(make_backend):
    with pytest.raises(PlatformFault, match="nearly full"):
        make_backend(min_free_mb=2**40).check()


def test_the_bundled_image_holds_its_code_and_libraries(python):
    script = "import diva_evaluators, diva_methods, cv2, matplotlib, pyvips; print(pyvips.Image.black(3, 2).width)"
    assert python(script).log == b"3\n"


def test_files_go_in_and_come_out(python, workspace, blob):
    given = workspace.add_file("page", "a.txt", blob), workspace.add_folder("pages", {"x/y": blob})
    wanted = workspace.output_path("out.txt"), workspace.output_path("copies", folder=True)
    script = (
        "import shutil, sys; _, a, b, c, d = sys.argv; shutil.copyfile(a, c); shutil.copyfile(b + '/x/y', d + '/z')"
    )
    outcome = python(script, *given, *wanted)
    assert (outcome.failure, outcome.exit_status, workspace.written_files()) == (None, 0, ["out.txt"])
    assert workspace.collect_file("out.txt").read_text() == "page"
    assert {name: path.read_text() for name, path in workspace.collect_folder("copies").items()} == {"z": "page"}
    with pytest.raises(RunFailed) as raised:
        workspace.collect_file("other.txt")
    assert raised.value.code == "missing-output"


def test_a_program_gets_its_own_environment_and_not_the_servers(python, monkeypatch):
    monkeypatch.setenv("DIVA_TOKEN", "secret")
    script = "import os; print(os.getenv('DIVA_TOKEN'), os.getenv('OWN'), int(os.getenv('OMP_NUM_THREADS')) < 4096)"
    assert python(script, env={"OWN": "$(word)"}, cpus=4096).log == b"None $(word) True\n"


@pytest.mark.parametrize(
    ("script", "options", "code"),
    [
        ("raise SystemExit(2)", {}, "exit-status"),
        ("import time; time.sleep(100)", {"timeout_seconds": 0.3}, "timeout"),
        (
            "import os; open(os.environ['HOME'] + '/file', 'w').write('x' * 600_000)",
            {"output_bytes": 300_000},
            "output-too-large",
        ),
    ],
)
def test_a_failure_gets_its_code(python, script, options, code):
    assert code_of(python(script, **options)) == code


def test_a_small_write_counts_unless_the_engine_counts_files_of_its_own(python, backend, backend_name):
    outcome = python("import os; open(os.environ['HOME'] + '/file', 'w').write('x' * 2000)", output_bytes=1000)
    is_free = backend_name == "docker" and (backend.engine.is_podman or uses_containerd_store(backend.engine.info))
    assert code_of(outcome) == (None if is_free else "output-too-large")


def test_a_long_log_keeps_its_end(python):
    log = python("print('first', 'x' * 400_000, 'last')").log
    assert log.startswith(b"[The log is cut") and log.endswith(b"last\n") and len(log) <= MAX_LOG_BYTES


def test_a_run_can_be_cancelled(python, workspace):
    script = "import sys, time; open(sys.argv[1], 'w'); time.sleep(100)"
    outcome = python(script, workspace.output_path("started"), cancelled=lambda: bool(workspace.written_files()))
    assert (outcome.cancelled, outcome.failure, outcome.exit_status) == (True, None, 137)


def test_a_sweep_removes_only_its_own_dead_attempts(backend, make_backend, backend_name, image, tmp_path):
    script = "import sys, time; open(sys.argv[1] + '/started', 'w'); time.sleep(10)"
    worker = [sys.executable, "-m", "tests.backends.programs", backend_name, tmp_path, image, "python3", "-c", script]
    with subprocess.Popen(worker, cwd=REPOSITORY) as crashing:
        try:
            eventually(lambda: list(tmp_path.rglob("started")))
        finally:
            crashing.kill()
    left = set(sandboxes(backend_name, tmp_path))
    assert bool(left) == (backend_name in BACKENDS)
    make_backend(tmp_path / "another").sweep()
    assert set(sandboxes(backend_name, tmp_path)) == left and list(tmp_path.rglob("started"))
    with backend.workspace("run") as second_attempt:
        command = "python3", "-c", "import sys; open(sys.argv[1], 'w')", second_attempt.output_path("out.txt")
        second_attempt.run(program(image, *command), lambda: False)
        backend.sweep()
        assert left.isdisjoint(sandboxes(backend_name, tmp_path)) and not list(tmp_path.rglob("started"))
        assert second_attempt.collect_file("out.txt").exists()
