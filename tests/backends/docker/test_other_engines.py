"""What the containerd image store and Docker Desktop do differently, played on top of the engine at hand."""

import json

import pytest
from docker import APIClient
from docker.errors import APIError

from diva_platform.backends.docker.engine import Engine
from diva_platform.errors import Invalid, TooLarge


def test_the_unpacked_size_counts_where_the_engine_gives_the_compressed_one(pull, tiny_images, monkeypatch):
    name, listing = tiny_images.push(shell=False), APIClient.images

    def with_unpacked_sizes(api, quiet=False):
        return listing(api, quiet=True) if quiet else [one | {"Size": one["Size"] + 2 * 10**7} for one in listing(api)]

    monkeypatch.setattr(APIClient, "images", with_unpacked_sizes)
    with pytest.raises(TooLarge):
        pull(name, max_bytes=10**7)


def test_a_load_that_could_not_unpack_is_refused(load, tiny_images, monkeypatch):
    send = Engine.request
    complaint = json.dumps({"stream": "Error unpacking image sha256:1: archive/tar: invalid tar header\n"}).encode()
    monkeypatch.setattr(Engine, "request", lambda *arguments, **options: send(*arguments, **options) + complaint)
    with pytest.raises(Invalid, match="damaged"):
        load(tiny_images.archive(shell=False))


def test_a_run_outlives_a_failed_measurement(shell, monkeypatch):
    send, failures = Engine.request, [APIError("snapshotter.Usage failed: lstat: no such file or directory")]

    def request(engine, method, path, query=None, **options):
        if query == {"size": 1} and failures:
            raise failures.pop()
        return send(engine, method, path, query, **options)

    monkeypatch.setattr(Engine, "request", request)
    assert (shell("sleep 1").failure, failures) == (None, [])


def test_a_run_gets_no_more_cpus_than_the_engine_has(shell, engine):
    assert shell("echo $OMP_NUM_THREADS", cpus=4096).log == b"%d\n" % engine.info()["NCPU"]
