"""Each caller's limits on calls and on storage."""

from datetime import timedelta

import pytest

from diva_platform import accounts, clock
from diva_platform.catalog import call_quotas, methods
from diva_platform.manifests.loading import from_json
from diva_platform.operations import garbage
from diva_platform.store.models import PinnedImage, Run, RunStatus
from tests.fixtures.contest import manifest

METHOD = "methods/owner/region"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\0IEND"
KILOBYTE_IN_GB = 2**-20


@pytest.fixture
def strict(make_platform):
    platform = make_platform(max_calls_per_minute=3, max_unfinished_calls=2, max_call_storage_gb=0.001, max_upload_mb=2)
    owner = platform.user("owner")
    owner.register(manifest("copy", "region", inputs={"layout": "in.png"}, publish="closed-source"))
    return platform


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


def call(caller, method, text="ink"):
    return caller.request("POST", method["url"], files={"text": ("in.txt", text)})


def collect(platform):
    """Returns the content of every file that is left."""
    garbage.collect(platform.store, grace=timedelta(hours=-1), image_grace=timedelta(days=7), dry_run=False)
    return {platform.store.blobs.path(entry.sha256).read_bytes() for entry in platform.store.blobs.entries()}


@pytest.mark.parametrize("ending", ["deleted", "expired"])
def test_a_repeat_from_the_cache_is_charged_once_the_first_call_is_gone(make_platform, ending):
    platform = make_platform(max_call_storage_gb=10 * KILOBYTE_IN_GB)
    caller = platform.user()
    method = caller.register(manifest("shout"))
    first = caller.until(call(caller, method, "a" * 3000).json(), "succeeded")
    platform.wait(days=4)
    repeats = [call(caller, method, "a" * 3000).json() for _ in range(3)]
    assert all(repeat["cached"] for repeat in repeats)

    if ending == "deleted":
        caller.request("DELETE", first["url"])
    else:
        platform.wait(days=4)
        collect(platform)

    for repeat in repeats:
        assert call(caller, method, "b" * 5000).status_code == 413
        caller.request("DELETE", repeat["url"])
    assert call(caller, method, "b" * 5000).ok


def test_calls_expire_in_short_transactions(platform, monkeypatch):
    caller = platform.user()
    method = caller.register(manifest("shout"))
    for _ in range(25):
        call(caller, method)
        platform.work()
    monkeypatch.setattr(call_quotas, "_DELETED_AT_ONCE", 10)
    platform.wait(days=8)
    left, write = [], platform.store.write
    monkeypatch.setattr(platform.store, "write", lambda: left.append(len(platform.runs())) or write())
    assert call_quotas.expire(platform.store) == 25
    assert (left, platform.runs(Run.status == RunStatus.SUCCEEDED)) == ([25, 15, 5], [])
