"""How images reach a backend, and leave it."""

import base64
import gzip
import json

import pytest
import requests

from diva_platform.errors import Invalid, PlatformFault, TooLarge
from diva_platform.images.model import Credentials
from tests.backends.programs import program
from tests.fixtures.engine import Registry, digest_of, tar_of

LOGIN = ("team", "pull-token")
HTPASSWD = "team:$2b$04$KWmg/.4cj7LnRoeGQvz9mOra58bPEHpbAfR7bfoPsnaAODTMjzroC\n"
BOMB = {"zeros": bytes(20_000_000)}


def test_a_pull_pins_the_image_and_brings_no_tag(pull, backend, tiny_images):
    name = tiny_images.push("echo 1", workdir="/app")
    first = pull(name)
    assert (first.entrypoint, first.workdir) == (("/app/run.sh",), "/app")
    assert pull(tiny_images.push("echo 2", name=name)).id != first.id
    assert pull(f"{name}@{first.digest}") == first
    assert backend.find(first.id) and backend.find(name) is None


def test_an_unknown_image_is_refused(pull, registry):
    with pytest.raises(Invalid, match="not found"):
        pull(f"{registry}/team/unknown:1")


def test_an_unreachable_registry_is_the_platforms_fault(pull, tmp_path):
    stopped = Registry(tmp_path).start()
    stopped.stop()
    with pytest.raises(PlatformFault, match="cannot be reached"):
        pull(f"{stopped}/team/image:1")


@pytest.mark.parametrize("way", ["registry", "archive"])
@pytest.mark.parametrize(
    ("options", "error", "words"),
    [({"architecture": "s390x"}, Invalid, "--platform linux/"), ({"files": BOMB}, TooLarge, "DIVA_MAX_IMAGE_GB")],
)
def test_an_unfit_image_is_not_kept(pull, load, backend, tiny_images, way, options, error, words):
    config, layers = tiny_images.parts(**options)
    layers = [gzip.compress(layer, 1) for layer in layers]
    with pytest.raises(error, match=words):
        if way == "registry":
            pull(tiny_images.push_parts(config, layers), max_bytes=10**7)
        else:
            load(tiny_images.archive_of(config, layers), max_bytes=10**7)
    assert not backend.find(digest_of(config))


def test_the_registry_must_hold_every_layer_even_if_the_backend_does(pull, tiny_images, registry):
    config, layers = tiny_images.parts("true")
    pull(name := tiny_images.push_parts(config, layers))
    repository = name.removeprefix(f"{registry}/").removesuffix(":1")
    requests.delete(f"http://{registry}/v2/{repository}/blobs/{digest_of(layers[-1])}").raise_for_status()
    with pytest.raises(Invalid, match="lacks a part"):
        pull(name)


def test_each_pull_of_a_private_image_needs_its_own_token(pull, tiny_images, tmp_path, monkeypatch, request):
    private = Registry(tmp_path, htpasswd=HTPASSWD).start()
    request.addfinalizer(private.stop)
    name = tiny_images.push("true", registry=private, auth=LOGIN)
    assert pull(name, Credentials(*LOGIN)).entrypoint == ("/app/run.sh",)
    servers_own = {"auths": {private: {"auth": base64.b64encode(":".join(LOGIN).encode()).decode()}}}
    (tmp_path / "config.json").write_text(json.dumps(servers_own))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    for credentials in (None, Credentials("team", "wrong")):
        with pytest.raises(Invalid, match="pull token"):
            pull(name, credentials)


@pytest.mark.parametrize("pack", [bytes, lambda content: gzip.compress(content, 1)], ids=["plain", "gzipped"])
def test_an_archive_brings_no_tag(load, backend, tiny_images, pack):
    image = load(pack(tiny_images.archive("true", tags=["diva-tests/in-an-archive:1"])))
    assert backend.find(image.id) == image and backend.find("diva-tests/in-an-archive:1") is None


def test_a_stored_image_is_loaded_only_if_it_is_missing(backend, tiny_images, tmp_path):
    config, layers = tiny_images.parts("echo stored")
    (tmp_path / "image").write_bytes(tiny_images.archive_of(config, layers))
    image_id = backend.prepare(digest_of(config), lambda: tmp_path / "image")
    assert backend.prepare(image_id, lambda: pytest.fail("The archive was asked for again.")) == image_id
    with backend.workspace("run") as workspace:
        assert workspace.run(program(image_id, "/app/run.sh"), lambda: False).log == b"stored\n"


def test_only_the_images_that_are_named_and_not_spared_are_removed(backend, pull, tiny_images):
    unused, spared, other = images = [pull(tiny_images.push("true")) for _ in range(3)]
    for dry_run, left in ((True, images), (False, [spared, other])):
        assert len(backend.remove_images({unused.id, spared.id}, spared=spared.repositories, dry_run=dry_run)) == 1
        assert [image for image in images if backend.find(image.id)] == left


def test_a_registry_that_is_not_allowed_is_refused(make_backend, tiny_images):
    with pytest.raises(Invalid, match="not allowed"):
        make_backend(registries=["registry.invalid"]).pull(tiny_images.push("true"), None)


def test_a_saved_image_comes_back_the_same(load, backend, tiny_images, tmp_path):
    config, layers = tiny_images.parts("true")
    twice = json.loads(config)
    twice["rootfs"]["diff_ids"] *= 2
    image = load(tiny_images.archive_of(json.dumps(twice).encode(), layers * 2))
    backend.save(image.id, tmp_path / "saved")
    assert backend.remove_images({image.id}, spared=(), dry_run=False)
    assert load((tmp_path / "saved").read_bytes()) == image


def test_an_archive_must_hold_every_layer_even_if_the_backend_does(load, tiny_images):
    config, layers = tiny_images.parts("true")
    load(tiny_images.archive_of(config, layers))
    with pytest.raises(Invalid, match="not the one"):
        load(tiny_images.archive_of(config, [layers[0], tar_of({})]))
    with pytest.raises(Invalid, match="lacks gone"):
        load(tar_of({"config": config, "manifest.json": '[{"Config": "config", "Layers": ["gone", "gone"]}]'}))


def test_what_is_no_image_archive_is_refused(load):
    with pytest.raises(Invalid, match="docker save"):
        load(tar_of({"bin/sh": ""}))
