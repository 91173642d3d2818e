"""What an account can make the platform do for nothing, and how an organizer ends it."""

import hashlib
import json
from datetime import timedelta

import pytest

from diva_platform.catalog import call_quotas
from diva_platform.operations import garbage
from diva_platform.store.models import Run, RunStatus
from diva_platform.worker import queues
from tests.fixtures.contest import manifest, zip_of

RIGHT = {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}
KILOBYTE_IN_GB = 2**-20


def enter(team, contest, image, **fields):
    return team.request("POST", f"{contest.address}/submissions", json={"task": "shout", "image": image} | fields)


def call(caller, method, text="ink"):
    return caller.request("POST", method["url"], files={"text": ("in.txt", text)})


def collect(platform):
    """Returns the content of every file that is left."""
    garbage.collect(platform.store, grace=timedelta(hours=-1), image_grace=timedelta(days=7), dry_run=False)
    return {platform.store.blobs.path(entry.sha256).read_bytes() for entry in platform.store.blobs.entries()}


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


def test_withdrawing_an_entry_before_its_pull_runs_nothing(platform):
    contest, team = platform.contest(), platform.user()
    team.post(f"{enter(team, contest, 'shout').json()['url']}/withdraw")
    platform.work()
    assert (platform.ran, team.get("methods")["methods"]) == ([], [])


def test_withdrawing_a_method_ends_its_calls(platform):
    owner, caller, organizer = platform.user(), platform.user(), platform.organizer
    method = owner.register(manifest("shout", publish="closed-source"))
    run = call(caller, method).json()
    assert organizer.request("DELETE", f"{method['url']}/1").ok
    assert caller.get(run["url"])["status"] == "cancelled"


def test_an_organizer_lists_and_cancels_anyones_runs(platform):
    contest, team, organizer = platform.contest(), platform.user(), platform.organizer
    run = call(team, team.register(manifest("shout"))).json()
    enter(platform.user(), contest, "shout")
    platform.work(runs=0)

    listed = organizer.get("runs", all=True, status="unfinished")["runs"]
    assert [one["purpose"] for one in listed] == ["trial", "call"]
    assert [(one["id"], one["account"]) for one in organizer.get("runs", account=team.name)["runs"]] == [
        (run["id"], team.name)
    ]
    assert organizer.get("runs")["runs"] == []
    assert [team.request("GET", "runs", params=query).status_code for query in ({"all": 1}, {"account": "x"})] == [
        403
    ] * 2
    assert organizer.post(f"{run['url']}/cancel")["status"] == "cancelled"
    assert organizer.get("audit", action="cancel-run")["entries"][0]["subject"] == run["id"]


def test_a_suspension_ends_all_of_an_accounts_work_until_it_is_reinstated(platform):
    contest, team, organizer = platform.contest(), platform.user(), platform.organizer
    method = team.register(manifest("shout"))
    organizer.request("PUT", f"accounts/{team.name}/password", json={"password": "a long password"})
    scoring = enter(team, contest, "shout:1").json()
    platform.work(runs=3)
    on_trial = enter(team, contest, "whisper").json()
    platform.work(runs=0)
    call(team, method)
    pulling = team.post("methods", {"manifest": manifest("shout:2", "other")})

    assert organizer.post(f"accounts/{team.name}/suspend", {"reason": "It floods the queue."})["suspended"]

    assert platform.unfinished_runs() == []
    ran = len(platform.ran)
    assert contest.batch()["submissions"] == []
    assert len(platform.ran) == ran
    assert [organizer.get(one["url"])["status"] for one in (scoring, on_trial, pulling)] == [
        "waiting",
        "rejected",
        "refused",
    ]
    log_in = platform.anonymous.request("POST", "tokens", json={"name": team.name, "password": "a long password"})
    assert {(one.status_code, "is suspended" in one.text) for one in (call(team, method), log_in)} == {(403, True)}
    assert organizer.request("POST", f"accounts/{organizer.name}/suspend").status_code == 409

    organizer.post(f"accounts/{team.name}/reinstate")
    assert team.until(scoring, "scored")["score"]["score"] == 1


def test_accounts_take_turns_at_calls(platform):
    hog, *others = (platform.user() for _ in range(3))
    method = hog.register(manifest("shout", publish="closed-source"))
    for number in range(6):
        call(hog, method, f"hog {number}")
    # The others come back as soon as they are served, which must not starve the first either.
    for number in range(12):
        for other in others:
            if not other.get("runs", status="unfinished")["runs"]:
                call(other, method, f"{other.name} {number}")
        platform.work(runs=1)
    served = [word.split()[0] for _, word in platform.ran]
    assert all(served.count(name) in range(3, 6) for name in ("hog", *(other.name for other in others))), served


def test_accounts_take_turns_at_pulls(platform):
    hog, other = platform.user(), platform.user()
    pending = [hog.post("methods", {"manifest": manifest(f"shout:{number}", f"m{number}")}) for number in range(6)]
    pending.append(other.post("methods", {"manifest": manifest("shout")}))
    with platform.store.read() as session:
        queued = [job.partition(":")[2] for job, *_ in queues.unfinished(session)]
    assert queued == [pending[position]["id"] for position in (0, 1, 6)]
    assert {platform.organizer.until(one, "ready")["status"] for one in pending} == {"ready"}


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


@pytest.mark.parametrize("way", ["image", "results"])
def test_cancelling_the_evaluators_part_of_a_trial_rejects_the_entry(platform, way):
    contest, team = platform.contest(), platform.user()
    files = {"results": ("r.zip", zip_of({f"{item}.txt": text for item, text in RIGHT.items()}))}
    body = (
        {"json": {"task": "shout", "image": "shout"}} if way == "image" else {"data": {"task": "shout"}, "files": files}
    )
    entry = team.request("POST", f"{contest.address}/submissions", **body).json()
    platform.work(runs=int(way == "image"))
    [check] = platform.unfinished_runs()
    platform.organizer.post(f"runs/{check.id}/cancel")
    assert "cancelled" in str(team.until(entry, "rejected")["error"])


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
    monkeypatch.setattr(call_quotas, "_EXPIRED_AT_ONCE", 10)
    platform.wait(days=8)
    left, write = [], platform.store.write
    monkeypatch.setattr(platform.store, "write", lambda: left.append(len(platform.runs())) or write())
    assert call_quotas.expire(platform.store) == 25
    assert (left, platform.runs(Run.status == RunStatus.SUCCEEDED)) == ([25, 15, 5], [])
