import pytest

from diva_platform.backends.docker.backend import SCRATCH_LABEL, DockerBackend
from tests.backends.programs import program, settings_in


@pytest.fixture
def runner(engine, tmp_path):
    """Fails a test that leaves a container or a folder behind."""
    scratch = tmp_path / "scratch" / "docker"
    yield DockerBackend(settings_in(tmp_path), engine)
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
