"""How many entries a team may make."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from diva_platform import clock
from diva_platform.competitions import rules
from diva_platform.store.models import Submission
from tests.fixtures.contest import Contest, zip_of
from tests.fixtures.in_process import BY_ITEM

ANSWERS = {"p1": "INK", "p2": "QUILL"}
RIGHT = {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}


def contest_with(organizer, task, **phase):
    phase = {"name": "only", "split": "practice", "ways": ["results", "image"], "run": "by-organizer"} | phase
    return Contest(organizer, task, phases=[phase])


def send(team, contest, answers=ANSWERS):
    files = {"results": ("r.zip", zip_of({f"{item}.txt": text for item, text in answers.items()}))}
    return team.request("POST", f"{contest.address}/submissions", data={"task": contest.task}, files=files)


def quota(team, contest):
    return team.get(contest.address)["phases"][0]["tasks"][0]["quota_left"]


@pytest.mark.parametrize("limit", ["per_team", "per_day"])
def test_a_quota_holds_under_simultaneous_requests(organizer, team, toy_task, limit):
    contest = contest_with(organizer, toy_task, **{limit: 3})
    with ThreadPoolExecutor(20) as pool:
        statuses = sorted(pool.map(lambda _: send(team, contest).status_code, range(20)))
    assert statuses == [202] * 3 + [429] * 17
    assert team.get(f"{contest.address}/submissions")["total"] == 3


def test_a_daily_quota_comes_back_after_a_day_and_a_total_one_never(platform, monkeypatch):
    organizer, team = platform.organizer, platform.user()
    contest = contest_with(organizer, BY_ITEM, per_team=5, per_day=1)
    sent = send(team, contest).json()

    def left(**later):
        with monkeypatch.context() as patch, platform.store.read() as session:
            time = clock.now() + timedelta(**later)
            patch.setattr(clock, "now", lambda: time)
            submission = session.get_one(Submission, sent["id"])
            return rules.quota_left(session, submission.leaderboard, submission.account_id)

    assert (left(hours=23), left(hours=25)) == (rules.Quota(4, 0), rules.Quota(4, 1))


def test_refusals_use_no_quota(platform):
    organizer, team = platform.organizer, platform.user()
    contest = contest_with(organizer, BY_ITEM, per_team=1)
    assert send(team, contest, {"p1": "INK"}).json()["status"] == "rejected"
    assert contest.submit(team, "crash")["status"] == "rejected"
    assert quota(team, contest)["total"] == 1


def test_withdrawing_gives_quota_back_only_before_anything_ran(platform):
    organizer, team = platform.organizer, platform.user()
    contest = contest_with(organizer, BY_ITEM, per_team=1)
    assert (
        team.diva_json("submission", "withdraw", contest.name, send(team, contest).json()["id"])["status"]
        == "withdrawn"
    )
    second = send(team, contest).json()
    assert [one["id"] for one in contest.batch()["submissions"]] == [second["id"]]
    team.post(f"{second['url']}/withdraw")
    assert contest.entries() == []
    assert send(team, contest).status_code == 429


def quota_left(team, contest):
    return team.get(contest.address)["phases"][0]["tasks"][0]["quota_left"]


@pytest.mark.parametrize("limit", ["per_team", "per_day"])
@pytest.mark.parametrize("retry", ["batches", "rescore"])
def test_a_retry_never_passes_the_quota(platform, limit, retry):
    contest, team = platform.contest(**{limit: 1}), platform.user()
    lost = team.post(f"{contest.address}/submissions", {"task": "shout", "image": "shout"})
    platform.work(runs=2)
    assert platform.lose_a_run()
    team.until(lost, "failed")
    second = contest.upload(team, RIGHT)

    again = platform.organizer.post(f"{contest.address}/{retry}")
    platform.work()

    assert [one["submission"] for one in contest.entries()] == [second["id"]]
    assert lost["id"] in again["warnings"][0]
    assert "has since used its place" in team.get(lost["url"])["error"]["message"]


def test_a_fault_of_the_platform_uses_no_quota_until_it_is_mended(platform):
    contest, team = platform.contest(per_team=1), platform.user()
    lost = team.post(f"{contest.address}/submissions", {"task": "shout", "image": "shout"})
    platform.work(runs=2)
    platform.lose_a_run()
    assert team.until(lost, "failed")["error"]["code"] == "platform"
    assert quota_left(team, contest)["total"] == 1
    assert [one["status"] for one in contest.batch()["submissions"]] == ["scored"]
    assert quota_left(team, contest)["total"] == 0
