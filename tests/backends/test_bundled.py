import os
import shutil

from docker.auth import AuthConfig

from diva_platform.backends.docker import building
from diva_platform.images import bundled
from tests.backends.programs import program


def test_the_bundled_image_holds_its_code_and_libraries(workspace, bundled_image):
    script = "import diva_evaluators, diva_methods, cv2, matplotlib, pyvips; print(pyvips.Image.black(3, 2).width)"
    assert workspace.run(program(bundled_image.id, "python3", "-c", script), lambda: False).log == b"3\n"


def test_only_changed_sources_are_built_again(engine, bundled_image, tmp_path, monkeypatch):
    def build():
        said, base_image = [], os.environ.get("DIVA_BASE_IMAGE") or "python:3.12-slim"
        return building.build(engine, "methods", base_image=base_image, say=said.append), said

    assert build() == (bundled_image, [])
    before = bundled.fingerprint("methods")
    shutil.copytree(bundled.folder("methods").parent, tmp_path / "docker")
    monkeypatch.setattr(bundled, "folder", lambda name: tmp_path / "docker" / name)
    (tmp_path / "docker/methods/diva_methods/added.py").write_text(f"# {tmp_path}")
    # Docker Desktop names a credential helper, which a service often cannot run.
    monkeypatch.setattr(engine.api, "_auth_configs", AuthConfig({"credsStore": "absent"}))
    changed, said = build()
    engine.api.remove_image(changed.id)
    assert said == ["Building the bundled image 'methods'."]
    assert bundled.fingerprint("methods") != before
