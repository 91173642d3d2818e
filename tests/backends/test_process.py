"""Plain processes are no sandbox, so they must refuse all but the bundled code."""

from types import SimpleNamespace

import pytest

from diva_platform.errors import Invalid, PlatformFault
from diva_platform.runs.machine import Machine
from tests.backends.programs import code_of, program, settings_in


@pytest.fixture
def backend_name():
    return "process"


def test_no_image_gets_in(backend, blob):
    with pytest.raises(Invalid, match="only its bundled"):
        backend.platform()
    assert backend.find("team/image") is None
    with pytest.raises(PlatformFault, match="Only bundled code"):
        backend.prepare(f"sha256:{'0' * 64}", lambda: blob)


def test_a_strangers_command_is_refused_even_on_the_bundled_image(backend, tmp_path):
    machine = Machine(SimpleNamespace(settings=settings_in(tmp_path)))
    image = SimpleNamespace(id=backend.build_bundled("methods", print).id, runner=backend.name)
    assert machine.prepare(SimpleNamespace(image=image, bundled=True)) == (machine.fallback, image.id)
    with pytest.raises(PlatformFault, match="Only bundled code"):
        machine.prepare(SimpleNamespace(image=image, bundled=False))


def test_only_python_starts(workspace):
    assert code_of(workspace.run(program("", "sh", "-c", "true"), lambda: False)) == "cannot-start"
