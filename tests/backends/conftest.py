"""A test that uses `backend` runs on the backend that TEST_BACKEND names."""

import io

import pytest

from diva_platform.images import archives
from diva_platform.settings import Settings
from diva_platform.store.database import Store
from tests.backends.programs import open_backend, program, sandboxes
from tests.fixtures.backends import CHOSEN


@pytest.fixture(params=[pytest.param(CHOSEN, marks=pytest.mark.live)])
def backend_name(request, chosen_backend):
    return request.param


@pytest.fixture
def make_backend(backend_name, tmp_path):
    """With these settings. Fails a test that leaves a sandbox or a folder behind."""
    made = []

    def make(home=tmp_path, **settings):
        made.append((open_backend(backend_name, home, **settings), home))
        return made[-1][0]

    yield make
    for backend, _ in made:
        backend.close()
    for _, home in made:
        assert not sandboxes(backend_name, home) and not list(home.glob("scratch/*/*"))


@pytest.fixture
def backend(make_backend):
    return make_backend()


@pytest.fixture(scope="session")
def image_store(tmp_path_factory):
    return Store(Settings(home=tmp_path_factory.mktemp("images"), min_free_mb=0))


@pytest.fixture(scope="session")
def put(image_store, tiny_images):
    """Takes the bytes of an archive into a store."""
    return lambda content: archives.read(
        image_store, io.BufferedReader(io.BytesIO(content)), [tiny_images.platform], 10**8
    )


@pytest.fixture
def load(backend, put):
    """Makes the bytes of an archive runnable, and returns the id to run it by."""

    def run(content):
        stored = put(content)
        return backend.prepare(stored.describe().id, lambda: stored)

    return run


@pytest.fixture
def make_image(load, tiny_images):
    """The id of a new image on the backend. The options are those of TinyImages."""
    return lambda script=None, **options: load(tiny_images.archive(script, **options))


@pytest.fixture(scope="session")
def stored_busybox(tiny_images, put):
    stored = put(tiny_images.archive())
    return stored.describe().id, lambda: stored


@pytest.fixture
def busybox(backend, stored_busybox):
    return backend.prepare(*stored_busybox)


@pytest.fixture
def workspace(backend):
    with backend.workspace("run") as opened:
        yield opened


@pytest.fixture
def shell(workspace, busybox):
    """Runs a script, with the path of `out.txt` as $0."""

    def run(script, *words, image=busybox, cancelled=lambda: False, **options):
        command = ["sh", "-c", script, workspace.output_path("out.txt"), *words]
        return workspace.run(program(image, *command, **options), cancelled)

    return run


@pytest.fixture
def blob(tmp_path):
    path = tmp_path / "blob"
    path.write_text("page")
    path.chmod(0o444)
    return path
