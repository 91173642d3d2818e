"""Moving a deadline, an extension for one team, and what is said before a release."""

from datetime import datetime

import pytest

from tests.fixtures.in_process import BY_ITEM

ANSWERS = {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}


def enter(user, contest, **body):
    return user.request("POST", f"{contest.address}/submissions", json={"task": BY_ITEM, "image": "shout"} | body)


@pytest.fixture
def extended(platform):
    """The phase closed an hour ago, and one team has a day more."""
    contest, team = platform.contest(BY_ITEM, closes=platform.soon(hours=1)), platform.user()
    platform.organizer.diva("phase", "extend", contest.name, "final", platform.soon(hours=26), "--team", team.name)
    platform.wait(hours=2)
    return contest, team


def test_a_deadline_moves_to_any_future_time_with_a_confirmation(platform):
    organizer, contest = platform.organizer, platform.contest(BY_ITEM)

    def move(closes, **body):
        return organizer.request("POST", f"{contest.address}/phases/final/extend", json={"closes": closes} | body)

    assert move("2128-06-25T23:59+02:00").ok
    assert "must be after 2128-06-26 06:59 +0900. To bring it forward" in move("2127-06-25T23:59+09:00").text
    assert "To end a phase now" in move("2020-01-01T00:00Z", confirm=True).text
    moving = ("phase", "move", contest.name, "final", "2127-06-25T23:59+02:00")
    assert "Let the phase final close at" in organizer.diva(*moving, fails=True).stderr
    assert organizer.get(contest.address)["phases"][0]["closes"].startswith("2128")
    assert organizer.diva_json(*moving, "--yes")["closes"].startswith("2127-06-25T")
    (record,) = organizer.get("audit", action="move-deadline")["entries"]
    assert [datetime.fromisoformat(record["details"][key]).year for key in ("before", "closes")] == [2128, 2127]


def test_an_extension_is_for_one_team_and_on_record(platform, extended):
    contest, team = extended
    organizer, other, colleague = platform.organizer, platform.user(), platform.user()
    phases = [user.get(contest.address)["phases"][0] for user in (team, other)]
    assert [(one["open"], bool(one["extended_to"]), "extensions" in one) for one in phases] == [
        (True, True, False),
        (False, False, False),
    ]
    assert f"final closes for {team.name} at" in organizer.diva("phase", "list", contest.name).stdout
    assert organizer.get("audit", action="extend-for-team")["entries"][0]["details"]["team"] == team.name
    assert "closed at" in enter(other, contest).text

    entry = contest.upload(team, ANSWERS)
    team.request("PUT", f"{contest.address}/teams/{team.name}/accounts/{colleague.name}")
    colleague.diva("join", contest.name, "--team", team.name)
    assert colleague.diva_json("submission", "choose", contest.name, entry["id"])["final"]
    online = enter(colleague, contest, image="", online=True).json()
    contest.batch()
    assert team.get(f"{online['url']}/next")["item"] == "t1"

    platform.wait(days=1)
    assert "closed at" in enter(team, contest).text
    contest.batch()
    assert team.get(online["url"])["status"] == "rejected"


def test_nothing_comes_out_for_a_closed_phase_while_one_team_can_still_enter(platform, extended):
    contest, team = extended
    contest.upload(team, ANSWERS)
    opening = (f"datasets/{contest.name}/splits/test/open", {"visibility": "public"})
    assert "groups" not in contest.entries(team)[0]
    assert "is not over" in platform.organizer.request("POST", opening[0], json=opening[1]).text
    platform.wait(days=1)
    assert "groups" in contest.entries(team)[0]
    platform.organizer.post(*opening)


@pytest.mark.parametrize("ending", [("extend", "none", "--team"), ("close",)])
def test_an_extension_ends_when_it_is_taken_back_or_the_phase_is_closed(platform, extended, ending):
    contest, team = extended
    act, *rest = ending
    platform.organizer.diva("phase", act, contest.name, "final", *rest, *[team.name] * bool(rest))
    assert "closed at" in enter(team, contest).text


def test_an_extension_is_refused_where_it_would_mean_nothing_or_too_much(platform):
    organizer, team = platform.organizer, platform.user()
    contest = platform.contest(BY_ITEM, results="on-release")
    phase = f"{contest.address}/phases/final"

    def extend(**span):
        return organizer.request("PUT", f"{phase}/extensions/{team.name}", json={"closes": platform.soon(**span)}).text

    assert "has no deadline" in extend(days=1)
    organizer.post(f"{phase}/extend", {"closes": platform.soon(days=2)})
    assert "must be after" in extend(days=1)
    for act in ("close", "release"):
        organizer.post(f"{phase}/{act}")
    assert "its results are out" in extend(days=3)


def test_before_a_release_the_open_phase_and_the_unscored_entries_are_told(platform):
    organizer, team = platform.organizer, platform.user()
    contest = platform.contest(BY_ITEM, results="on-release", run="by-organizer", closes=platform.soon(hours=1))
    contest.upload(team, ANSWERS)

    def warnings():
        return " ".join(organizer.get(f"{contest.address}/phases/final/release")["warnings"])

    assert "still open to every team" in warnings() and "when they get one: 1" in warnings()
    organizer.diva("phase", "extend", contest.name, "final", platform.soon(hours=3), "--team", team.name)
    platform.wait(hours=2)
    assert "still open to a team that has an extension" in warnings()
    assert not organizer.get(contest.address)["phases"][0]["released"]
    platform.wait(hours=2)
    contest.batch()
    assert warnings() == ""
