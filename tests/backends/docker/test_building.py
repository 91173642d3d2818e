import shutil

from docker.auth import AuthConfig

from diva_platform.images import bundled


def test_only_changed_sources_are_built_again(backend, engine, bundled_image, tmp_path, monkeypatch):
    def build():
        said = []
        return backend.build_bundled("methods", said.append), said

    assert build() == (bundled_image, [])
    before = bundled.fingerprint("methods")
    shutil.copytree(bundled.folder("methods").parent, tmp_path / "docker")
    monkeypatch.setattr(bundled, "folder", lambda name: tmp_path / "docker" / name)
    (tmp_path / "docker/methods/diva_methods/added.py").write_text(f"# {tmp_path}")
    # Docker Desktop names a credential helper, which a service often cannot run.
    monkeypatch.setattr(backend.engine.client.api, "_auth_configs", AuthConfig({"credsStore": "absent"}))
    changed, said = build()
    engine.api.remove_image(changed.id)
    assert said == ["Building the bundled image 'methods'."]
    assert bundled.fingerprint("methods") != before
