"""Pushing the platform's copy of an image, to a real registry."""

import bz2
import gzip
import secrets

import pytest
import requests

from diva_platform.backends.cluster.image_folder import ImageFolder
from diva_platform.backends.kubernetes import diagnosis
from diva_platform.backends.kubernetes.registry import Registry
from diva_platform.errors import PlatformFault
from diva_platform.images import pulling, references
from diva_platform.images.registries import RegistryAway
from diva_platform.images.sources import Sources
from diva_platform.settings import Settings
from tests.fixtures import engine

LOGIN = ":".join(engine.LOGIN)


@pytest.fixture
def private(tmp_path):
    started = engine.Registry(tmp_path, htpasswd=engine.HTPASSWD).start()
    yield started
    started.stop()


@pytest.fixture
def convert(tmp_path, put, tiny_images):
    def run(pack=bytes, **options):
        config, layers = tiny_images.parts("true", **options)
        stored = put(tiny_images.archive_of(config, map(pack, layers)))
        return ImageFolder(tmp_path / "images", 0, with_files=False).add(stored.describe().id, lambda: stored)

    return run


def at(host, login=""):
    return Registry(Settings(kubernetes_registry=f"{host}/{secrets.token_hex(4)}", kubernetes_registry_login=login))


def uploads(host):
    return (host.folder / "log").read_text().count('"PUT ')


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress])
def test_nodes_get_the_stored_layers_and_none_of_the_settings(convert, registry, image_store, tiny_images, pack):
    image = convert(pack, env={"LD_PRELOAD": "/own.so"}, volumes=["/data"], user="app", workdir="/app")
    reference = references.parse(at(registry).name_of(image))
    _, pulled = pulling.pull(image_store, Sources(Settings(), reference), reference.version, [tiny_images.platform])
    got, given = ([layer["diff_id"] for layer in one.contents.layers] for one in (pulled, image))
    assert reference.version.startswith("sha256:") and got[:-1] == given
    assert pulled.blobs.read_json(pulled.contents.config)["config"] == {}


def test_an_image_is_pushed_once_and_a_shared_layer_too(convert, private):
    ours, image = at(private, LOGIN), convert()
    name = ours.name_of(image)
    ours.forget(image)
    assert ours.name_of(image) == name
    ours.name_of(convert())
    private.stop()
    # Three layers, a configuration and a manifest; then the second image's own layer and documents.
    assert uploads(private) <= 5 + 3
    assert ours.name_of(image) == name
    ours.forget(image)
    with pytest.raises(RegistryAway, match="platform's registry cannot be reached"):
        ours.name_of(image)


def test_a_removed_image_leaves_the_registry(convert, registry):
    ours, image = at(registry), convert()
    reference = references.parse(ours.name_of(image))
    url = f"http://{registry}/v2/{reference.repository}/manifests/{reference.version}"
    assert requests.head(url, headers={"Accept": engine.MANIFEST}).ok
    ours.remove(image)
    assert requests.head(url, headers={"Accept": engine.MANIFEST}).status_code == 404


def test_doctor_tells_a_private_registry_from_an_open_or_a_closed_one(convert, registry, private):
    image, choices = convert(), [at(private, LOGIN), at(registry), at(private, "team:wrong"), at(private)]
    findings = [diagnosis.of_registry(lambda one=one: one.is_public(image)) for one in choices]
    assert [finding.status for finding in findings] == ["ok", "warning", "failed", "failed"]


@pytest.mark.parametrize("name", ["", "runs", "team/runs", "registry.invalid", "registry.invalid/runs:1"])
def test_the_repository_must_name_its_host(name):
    with pytest.raises(PlatformFault, match="DIVA_KUBERNETES_REGISTRY"):
        Registry(Settings(kubernetes_registry=name)).check()
