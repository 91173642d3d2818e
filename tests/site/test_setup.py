"""A host sets up a competition with no shell, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect

from diva_platform.demo.manuscripts import write_page
from tests.fixtures.browser import click
from tests.fixtures.contest import Contest, zip_of
from tests.fixtures.server import unique


def drop(page, zone, path):
    zone.scroll_into_view_if_needed()
    box, session = zone.bounding_box(), page.context.new_cdp_session(page)
    drag = {"x": box["x"] + 5, "y": box["y"] + 5, "data": {"items": [], "files": [str(path)], "dragOperationsMask": 1}}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", drag | {"type": kind})


def refused(page, button="Save"):
    page.get_by_role("button", name=button, exact=True).click()
    return expect(page.locator(".save").get_by_role("alert"))


@pytest.mark.long
def test_from_a_folder_to_a_corrected_truth(visit, server, tmp_path):
    host, name, data = server.user(host=True), unique("cup"), tmp_path / "My pages"
    for seed, split in enumerate(("train", "test")):
        made = write_page(tmp_path, split, seed=seed)
        (data / split).mkdir(parents=True)
        made["image"].rename(data / split / "p1.jpg")
        made["pixel_truth"].rename(data / split / "p1_gt.png")
    (late := tmp_path / "late" / "test").mkdir(parents=True)
    (data / "test/p1_gt.png").rename(late / "p1_gt.png")
    (data / "notes.md").write_text("Mine.")

    page = visit("/", host, timezone_id="Asia/Kolkata")
    click(page, "New competition")
    page.get_by_label("Title").fill(name.replace("-", " ").title())
    page.get_by_label("Description", exact=True).fill("Find the **glosses**.")
    page.get_by_role("checkbox", name="hisdoc-layout").check()
    refused(page, "Create the draft").to_contain_text("Upload your data")
    page.get_by_label("Choose a folder").set_input_files(data)
    items = page.get_by_role("region", name="Items")
    expect(items).to_contain_text("1 of 2 items have no pixel_truth")
    expect(items).to_contain_text("notes.md")
    drop(page, page.locator("#data .dropzone"), late)
    expect(items).to_contain_text("pixel_truth is test/p1_gt.png")
    expect(page.get_by_label("Who sees train")).to_have_value("")
    page.get_by_label("Who sees train").select_option("public")
    final = page.get_by_role("group", name="Phase 2")
    final.get_by_label("Closes").fill("2099-06-25T23:59")
    page.get_by_label("Co-organizers").fill(f"{host.name}, nobody-at-all")
    refused(page, "Create the draft").to_contain_text("Co-organizers: there is no account named 'nobody-at-all'")
    assert "422" in page.errors.pop()
    assert host.request("GET", f"datasets/{name}").status_code == 404
    page.get_by_label("Co-organizers").fill("")
    click(page, "Create the draft")

    saved = host.get(f"competitions/{name}/manifest")["manifest"]["phases"]
    assert [(one["split"], one.get("closes")) for one in saved] == [
        ("train", None),
        ("test", "2099-06-25T23:59:00+05:30"),
    ]
    assert server.anonymous.request("GET", f"competitions/{name}").status_code == 404
    page.get_by_label("Bundled method").select_option("diva/blank-layout")
    page.get_by_label("In the phase").select_option("final")
    click(page, "Enter the baseline")
    expect(page.get_by_role("row", name="blank-layout")).to_contain_text("scored")
    click(page, "Publish")
    shown = server.anonymous.get(f"datasets/{name}")["splits"]
    assert {one["name"]: one["visibility"] for one in shown} == {"train": "public", "test": "hidden"}

    shutil.copy(data / "train/p1_gt.png", late / "p1_gt.png")
    (late / "p7_gt.png").write_text("")
    page.locator("#correct").get_by_label("Choose a folder").set_input_files(late)
    plan = page.get_by_role("region", name="What would change")
    expect(plan).to_contain_text("1 file would change")
    expect(plan).to_contain_text("p7_gt.png: no item")
    click(page, "Correct and re-score")
    expect(page.get_by_role("row", name="blank-layout")).to_contain_text("→")

    click(page, "Set up")
    click(page, "Delete the competition")
    click(page, "Your datasets")
    click(page, "Delete")
    expect(page.get_by_role("main")).to_contain_text("take 0 Bytes")


def test_a_flat_zip_and_pasted_yaml(visit, server, toy_task, tmp_path):
    host, name = server.user(host=True), unique("flat")
    pairs = {f"x/{n}{mark}.txt": "ink" for n in range(10) for mark in ("", ".gt")}
    (tmp_path / "flat.zip").write_bytes(zip_of(pairs | {"x/10.txt": "It has no truth."}))
    (tmp_path / "bad.zip").write_text("no zip")
    page = visit("/new-competition", host)
    page.get_by_text("The same as YAML").click()
    page.get_by_label("YAML", exact=True).fill(f"kind: competition\nname: {name}\ntask: {toy_task}")
    page.get_by_role("button", name="Fill the form").click()
    expect(page.get_by_role("alert")).to_contain_text("line 3: task: There is no such key")
    phases = "[{name: only, split: test, per_day: 2}]"
    page.get_by_label("YAML", exact=True).fill(
        f"{{kind: competition, name: {name}, dataset: {name}, tasks: {toy_task}, phases: {phases}}}"
    )
    page.get_by_role("button", name="Fill the form").click()
    expect(page.get_by_label("Entries in 24 hours")).to_have_value("2")

    page.get_by_label("Choose a ZIP").set_input_files(tmp_path / "bad.zip")
    expect(page.get_by_role("alert")).to_contain_text("cannot be read as a ZIP")
    assert ["422" in page.errors.pop() for _ in range(2)] == [True, True]
    page.get_by_label("Choose a ZIP").set_input_files(tmp_path / "flat.zip")
    items = page.get_by_role("region", name="Items")
    page.get_by_role("button", name="Leave out the items that lack a file").click()
    expect(items).to_contain_text("test: 10 items")
    page.get_by_label("Path of truth").fill("{item}_gt.txt")
    expect(items).to_contain_text("test/0 lacks its truth")
    page.get_by_label("Path of truth").fill("{item}.gt.txt")
    page.get_by_role("button", name="Make the public split").click()
    expect(items).to_contain_text("training: 3 items")
    click(page, "Create the draft")
    assert [tuple(one.values()) for one in host.get(f"datasets/{name}")["splits"]] == [
        ("test", "hidden", 7),
        ("training", "public", 3),
    ]


def test_a_stale_form_takes_in_a_colleagues_changes(visit, organizer, team, toy_task):
    figure = {"task": toy_task, "method": "old", "score": 0.5, "citation": "2017"}
    phase = {"name": "final", "split": "test", "opens": "2020-10-25T01:30:17.123456+00:00", "published": [figure]}
    contest = Contest(organizer, toy_task, phases=[phase], organizers=[team.name], base_images={"z": "z:1", "a": "a:1"})
    page = visit(f"/{contest.address}/setup", team, timezone_id="Europe/Zurich")
    page.get_by_label("Entries for each team").fill("four")
    refused(page).to_contain_text("Phase 1, Entries for each team: Not a valid integer")
    assert "422" in page.errors.pop()
    page.get_by_label("Entries for each team").fill("4")
    organizer.post(f"{contest.address}/phases/final/extend", {"closes": "2099-01-01T12:00:30Z", "confirm": True})
    before = organizer.get(f"{contest.address}/manifest")["manifest"]

    refused(page).to_contain_text("phases.final.closes")
    expect(page.get_by_label("Closes")).to_have_value("2099-01-01T13:00")
    click(page, "Save")
    expect(page.locator("#saved")).to_contain_text("Saved.")
    after = organizer.get(f"{contest.address}/manifest")["manifest"]
    assert after == before | {"phases": [before["phases"][0] | {"per_team": 4}]}
    assert list(after["base_images"]) == ["z", "a"]
