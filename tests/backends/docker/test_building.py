import json
import os
import platform
import queue
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event
from types import SimpleNamespace

import pytest
from docker.auth import AuthConfig

from diva_platform.backends.docker import building
from diva_platform.errors import PlatformFault
from diva_platform.images import bundled, libraries


def test_the_base_image_is_asked_for_its_python_and_one_without_is_refused(backend, engine, tiny_images):
    """An engine that has the bundled images already would not ask."""
    base = backend.find(backend.engine.settings.base_image)
    assert {building._describe(backend.engine.client, base).python[:2] for _ in range(3)} == {"3."}
    [bare] = engine.images.load(tiny_images.archive_of(*tiny_images.parts("echo no Python")))
    with pytest.raises(PlatformFault, match=r"needs python3.*It said: .*python3"):
        building._describe(backend.engine.client, bare)
    engine.images.remove(bare.id)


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


class SlowEngine:
    """It lacks only the image `methods`, and a build of that lasts until `may_finish` is set."""

    def __init__(self, root):
        self.root, self.builds, self.has_image = root, 0, False
        self.has_begun, self.may_finish = Event(), Event()
        self.engine, self.settings = self, SimpleNamespace(base_image="base")

    @property
    def info(self):
        # As with Podman, the ID is never the same twice.
        return {"ID": secrets.token_hex(), "Name": "machine", "DockerRootDir": self.root}

    def find(self, name):
        return SimpleNamespace(id=name) if self.has_image or "/methods:" not in name else None

    def request(self, *_, **__):
        self.builds += 1
        self.has_begun.set()
        assert self.may_finish.wait(60)
        self.has_image = True
        return b""


@pytest.fixture
def locks(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "_LOCKS", tmp_path)
    return tmp_path


def test_a_server_waits_only_for_a_build_on_its_own_engine_and_says_so(locks):
    busy, other, said = SlowEngine("/one"), SlowEngine("/other"), queue.Queue()
    other.may_finish.set()
    with ThreadPoolExecutor() as servers:
        try:
            first = servers.submit(building.build, busy, "methods", print)
            assert busy.has_begun.wait(30)
            servers.submit(building.build, other, "methods", said.put).result(30)
            assert said.get_nowait() == "Building the bundled image 'methods'."
            second = servers.submit(building.build, busy, "methods", said.put)
            assert said.get(timeout=30).startswith("Waiting for another server")
        finally:
            busy.may_finish.set()
    assert first.result() == second.result()
    assert busy.builds == 1 and said.empty()


def test_other_users_can_open_the_lock_whatever_the_umask(locks):
    (engine := SlowEngine("/one")).may_finish.set()
    before = os.umask(0o077)
    try:
        building.build(engine, "methods", print)
    finally:
        os.umask(before)
    assert [lock.stat().st_mode & 0o777 for lock in locks.iterdir()] == [0o755]


def test_a_lock_that_cannot_be_made_stops_no_build(locks):
    locks.rmdir()
    (engine := SlowEngine("/one")).may_finish.set()
    building.build(engine, "methods", print)
    assert engine.builds == 1


HERE = libraries.Target(platform.python_version(), platform.machine(), platform.libc_ver()[1])


def test_libraries_that_suit_the_base_image_are_not_fetched_again(tmp_path):
    files = libraries.fetch(HERE, tmp_path, pytest.fail)
    tops = {name.partition("/")[0] for name in files}
    assert tops >= {"cv2", "numpy.libs", "pyvips", "cffi", "dateutil"}
    assert tops.isdisjoint({"..", "flask", "pytest"})
    assert not any(name.endswith(".pyc") for name in files)


@pytest.mark.parametrize("change", [{"python": "3.99.0"}, {"machine": "s390x"}, {"glibc": "2.17"}])
def test_libraries_are_fetched_for_any_other_base_image(change, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(libraries, "_install", lambda target, *_: asked.append(target))
    libraries.fetch(target := replace(HERE, **change), tmp_path, print)
    assert asked == [target]


def test_the_newest_image_with_qemu_is_not_removed_as_unused(backend, engine, tiny_images):
    tags = [f"{bundled.REPOSITORY}/qemu:{secrets.token_hex(16)}" for _ in range(2)]
    for year, tag in zip((2998, 2999), tags, strict=True):
        config, layers = tiny_images.parts(f"echo {tag}")
        dated = json.dumps(json.loads(config) | {"created": f"{year}-01-01T00:00:00Z"}).encode()
        engine.images.load(tiny_images.archive_of(dated, layers, tags=[tag]))
    backend.remove_images({backend.find(tag).id for tag in tags}, dry_run=False)
    assert [bool(backend.find(tag)) for tag in tags] == [False, True]
    engine.images.remove(tags[1])
