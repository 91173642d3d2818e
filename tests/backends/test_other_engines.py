"""What the containerd image store and Docker Desktop do differently, played on top of the engine at hand."""

import io
import json
import tarfile

import pytest
import requests
import zstandard
from docker.errors import APIError

from diva_platform.backends.docker import images
from diva_platform.backends.docker.engine import architecture
from diva_platform.errors import Invalid, TooLarge
from diva_platform.images import archives


def test_the_unpacked_size_counts_where_the_engine_gives_the_compressed_one(engine, tiny_images, registry, monkeypatch):
    name, listing = tiny_images.push(shell=False), engine.api.images

    def with_unpacked_sizes(quiet=False):
        return listing(quiet=True) if quiet else [one | {"Size": one["Size"] + 2 * 10**7} for one in listing()]

    monkeypatch.setattr(engine.api, "images", with_unpacked_sizes)
    with pytest.raises(TooLarge):
        images.pull(engine, name, credentials=None, registries=[registry], max_bytes=10**7)


def test_a_load_that_could_not_unpack_is_refused(engine, tiny_images, tmp_path, monkeypatch):
    (tmp_path / "image").write_bytes(tiny_images.archive(shell=False))
    send = engine.api.request

    def request(method, url, **options):
        reply = send(method, url, **options)
        if url.endswith("/images/load"):
            complaint = {"stream": "Error unpacking image sha256:1: archive/tar: invalid tar header\n"}
            complaining = requests.Response()
            complaining.status_code, complaining.raw = 200, io.BytesIO(reply.content + json.dumps(complaint).encode())
            return complaining
        return reply

    monkeypatch.setattr(engine.api, "request", request)
    with pytest.raises(Invalid, match="damaged"):
        images.load_archive(engine, tmp_path / "image", max_bytes=10**7)


def test_layers_saved_with_zstd_are_verified_and_passed_on(engine, tiny_images, tmp_path):
    def passed_on(content):
        (tmp_path / "image").write_bytes(content)
        with archives.untagged(tmp_path / "image", platform=f"linux/{architecture(engine)}", max_bytes=10**7) as pieces:
            return b"".join(pieces)

    config, [layer] = tiny_images.parts(shell=False)
    frames = zstandard.compress(layer[:512]) + zstandard.compress(layer[512:])
    with tarfile.open(fileobj=io.BytesIO(passed_on(tiny_images.archive_of(config, [frames])))) as archive:
        assert archive.extractfile(archive.next()).read() == frames
    for wrong in (zstandard.compress(layer[:512]), frames[:4] + b"\xff" * 50):
        with pytest.raises(Invalid):
            passed_on(tiny_images.archive_of(config, [wrong]))
    with pytest.raises(Invalid, match="zstd"):
        passed_on(zstandard.compress(tiny_images.archive_of(config, [layer])))


def test_a_run_outlives_a_failed_measurement(shell, engine, monkeypatch):
    send, failures = engine.api.request, [APIError("snapshotter.Usage failed: lstat: no such file or directory")]

    def request(method, url, **options):
        if options.get("params") == {"size": 1} and failures:
            raise failures.pop()
        return send(method, url, **options)

    monkeypatch.setattr(engine.api, "request", request)
    assert (shell("sleep 1").failure, failures) == (None, [])


def test_a_run_gets_no_more_cpus_than_the_engine_has(shell, engine):
    assert shell("echo $OMP_NUM_THREADS", cpus=4096).log == b"%d\n" % engine.info()["NCPU"]
