import pytest

from tests.fixtures.contest import Contest
from tests.fixtures.in_process import BY_ITEM

ONLINE = [{"name": "only", "split": "practice", "ways": "online"}]


def enter(team, contest, task=None):
    body = {"task": task or contest.task, "online": True}
    return team.request("POST", f"{contest.address}/submissions", json=body)


def join(team, contest, **body):
    return team.request("PUT", f"{contest.address}/teams/{team.name}", json=body)


def test_a_team_waits_for_approval_and_a_refusal_sticks(platform):
    organizer, team = platform.organizer, platform.user()
    contest = Contest(organizer, BY_ITEM, phases=ONLINE, signup="approved")
    assert "diva join" in enter(team, contest).text
    details = ["--member", "A. Scribe", "--member", "B. Scribe", "--affiliation", "Abbey", "--contact", "a@example.org"]
    assert "once an organizer approves" in team.diva("join", contest.name, *details).stdout
    assert "is pending" in enter(team, contest).text

    assert organizer.diva_json("team", "approve", contest.name, team.name)["status"] == "approved"
    assert enter(team, contest).status_code == 202
    assert join(team, contest, contact="b@example.org").json()["status"] == "approved"
    listed = organizer.diva("team", "list", contest.name).stdout
    assert "A. Scribe, B. Scribe" in listed and "b@example.org" in listed

    organizer.post(f"{contest.address}/teams/{team.name}/refuse")
    assert join(team, contest).json()["status"] == "refused"


def test_only_an_invited_team_can_join(platform):
    organizer, team = platform.organizer, platform.user()
    contest = Contest(organizer, BY_ITEM, phases=ONLINE, signup="by-invitation")
    assert "by invitation" in join(team, contest).text
    assert organizer.post(f"{contest.address}/teams/{team.name}/invite")["status"] == "invited"
    assert enter(team, contest).status_code == 403
    assert join(team, contest).json()["status"] == "approved"
    assert enter(team, contest).status_code == 202


def test_a_team_enters_only_the_tasks_that_it_registered_for(platform):
    organizer, team = platform.organizer, platform.user()
    other = platform.add_task("other")
    contest = Contest(organizer, BY_ITEM, phases=ONLINE, tasks=[BY_ITEM, other])
    assert "has no task 'dance'" in join(team, contest, tasks=["dance"]).text
    join(team, contest, tasks=[other])
    assert [enter(team, contest, task).status_code for task in (BY_ITEM, other)] == [403, 202]


@pytest.mark.parametrize("signup", ["approved", "by-invitation"])
def test_an_organizer_registers_a_team_outright(platform, signup):
    organizer, team = platform.organizer, platform.user()
    contest = Contest(organizer, BY_ITEM, phases=ONLINE, signup=signup)
    assert organizer.request("PUT", f"{contest.address}/teams/{team.name}", json={}).json()["status"] == "approved"
