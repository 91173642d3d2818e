import base64
import gzip
import json
from contextlib import closing, suppress

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from diva_platform.backends.docker import images
from diva_platform.backends.docker.engine import connect
from diva_platform.errors import Invalid, PlatformFault, TooLarge
from diva_platform.images import references
from diva_platform.images.model import Credentials
from tests.fixtures.engine import Registry, digest_of, tar_of

LOGIN = ("team", "pull-token")
HTPASSWD = "team:$2b$04$KWmg/.4cj7LnRoeGQvz9mOra58bPEHpbAfR7bfoPsnaAODTMjzroC\n"
BOMB = {"zeros": bytes(20_000_000)}


@pytest.fixture
def pull(engine):
    def run(name, credentials=None, max_bytes=10**8, client=engine):
        registries = [name.partition("/")[0]]
        return images.pull(client, name, credentials=credentials, registries=registries, max_bytes=max_bytes)

    return run


@pytest.fixture
def load(engine, tmp_path):
    def run(content, max_bytes=10**8):
        (tmp_path / "image").write_bytes(content)
        return images.load_archive(engine, tmp_path / "image", max_bytes=max_bytes)

    return run


@pytest.mark.parametrize(
    ("text", "name", "version"),
    [
        ("python", "docker.io/library/python", "latest"),
        ("index.docker.io/team/ink:V1", "docker.io/team/ink", "V1"),
        ("localhost:5000/a/b/c", "localhost:5000/a/b/c", "latest"),
        (f"ghcr.io/a/b:1@sha256:{'0' * 64}", "ghcr.io/a/b", f"sha256:{'0' * 64}"),
    ],
)
def test_names_are_read_as_docker_reads_them(text, name, version):
    parsed = references.parse(text)
    assert (parsed.name, parsed.version) == (name, version)


@pytest.mark.parametrize("text", ["", "Team/Ink", "https://ghcr.io/a", "a/../b", "ghcr.io.example/a", "ghcr.io:1/a"])
def test_a_wrong_name_or_registry_is_refused(text):
    with pytest.raises(Invalid):
        references.parse_allowed(text, ["docker.io", "ghcr.io"])


@given(st.text("ab.:/@?#_-\n", max_size=12))
def test_no_name_changes_the_meaning_of_an_address(text):
    with suppress(Invalid):
        parsed = references.parse(text)
        assert not set(parsed.name + parsed.version) & set("@?#\n") and ".." not in parsed.repository


def test_a_pull_pins_the_image_and_brings_no_tag(pull, engine, tiny_images):
    name = tiny_images.push("echo 1", workdir="/app")
    first = pull(name)
    assert (first.entrypoint, first.workdir) == (("/app/run.sh",), "/app")
    assert pull(tiny_images.push("echo 2", name=name)).id != first.id
    assert pull(f"{name}@{first.digest}") == first
    assert images.has(engine, first.id) and images.inspect(engine, name) is None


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
def test_an_unfit_image_is_not_kept(pull, load, engine, tiny_images, way, options, error, words):
    config, layers = tiny_images.parts(**options)
    layers = [gzip.compress(layer, 1) for layer in layers]
    with pytest.raises(error, match=words):
        if way == "registry":
            pull(tiny_images.push_parts(config, layers), max_bytes=10**7)
        else:
            load(tiny_images.archive_of(config, layers), max_bytes=10**7)
    assert not images.has(engine, digest_of(config))


def test_the_registry_must_hold_every_layer_even_if_the_engine_does(pull, tiny_images, registry):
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
    with closing(connect()) as logged_in:
        for credentials in (None, Credentials("team", "wrong")):
            with pytest.raises(Invalid, match="pull token"):
                pull(name, credentials, client=logged_in)


@pytest.mark.parametrize("pack", [bytes, lambda content: gzip.compress(content, 1)], ids=["plain", "gzipped"])
def test_tags_in_an_archive_replace_nothing(load, engine, tiny_images, pack):
    name = tiny_images.make("echo ours")
    ours = images.inspect(engine, name)
    theirs = load(pack(tiny_images.archive("echo theirs", tags=[name])))
    assert theirs.id != ours.id and images.inspect(engine, name) == ours


def test_a_saved_image_comes_back_the_same(load, engine, tiny_images, tmp_path):
    config, layers = tiny_images.parts("true")
    twice = json.loads(config)
    twice["rootfs"]["diff_ids"] *= 2
    image = load(tiny_images.archive_of(json.dumps(twice).encode(), layers * 2))
    images.save_archive(engine, image.id, tmp_path / "saved")
    engine.api.remove_image(image.id)
    assert load((tmp_path / "saved").read_bytes()) == image


def test_an_archive_must_hold_every_layer_even_if_the_engine_does(load, tiny_images):
    config, layers = tiny_images.parts("true")
    load(tiny_images.archive_of(config, layers))
    with pytest.raises(Invalid, match="not the one"):
        load(tiny_images.archive_of(config, [layers[0], tar_of({})]))
    with pytest.raises(Invalid, match="lacks gone"):
        load(tar_of({"config": config, "manifest.json": '[{"Config": "config", "Layers": ["gone", "gone"]}]'}))


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"PK\x03\x04" * 500,
        tar_of({"bin/sh": ""}),
        tar_of({"manifest.json": "[1]"}),
        tar_of({"layer": bytes(50_000)})[:20_000],
        gzip.compress(tar_of({"layer": bytes(50_000)}))[:60],
    ],
    ids=["empty", "zip", "exported", "bad manifest", "cut", "cut gzip"],
)
def test_what_is_no_image_archive_is_refused(load, content):
    with pytest.raises(Invalid, match="docker save"):
        load(content)
