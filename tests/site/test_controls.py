"""The controls that lie off the three journeys, in a real browser."""

import hashlib
import os

import pytest
from playwright.sync_api import expect

from tests.fixtures.browser import click
from tests.fixtures.contest import SHOUT, Contest, manifest, zip_of


def drop(page, label, path):
    """Chromium's own drag from outside the window, which Playwright has no call for."""
    zone = page.locator(".drop", has_text=label)
    zone.scroll_into_view_if_needed()
    box, session = zone.bounding_box(), page.context.new_cdp_session(page)
    drag = {"x": box["x"] + 5, "y": box["y"] + 5, "data": {"items": [], "files": [str(path)], "dragOperationsMask": 1}}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", drag | {"type": kind})
    expect(zone.locator("input")).to_have_value(f"C:\\fakepath\\{path.name}")


def test_a_batch_is_cancelled_and_retried(visit, organizer, team, contest, tiny_images):
    waiting = contest.submit(team, tiny_images.push(f'grep -q ink "$1" || sleep 600; {SHOUT}'), phase="final")
    page = visit(f"/{contest.address}/organize", organizer)
    page.get_by_role("region", name="final").get_by_role("button", name="Launch a batch").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("status")).to_contain_text("cancelled")
    assert team.get(waiting["url"])["status"] == "waiting"

    click(page, "Retry what final is owed")
    expect(page.get_by_role("status")).to_contain_text("running 0 of 3")
    batches = organizer.get(f"{contest.address}/batches")["batches"]
    assert [batch["status"] for batch in batches] == ["running", "cancelled"]
    team.post(f"{waiting['url']}/withdraw")
    expect(page.get_by_role("status")).to_contain_text("finished")


def test_a_team_is_invited(visit, organizer, team, toy_task):
    contest = Contest(organizer, toy_task, signup="by-invitation")
    page = visit(f"/{contest.address}/organize", organizer)
    page.get_by_label("The account to invite").fill(team.name)
    click(page, "Invite")
    expect(page.get_by_role("row", name=team.name)).to_contain_text("invited")


def test_an_entry_is_disqualified_reinstated_chosen_and_withdrawn(visit, organizer, team, contest):
    entry = contest.upload(team, {"p1": "INK", "p2": "QUILL"}, phase="practice")
    address = f"/{contest.address}/submissions/{entry['id']}"
    judge = visit(address, organizer)
    judge.get_by_label("Reason to disqualify").fill("Trained on the test set.")
    click(judge, "Disqualify")
    own = visit(address, team)
    expect(own.get_by_text("Trained on the test set.")).to_be_visible()

    click(judge, "Reinstate")
    own.reload()
    click(own, "Choose as final")
    assert team.get(entry["url"])["final"] is True
    click(own, "Unmark as final")
    assert team.get(entry["url"])["final"] is False
    own.get_by_label("Description").fill("A threshold.")
    click(own, "Save the description")
    expect(own.locator(".lead")).to_have_text("A threshold.")
    click(own, "Withdraw")
    expect(own.get_by_role("status")).to_contain_text("withdrawn")


@pytest.mark.long
def test_an_archive_and_a_program_are_dropped_in(visit, organizer, team, toy_task, tiny_images, tmp_path):
    phase = {"name": "practice", "split": "practice", "ways": ["archive", "program"]}
    contest = Contest(organizer, toy_task, phases=[phase], base_images={"busybox": tiny_images.make(cmd=["/bin/sh"])})
    (tmp_path / "image.tar").write_bytes(tiny_images.archive(SHOUT))
    (tmp_path / "program.zip").write_bytes(zip_of({"run.sh": f"#!/bin/sh\n{SHOUT}\n"}))
    page = visit(f"/{contest.address}", team)
    for way, label, file in [
        ("archive", "Image archive", "image.tar"),
        ("program", "One file, or a ZIP", "program.zip"),
    ]:
        click(page, "Take part")
        page.get_by_label("What you hand in").select_option(way)
        drop(page, label, tmp_path / file)
        click(page, "Submit")
        expect(page.locator(".figures .main dd")).to_have_text("1.0000")
    assert {entry["way"] for entry in contest.entries()} == {"archive", "program"}


def test_the_form_follows_the_rules_of_the_chosen_phase(visit, organizer, team, toy_task):
    phases = [
        {"name": "spent", "split": "practice", "ways": ["results"], "per_team": 1},
        {"name": "sets", "split": "test", "ways": ["image", "online"], "modes": ["set"]},
    ]
    contest = Contest(organizer, toy_task, phases=phases)
    contest.upload(team, {"p1": "INK", "p2": "QUILL"})
    page = visit(f"/{contest.address}/submissions", team)
    expect(page.get_by_text("has used its quota")).to_be_visible()
    expect(page.get_by_role("button", name="Submit")).to_have_count(0)
    page.locator("[name=phase]").select_option("sets")
    expect(page.locator("#way option:not([disabled])")).to_have_count(2)
    expect(page.get_by_label("Each run gets")).to_have_value("set")
    page.get_by_label("What you hand in").select_option("online")
    expect(page.get_by_text("--phase sets --online")).to_be_visible()


@pytest.mark.long
def test_a_large_file_outlasts_a_broken_connection(visit, organizer, team, toy_task, tiny_images, tmp_path):
    phase = {"name": "practice", "split": "practice", "ways": ["program"]}
    contest = Contest(organizer, toy_task, phases=[phase], base_images={"busybox": tiny_images.make(cmd=["/bin/sh"])})
    content = zip_of({"run.sh": f"#!/bin/sh\n{SHOUT}\n", "weights": os.urandom(17 * 2**20)})
    (tmp_path / "program.zip").write_bytes(content)
    page, offsets = visit(f"/{contest.address}", team), []

    def cut_the_second(route):
        if offset := route.request.headers.get("upload-offset"):
            offsets.append(int(offset))
        return route.abort() if offset and len(offsets) == 2 else route.continue_()

    page.route("**/uploads/*", cut_the_second)
    click(page, "Take part")
    page.get_by_label("Or a link").fill("https://replaced.invalid/by-the-file")
    drop(page, "One file, or a ZIP", tmp_path / "program.zip")
    page.locator("[name=command]").fill("run.sh")
    click(page, "Submit")
    expect(page.locator(".figures .main dd")).to_have_text("1.0000")
    expect(page.locator(".facts").first).to_contain_text(hashlib.sha256(content).hexdigest())
    assert offsets == [0, 2**24, 2**24]
    page.errors.remove("Failed to load resource: net::ERR_FAILED")


def test_a_link_is_entered_in_place_of_a_file(visit, team, contest, file_host):
    page, link = visit(f"/{contest.address}", team), file_host.offer("/results.zip", b"").url
    click(page, "Take part")
    page.get_by_label("What you hand in").select_option("results")
    page.get_by_label("Or a link").fill(link)
    click(page, "Submit")
    expect(page.get_by_role("main")).to_contain_text("127.0.0.1 is not a public address")
    expect(page.locator(".facts").first).to_contain_text(link)


def test_a_call_on_a_dropped_file_is_cancelled(visit, team, tiny_images, tmp_path):
    team.register(manifest(tiny_images.push("sleep 600")))
    (tmp_path / "page.txt").write_text("ink")
    page = visit(f"/methods/{team.name}/shout", team)
    drop(page, "text", tmp_path / "page.txt")
    click(page, "Run")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("status")).to_contain_text("cancelled")


@pytest.mark.long
def test_an_organizer_cancels_a_strangers_call_and_suspends_the_account(visit, organizer, team, tiny_images):
    method = team.register(manifest(tiny_images.push("sleep 600")))
    first, second = (team.request("POST", method["url"], files={"text": ("in.txt", text)}).json() for text in "ab")
    page = visit("/", organizer)
    page.get_by_role("link", name="Runs").click()
    page.get_by_label("Account").fill(team.name)
    click(page, "Show")
    expect(page.get_by_role("button", name="Cancel")).to_have_count(2)
    with page.expect_navigation():
        page.get_by_role("button", name="Cancel").first.click()
    assert team.get(second["url"])["status"] == "cancelled"

    page.get_by_role("link", name=team.name, exact=True).click()
    row = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=team.name, exact=True))
    row.get_by_role("button", name="Suspend").click()
    expect(row).to_contain_text("suspended")
    assert organizer.get(first["url"])["status"] == "cancelled"
    row.get_by_role("button", name="Reinstate").click()
    expect(row).to_contain_text("active")
