"""A test that uses `backend` runs once for each backend that DIVA_BACKEND can name."""

import pytest

from diva_platform.backends.choices import BACKENDS
from tests.backends.programs import FIXTURES, open_backend, program, sandboxes
from tests.fixtures.engine import digest_of


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.live) for name in BACKENDS])
def backend_name(request):
    request.getfixturevalue(FIXTURES[request.param])
    return request.param


@pytest.fixture
def make_backend(backend_name, tmp_path):
    """With these settings. Fails a test that leaves a sandbox or a folder behind."""
    made = []

    def make(home=tmp_path, **settings):
        made.append((open_backend(backend_name, home, **settings), home))
        return made[-1][0]

    yield make
    for backend, home in made:
        backend.close()
        assert not sandboxes(backend_name, home) and not list(home.glob("scratch/*/*"))


@pytest.fixture
def backend(make_backend):
    return make_backend()


@pytest.fixture
def load(make_backend, tmp_path):
    """Loads the bytes of an archive."""

    def run(content, max_bytes=10**8):
        (tmp_path / "image").write_bytes(content)
        return make_backend(max_image_gb=max_bytes / 2**30).load(tmp_path / "image")

    return run


@pytest.fixture
def pull(make_backend):
    def run(name, credentials=None, max_bytes=10**8):
        return make_backend(registries=[name.partition("/")[0]], max_image_gb=max_bytes / 2**30).pull(name, credentials)

    return run


@pytest.fixture
def make_image(load, tiny_images):
    """The id of a new image on the backend. The options are those of TinyImages."""
    return lambda script=None, **options: load(tiny_images.archive(script, **options)).id


@pytest.fixture(scope="session")
def stored_busybox(tiny_images, tmp_path_factory):
    config, layers = tiny_images.parts()
    (archive := tmp_path_factory.mktemp("busybox") / "image.tar").write_bytes(tiny_images.archive_of(config, layers))
    return digest_of(config), lambda: archive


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
