"""Dates, quotas and fair shares."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from diva_platform import accounts, clock
from diva_platform.competitions import phases, rules
from diva_platform.runs import queueing
from diva_platform.store.models import Purpose, Submission
from tests.fixtures.contest import Contest, zip_of

ANSWERS = {"p1": "INK", "p2": "QUILL"}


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


def test_a_daily_quota_comes_back_after_a_day_and_a_total_one_never(server, organizer, team, toy_task, monkeypatch):
    contest = contest_with(organizer, toy_task, per_team=5, per_day=1)
    sent = send(team, contest).json()

    def left(**later):
        with monkeypatch.context() as patch, server.store.read() as session:
            time = clock.now() + timedelta(**later)
            patch.setattr(clock, "now", lambda: time)
            submission = session.get_one(Submission, sent["id"])
            return rules.quota_left(session, submission.leaderboard, submission.account_id)

    assert (left(hours=23), left(hours=25)) == (rules.Quota(4, 0), rules.Quota(4, 1))


def test_refusals_use_no_quota(organizer, team, toy_task, tiny_images):
    contest = contest_with(organizer, toy_task, per_team=1)
    assert send(team, contest, {"p1": "INK"}).json()["status"] == "rejected"
    assert contest.submit(team, tiny_images.push("exit 1"))["status"] == "rejected"
    assert quota(team, contest)["total"] == 1


def test_withdrawing_gives_quota_back_only_before_anything_ran(organizer, team, toy_task):
    contest = contest_with(organizer, toy_task, per_team=1)
    assert (
        team.diva_json("submission", "withdraw", contest.name, send(team, contest).json()["id"])["status"]
        == "withdrawn"
    )
    second = send(team, contest).json()
    assert [one["id"] for one in contest.batch()["submissions"]] == [second["id"]]
    team.post(f"{second['url']}/withdraw")
    assert contest.entries() == []
    assert send(team, contest).status_code == 429


def test_a_phase_keeps_its_dates_until_the_deadline_is_extended(organizer, team, toy_task):
    assert (
        "opens at 2999-01-01 09:00 +0900"
        in send(team, contest_with(organizer, toy_task, opens="2999-01-01T09:00+09:00")).text
    )
    contest = contest_with(organizer, toy_task, closes="2020-06-25T23:59:00+02:00")
    assert "closed at 2020-06-25 21:59 UTC" in send(team, contest).text
    for wrong, cause in [("2999-01-01T12:00", "with its zone"), ("2021-01-01T12:00Z", "must be after")]:
        assert cause in organizer.request("POST", f"{contest.address}/phases/only/extend", json={"closes": wrong}).text

    assert organizer.diva_json("phase", "extend", contest.name, "only", "2999-01-01T12:00+02:00")["open"]
    organizer.post("competitions", {"manifest": contest.manifest})
    assert send(team, contest).status_code == 202


def test_a_late_team_takes_turns_with_one_that_filled_the_queue(server, contest):
    early, late = server.user(), server.user()
    with server.store.write() as session:
        board = phases.get_competition(session, contest.name).phases[0].leaderboards[0]
        runs = [
            (
                team,
                queueing.start(
                    session, queueing.Order(board.evaluator, Purpose.ITEM, accounts.get(session, team.name).id)
                ),
            )
            for team in [early] * 5 + [late] * 2
        ]
        in_turn = [team for team, run in sorted(runs, key=lambda pair: queueing.queue_position(session, pair[1]))]
        session.rollback()
    assert in_turn == [early, late, early, late, early, early, early]
