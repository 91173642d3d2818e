"""An entry waits for its registry, in time and pinned."""

import threading
from datetime import datetime

import pytest

from diva_platform import clock
from diva_platform.catalog import delays, fetching
from tests.fixtures.contest import manifest
from tests.fixtures.hub import TEAM
from tests.fixtures.server import eventually, unique


@pytest.fixture
def platform(make_platform, hub):
    """Its organizer's evaluators need no registry, since their images are in the store."""
    return make_platform(registries=(hub,))


@pytest.fixture
def push(hub, tiny_images):
    def run(method, *, name=None, private=False):
        behind = name and name.replace(hub, hub.registry)
        pushed = tiny_images.push(shell=False, entrypoint=["run"], workdir=method, name=behind, architecture="amd64")
        return hub.name_of(pushed, private=private)

    return run


def enter(team, contest, image, **more):
    return team.post(f"{contest.address}/submissions", {"task": contest.task, "image": image} | more)


def seconds_until(time):
    return (datetime.fromisoformat(time) - clock.now()).total_seconds()


def test_a_rate_limit_past_the_deadline_costs_nothing_and_a_later_push_changes_nothing(platform, push, hub):
    contest, team = platform.contest(closes=platform.soon(minutes=1), split="practice", per_team=1), platform.user()
    hub.pulls_left, hub.retry_after = {None: 0}, "3600"
    entered = enter(team, contest, image := push("shout"))
    push("whisper", name=image)

    delay = team.until(entered, "preparing")["delay"]
    assert "no more pulls" in delay["reason"] and 3500 < seconds_until(delay["next_try_at"]) <= 3600
    assert delay["digest"] in team.diva("submission", "show", contest.name, entered["id"]).stdout
    assert "no more pulls" in team.request("GET", entered["url"].replace("/api/", "/")).text
    assert platform.organizer.get("status")["images"]["delayed"] == 1

    hub.pulls_left.clear()
    platform.wait(minutes=50)
    team.until(entered, "preparing")
    platform.wait(minutes=11)
    scored = team.until(entered, "scored")
    assert (scored["score"]["score"], scored["digest"], scored["delay"]) == (1, delay["digest"], None)
    assert (scored["created_at"], hub.pulls) == (entered["created_at"], [None])


def test_a_name_that_is_pushed_to_after_its_entry_is_rejected(platform, push, hub):
    contest, team = platform.contest(), platform.user()
    entered = enter(team, contest, image := f"{hub}/team/{unique('late')}:1")
    push("shout", name=image)
    assert "not found" in team.until(entered, "rejected")["error"]["message"]


def test_an_outage_is_waited_out_with_growing_pauses_and_the_first_answer_pins(platform, push, hub):
    contest, team, hub.api_status = platform.contest(split="practice"), platform.user(), 503
    entered, pauses = enter(team, contest, image := push("shout")), []
    while sum(pauses) < 3000:
        delay = team.until(entered, "preparing")["delay"]
        pauses.append(round(seconds_until(delay["next_try_at"])))
        platform.wait(seconds=pauses[-1] + 1)
    assert (delay["digest"], pauses[0] <= 5, 890 < pauses[-1] <= 900, len(pauses) < 20) == (None, True, True, True)

    hub.api_status, hub.cdn_status = None, 403
    assert team.until(entered, "preparing")["delay"]["digest"]
    push("whisper", name=image)
    hub.cdn_status = None
    platform.wait(minutes=16)
    assert team.until(entered, "scored")["score"]["score"] == 1


def test_after_three_days_it_is_refused_as_the_platforms_fault(platform, push, hub):
    team, hub.api_status = platform.user(), 503
    pending = team.post("methods", {"manifest": manifest(push("shout"))})
    assert team.until(pending, "preparing")["delay"]
    platform.wait(days=3)
    refused = team.until(pending, "refused")
    assert (refused["error"]["code"], refused["delay"]) == ("platform", None)


def test_a_batch_says_what_it_waits_for_and_a_withdrawal_ends_the_wait(platform, push, hub):
    contest, team, hub.pulls_left = platform.contest(), platform.user(), {None: 0}
    entered = team.until(enter(team, contest, push("shout")), "preparing")
    batch = platform.organizer.post(f"{contest.address}/batches")
    assert batch["submissions"][0]["delay"] == entered["delay"]
    team.post(f"{entered['url']}/withdraw")
    hub.requests.clear()
    platform.wait(hours=1)
    assert platform.organizer.until(batch, "finished") and hub.requests == []


def test_a_private_image_waits_too_and_its_token_is_never_stored(platform, push, hub, monkeypatch):
    monkeypatch.setattr(delays, "RENEWAL_SECONDS", 0.05)
    contest, team, hub.pulls_left = platform.contest(split="practice"), platform.user(), {TEAM[0]: 0}
    hub.retry_after, before = "100", set(threading.enumerate())
    entered = enter(team, contest, push("shout", private=True), pull_token=TEAM[1])
    assert "allows this login no more pulls" in entered["delay"]["reason"] and entered["delay"]["digest"]
    files = [path for path in platform.store.settings.home.rglob("*") if path.is_file()]
    assert not any(TEAM[1].encode() in path.read_bytes() for path in files)

    hub.pulls_left.clear()
    platform.wait(seconds=101)
    eventually(lambda: all(thread in before or "_hold_token" not in thread.name for thread in threading.enumerate()))
    assert team.until(entered, "scored")["score"]["score"] == 1


def test_a_restart_ends_a_private_images_wait_with_the_cause(platform, push, hub, monkeypatch):
    monkeypatch.setattr(fetching, "_hold_token", lambda *_: None)
    contest, team, hub.cdn_status = platform.contest(), platform.user(), 403
    entered = team.until(enter(team, contest, push("shout", private=True), pull_token=TEAM[1]), "preparing")
    platform.wait(minutes=3)
    error = team.until(entered, "rejected")["error"]
    assert (error["code"], "restarted" in error["message"]) == ("platform", True)
