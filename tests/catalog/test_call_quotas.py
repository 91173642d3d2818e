"""Each caller's limits, on a server that has no worker, so that calls stay queued."""

from datetime import timedelta

import pytest

from diva_platform import accounts, clock
from diva_platform.catalog import call_quotas, methods
from diva_platform.manifests.loading import from_json
from diva_platform.store.models import PinnedImage
from tests.fixtures.contest import manifest
from tests.fixtures.server import NO_ENGINE, Server

METHOD = "methods/diva/main-text-region"
PNG = b"\x89PNG\r\n\x1a\n"


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"DIVA_MAX_CALLS_PER_MINUTE": "3", "DIVA_MAX_UNFINISHED_CALLS": "2", "DIVA_MAX_CALL_STORAGE_GB": "0.001"}
    server = Server(tmp_path_factory.mktemp("strict"), DIVA_MAX_UPLOAD_MB="2", **limits, **NO_ENGINE)
    yield server.start("--no-worker")
    server.stop()


def post(caller, size=0):
    return caller.request("POST", METHOD, files={"layout": ("a.png", PNG + bytes(size))})


def test_concurrency_and_rate_are_limited_for_each_caller(strict):
    caller = strict.user()
    runs = [post(caller).json() for _ in range(2)]
    assert runs[1]["queue_position"] == runs[0]["queue_position"] + 1
    assert (post(caller).status_code, "2 unfinished calls" in post(caller).text) == (429, True)
    for run in runs:
        caller.post(f"{run['url']}/cancel")
    assert post(caller).status_code == 202
    assert (post(caller).status_code, "3 calls a minute" in post(caller).text) == (429, True)
    assert post(strict.user()).status_code == 202


def test_storage_is_limited_until_calls_expire(strict, monkeypatch):
    caller = strict.user()
    run = caller.post(f"{post(caller, 700_000).json()['url']}/cancel")
    refusal = post(caller, 700_000)
    assert (refusal.status_code, "0.001 GB" in refusal.text) == (413, True)
    for days, status in [(6, 200), (8, 404)]:
        later = clock.now() + timedelta(days=days)
        with monkeypatch.context() as patch:
            patch.setattr(clock, "now", lambda later=later: later)
            call_quotas.expire(strict.store)
        assert caller.request("GET", run["url"]).status_code == status
    assert post(caller, 700_000).status_code == 202


def test_an_upload_past_the_limit_is_refused(strict):
    reply = strict.user(organizer=True).request("POST", "files", files={"file": ("big", bytes(3 * 2**20))})
    assert (reply.status_code, "2 MB" in reply.text) == (413, True)


def test_an_account_whose_images_are_past_the_limit_adds_no_more(strict):
    owner, body = strict.user(), {"manifest": manifest("team/image:1")}
    with strict.store.write() as session:
        session.add(PinnedImage(id="large", runner="docker", size_bytes=251 * 2**30))
        methods.add_version(session, accounts.get(session, owner.name), from_json(body["manifest"]), image_id="large")
    reply = owner.request("POST", "methods", json=body)
    assert (reply.status_code, "250 GB" in reply.text) == (413, True)
