"""What a host and its teams do between the call for entries and the release, in a real browser."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.fixtures.browser import click
from tests.fixtures.contest import SHOUT, Contest

ANSWERS = {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}


def refused(page, button, cause):
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text(cause)
    page.errors.clear()


@pytest.mark.long
def test_a_host_sets_dates_refuses_a_team_and_releases(visit, server, organizer, team, toy_task):
    host = server.user()
    accounts = visit(f"/accounts?q={host.name}", organizer)
    with accounts.expect_navigation():
        accounts.locator(f"form[action$='/{host.name}/host'] button").click()
    phase = {"name": "final", "split": "test", "ways": ["results"], "run": "by-organizer", "results": "on-release"}
    contest = Contest(host, toy_task, phases=[phase])
    contest.upload(team, ANSWERS)
    page = visit(f"/{contest.address}/organize", host, timezone_id="Asia/Tokyo", locale="en-GB")
    expect(page.get_by_role("link", name="Accounts")).to_have_count(0)

    deadline = page.get_by_label("Any future time")
    deadline.fill("2020-07-01T09:00")
    refused(page, "Set the deadline", "GMT+9")
    expect(deadline).to_have_value("2020-07-01T09:00")
    for year in (2128, 2127):
        deadline.fill(f"{year}-07-01T09:00")
        click(page, "Set the deadline")
        assert f"close on 1 Jul {year}, 09:00" in page.questions[-1]
    closes = host.get(contest.address)["phases"][0]["closes"]
    assert datetime.fromisoformat(closes) == datetime(2127, 7, 1, tzinfo=UTC)

    page.get_by_text("Extensions for single teams").click()
    page.get_by_label("Team", exact=True).fill(team.name)
    page.get_by_label("Its deadline").fill("2127-07-02T09:00")
    click(page, "Give the extension")
    expect(visit(f"/{contest.address}/submissions", team).get_by_text("Your team has an extension")).to_contain_text(
        "2127"
    )
    click(page, "Take back")

    click(page, "Release results")
    assert "still open to every team" in page.questions[-1] and "when they get one: 1" in page.questions[-1]
    click(page, "Refuse")
    assert "its entries stay" in page.questions[-1]
    click(page, "1 entry")
    expect(page.get_by_role("heading", name=f"Submissions of {team.name}")).to_be_visible()
    click(page, "results")
    click(page, "Mark as baseline")
    expect(page.get_by_role("status")).to_contain_text("baseline")
    click(page, "Organize")
    click(page, "audit log")
    expect(page.get_by_role("row", name="extend-for-team").last).to_contain_text(team.name)


@pytest.mark.long
def test_colleagues_form_a_team_and_get_help_on_a_hidden_failure(visit, server, team, toy_task, tiny_images):
    host, colleague = server.user(host=True), server.user()
    contest = Contest(host, toy_task, phases=[{"name": "final", "split": "test"}], rules="No outside data.")
    founding = visit(f"/{contest.address}/submissions", team)
    expect(founding.get_by_text("Join the competition first.")).to_be_visible()
    founding.get_by_label("I accept the").check()
    click(founding, "Join")
    founding.get_by_label("colleague").fill("nobody")
    refused(founding, "Invite", "There is no account named 'nobody'")
    founding.get_by_label("colleague").fill(colleague.name)
    click(founding, "Invite")

    joining = visit(f"/{contest.address}/submissions", colleague)
    joining.get_by_role("region", name="Invitation").get_by_label("I accept the").check()
    click(joining, f"Join {team.name}")
    image = tiny_images.push(f'grep -q gloss "$1" && echo "<b>no glosses</b>" && exit 1; {SHOUT}')
    entry = contest.submit(colleague, image)
    founding.reload()
    click(founding, f"{entry['method']} v1")
    expect(founding.get_by_text("An organizer can read the log")).to_be_visible()

    helping = visit(f"/{contest.address}/submissions/{entry['id']}", host)
    helping.get_by_role("row", name="t2").get_by_role("link", name="Log").click()
    helping.get_by_label("A note with it").fill("Look at <i>this</i>.")
    click(helping, "Share with the team")
    founding.reload()
    expect(founding.get_by_role("article")).to_contain_text("Look at <i>this</i>.<b>no glosses</b>")
    expect(founding.get_by_role("main").get_by_text("t2", exact=True)).to_have_count(0)

    click(joining, "Leave")
    expect(joining.get_by_text("cannot take part in another")).to_be_visible()
