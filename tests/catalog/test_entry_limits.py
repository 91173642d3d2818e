"""Limits on the trials and storage that an account gets without using its quota."""

import hashlib
import json
from datetime import timedelta

import pytest

from diva_platform.operations import garbage
from tests.fixtures.contest import manifest, zip_of

RIGHT = {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}
KILOBYTE_IN_GB = 2**-20


def enter(team, contest, image, **fields):
    return team.request("POST", f"{contest.address}/submissions", json={"task": "shout", "image": image} | fields)


def collect(platform):
    """Returns the content of every file that is left."""
    garbage.collect(platform.store, grace=timedelta(hours=-1), image_grace=timedelta(days=7), dry_run=False)
    return {platform.store.blobs.path(entry.sha256).read_bytes() for entry in platform.store.blobs.entries()}


@pytest.mark.slow
def test_withdrawing_an_entry_ends_its_trial_and_trials_are_limited(make_platform):
    platform = make_platform(max_trials_per_hour=3)
    contest, team = platform.contest(), platform.user()
    for number in range(3):
        submission = enter(team, contest, f"shout:{number}").json()
        platform.work(runs=0)
        assert len(platform.unfinished_runs()) == 1
        team.post(f"{submission['url']}/withdraw")
        assert platform.unfinished_runs() == []
    for refused in enter(team, contest, "shout"), team.request("POST", "methods", json={"manifest": manifest("shout")}):
        assert (refused.status_code, "3 trials in an hour" in refused.text) == (429, True)
    assert enter(platform.user(), contest, "shout").ok
    platform.wait(minutes=61)
    assert all(contest.submit(team, f"shout:{number}")["status"] == "scored" for number in range(4))


def test_a_rejected_entrys_image_and_files_are_freed(make_platform):
    platform = make_platform(max_images_gb_per_account=2**-11)
    contest, team = platform.contest(), platform.user()
    contest.submit(platform.user(), "stumble")
    assert [contest.submit(team, image)["status"] for image in ("crash", "garble")] == ["rejected"] * 2
    assert contest.upload(team, {"t1": "Only one."})["status"] == "rejected"
    assert contest.submit(team, "shout")["status"] == "scored"
    left = collect(platform)
    assert {b"The image shout.", b"The image stumble."} <= left
    assert not {b"The image crash.", b"The image garble.", b"Only one."} & left


def test_result_files_and_trials_are_limited_for_each_account(make_platform):
    platform = make_platform(max_entry_storage_gb=10 * KILOBYTE_IN_GB)
    contest, team = platform.contest(), platform.user()

    def upload(size):
        files = {"results": ("r.zip", zip_of({f"{item}.txt": "x" * (size // 3) for item in RIGHT}))}
        return team.request("POST", f"{contest.address}/submissions", data={"task": "shout"}, files=files)

    sample = {"data": {"manifest": json.dumps(manifest("shout"))}, "files": {"sample.text": ("in.txt", "y" * 3000)}}
    team.until(team.request("POST", "methods", **sample).json(), "ready")
    assert [upload(3000).status_code, upload(3300).status_code] == [202, 413]
    assert not platform.store.blobs.has(hashlib.sha256(b"x" * 1100).hexdigest())
    platform.work()
    platform.wait(days=8)
    assert b"y" * 3000 not in collect(platform)
    assert upload(3000).status_code == 202


def test_a_rejected_archive_counts_against_the_storage_limit(make_platform):
    platform = make_platform(max_entry_storage_gb=10 * KILOBYTE_IN_GB)
    contest, team = platform.contest(ways=["archive"]), platform.user()
    junk = {"data": {"task": "shout"}, "files": {"archive": ("a.tar", bytes(20_000))}}
    team.until(team.request("POST", f"{contest.address}/submissions", **junk).json(), "rejected")
    assert team.request("POST", f"{contest.address}/submissions", **junk).status_code == 413
