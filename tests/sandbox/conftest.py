import pytest

from diva_platform.sandbox.containers import SCRATCH_LABEL, DockerRunner
from tests.sandbox.programs import program


@pytest.fixture
def runner(engine, tmp_path):
    """Fails a test that leaves a container or a folder behind."""
    scratch = tmp_path / "scratch"
    yield DockerRunner(engine, scratch)
    assert not engine.api.containers(all=True, filters={"label": f"{SCRATCH_LABEL}={scratch}"})
    assert not list(scratch.glob("*"))


@pytest.fixture(scope="session")
def busybox(tiny_images):
    return tiny_images.make()


@pytest.fixture
def workspace(runner):
    with runner.workspace("run") as opened:
        yield opened


@pytest.fixture
def shell(workspace, busybox):
    """Runs a script, with the path of `out.txt` as $0."""

    def run(script, *words, image=busybox, cancelled=lambda: False, **options):
        command = ["sh", "-c", script, workspace.output_path("out.txt"), *words]
        return workspace.run(program(image, *command, **options), cancelled)

    return run
