"""Baselines and the overall ranking, in a real browser."""

from playwright.sync_api import expect

from tests.fixtures.browser import click
from tests.fixtures.contest import Contest, add_toy_task
from tests.fixtures.scored import plant
from tests.fixtures.server import unique


def test_marking_a_baseline_gives_its_ranks_to_the_teams(visit, server, organizer, toy_task, tiny_images):
    tasks = [toy_task, add_toy_task(organizer, tiny_images, unique("second"))]
    contest = Contest(organizer, toy_task, tasks=tasks, overall="mean-rank")
    ink, quill = unique("ink"), unique("quill")
    plant(server.store, contest.name, "practice", organizer.name, [1, 1], name="otsu")
    plant(server.store, contest.name, "practice", ink, [1, 0])
    plant(server.store, contest.name, "practice", ink, [1, 0], task=tasks[1])
    plant(server.store, contest.name, "practice", quill, [0, 0])

    page = visit(f"/{contest.address}/leaderboards/{toy_task}", organizer)
    ranks, rows = page.locator(".rank b"), page.locator("tbody tr")
    expect(ranks).to_have_text(["1", "2", "3"])
    click(page, "otsu")
    click(page, "Mark as baseline")
    click(page, f"{toy_task} · practice")
    expect(ranks).to_have_text(["–", "1", "2"])
    expect(rows.first.locator(".badge")).to_have_text("baseline")
    click(page, "Rank")
    expect(ranks).to_have_text(["2", "1", "–"])

    click(page, "Overall ranking")
    expect(rows.get_by_role("rowheader")).to_have_text([ink, quill])
    expect(page.locator(".score")).to_have_text(["1.00", "2.00"])
    expect(rows.last).to_contain_text("no ranked entry")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert f"1,{ink},1.0," in download.value.path().read_text()
    click(page, "final")
    expect(page.get_by_role("main")).to_contain_text("No entry has a score yet")
