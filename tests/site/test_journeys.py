"""A participant, an organizer and a visitor, each in a real browser."""

import io
import re
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from diva_platform.demo.manuscripts import write_page
from tests.fixtures.browser import click
from tests.fixtures.contest import Contest
from tests.fixtures.server import User, unique

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"width": 360, "height": 700}


def test_a_participant_signs_up_submits_and_publishes(visit, server, organizer, toy_task, shouter):
    phase = {"name": "practice", "split": "practice", "ways": ["image", "results"], "per_team": 3}
    contest = Contest(organizer, toy_task, phases=[phase | {"closes": "2099-06-25T23:30:00Z"}], description=MARKUP)
    page = visit(f"/{contest.address}", timezone_id="Asia/Tokyo", locale="en-GB", viewport=PHONE)
    expect(page.locator("time")).to_contain_text(re.compile("26 Jun 2099.*08:30"))
    expect(page.get_by_text(MARKUP)).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    with page.expect_download() as download:
        page.get_by_text("Starter kit", exact=True).click()
    with zipfile.ZipFile(download.value.path()) as kit:
        assert "my-method/Dockerfile" in kit.namelist()

    click(page, "Sign up")
    page.get_by_label("Name").fill(name := unique("quill"))
    page.get_by_label("Password").fill("a long password")
    click(page, "Sign up")
    team = User(server, name, page.locator("#token code").inner_text())
    assert team.get("me")["name"] == name
    click(page, "Continue")

    click(page, "Take part")
    page.locator("[name=image]").fill(shouter)
    page.get_by_label("How to publish").select_option("open-source")
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("alert")).to_contain_text("source")
    assert "422" in page.errors.pop()
    page.get_by_label("How to publish").select_option("closed-source")
    click(page, "Submit")
    expect(page.locator(".figures .main dd")).to_have_text(re.compile(r"1(\.0000)?"))
    assert server.anonymous.get("methods", q=name)["methods"][0]["publish"] == "closed-source"

    click(page, "Take part")
    expect(page.locator("#quota")).to_contain_text("2 in all")
    page.get_by_label("What you hand in").select_option("results")
    files = [{"name": f"{item}.txt", "mimeType": "text/plain", "buffer": b"INK"} for item in ("p1", "p2")]
    page.locator("[name=results]").set_input_files(files[:1])
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("alert")).to_contain_text("p2")
    click(page, "Take part")
    page.get_by_label("What you hand in").select_option("results")
    page.locator("[name=results]").set_input_files(files)
    click(page, "Submit")
    expect(page.locator(".figures .main dd")).to_have_text("0.5000")
    expect(page.locator("#items + div tbody th")).to_have_text(["p2", "p1"])

    click(page, "Leaderboards")
    expect(page.locator("td.score")).to_have_text(["1.0000", "0.5000"])
    click(page, "Accuracy")
    click(page, "Accuracy")
    expect(page.locator("td.score")).to_have_text(["0.5000", "1.0000"])
    with page.expect_download() as download:
        page.get_by_text("CSV").click()
    assert name in download.value.path().read_text()

    page.goto("/account")
    page.get_by_text("Replace my token").click()
    expect(page.locator("#token code")).to_contain_text("diva_")
    assert team.request("GET", "me").status_code == 401
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def test_an_organizer_approves_runs_and_releases(visit, organizer, team, toy_task, tiny_images):
    contest = Contest(organizer, toy_task, signup="approved")
    team.request("PUT", f"{contest.address}/teams/{team.name}", json={"members": [MARKUP]})
    page = visit(f"/{contest.address}/organize", organizer)
    expect(page.get_by_text(MARKUP)).to_be_visible()
    click(page, "Approve")
    picky = tiny_images.push('if grep -q gloss "$1"; then echo no glosses; exit 3; fi; tr a-z A-Z < "$1" > "$2"')
    assert contest.submit(team, picky, phase="final")["status"] == "waiting"

    page.get_by_role("region", name="final").get_by_role("button", name="Launch a batch").click()
    expect(page.get_by_role("status")).to_have_text("finished 3 of 3 items done, 1 failed.")
    click(page, "1 failed")
    click(page, "Log")
    expect(page.locator(".log")).to_contain_text("no glosses")

    public = visit(f"/{contest.address}/leaderboards/{toy_task}?phase=final")
    expect(public.locator(".empty")).to_contain_text("withheld")
    page.goto(f"/{contest.address}/organize")
    click(page, "Release results")
    public.reload()
    expect(public.locator("td.score")).to_have_text("0.6667")

    page.goto("/status")
    expect(page.locator(".badge.alive")).to_be_visible()


@pytest.fixture(scope="module")
def large_page(tmp_path_factory):
    """A synthetic page, enlarged to 32 megapixels and given a scan's grain, with its truth and two predictions."""
    folder, size = tmp_path_factory.mktemp("large"), (4872, 6496)
    write_page(folder / "small", "p1", seed=1, style="psalter")
    with Image.open(folder / "small/image/p1.jpg") as scan, Image.open(folder / "small/pixel_truth/p1.png") as truth:
        grain = np.random.default_rng(1).integers(0, 16, (*size[::-1], 1), np.uint8)
        Image.fromarray(np.maximum(np.asarray(scan.resize(size)), 16) - grain).save(folder / "p1.jpg")
        truth.convert("RGB").resize(size, Image.Resampling.NEAREST).save(folder / "p1.png", compress_level=1)
    return folder


@pytest.mark.long
def test_a_visitor_compares_errors_on_a_large_page(visit, server, organizer, large_page):
    name, labels = unique("large"), large_page / "p1.png"
    (large_page / "all.yaml").write_text(
        f"kind: dataset\nname: {name}\npublic: [all]\n"
        'sources: [{split: all, files: {image: "{item}.jpg", pixel_truth: "{item}.png"}}]\n---\n'
        f"kind: competition\nname: {name}\ndataset: {name}\ntasks: [hisdoc-layout]\n"
        "phases: [{name: practice, split: all, ways: [results]}]\n"
    )
    organizer.diva("add", large_page / "all.yaml")
    Image.new("RGB", (4872, 6496), (0, 0, 1)).save(blank := io.BytesIO(), "PNG", compress_level=1)
    for method, content in {"perfect": labels.read_bytes(), "blank": blank.getvalue()}.items():
        form = {"data": {"task": "hisdoc-layout", "name": method}, "files": {"results": ("p1.png", content)}}
        team = server.user()
        entered = team.request("POST", f"competitions/{name}/submissions", **form).json()
        assert Contest.settled(team, entered)["status"] == "scored"

    page = visit(f"/competitions/{name}/leaderboards/hisdoc-layout", viewport={"width": 1920, "height": 1080})
    click(page, "Errors")
    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    click(page, "p1")
    expect(page.locator("#legend")).to_contain_text("Foreground, predicted as background")
    expect(page.locator(".leaflet-tile:not(.leaflet-tile-loaded)")).to_have_count(0)
    assert page.locator(".leaflet-tile-loaded").count() >= 8
    first_view = page.evaluate("performance.getEntries().reduce((sum, one) => sum + (one.encodedBodySize ?? 0), 0)")
    print(f"The first view took {first_view} bytes.")
    assert 200_000 < first_view < 2_000_000

    page.locator("#map").dblclick(position={"x": 700, "y": 300})
    expect(page.locator(".leaflet-zoom-anim")).to_have_count(0)
    expect(page.locator("img[src*='/page/1/']").first).to_be_attached()
    place = page.locator(".leaflet-proxy").get_attribute("style")
    expect(page.locator(".figures .main dd")).to_have_text("1.0000")
    page.keyboard.press("x")
    expect(page.locator("#heading")).to_contain_text("blank")
    expect(page.locator(f"img.leaflet-tile-loaded[src*='{entered['id']}'][src*='/overlay/1/']").first).to_be_attached()
    expect(page.locator(".figures .main dd")).not_to_have_text("1.0000")
    assert page.locator(".leaflet-proxy").get_attribute("style") == place
    page.get_by_label("Opacity").fill("0.3")
    expect(page.locator(".leaflet-layer").last).to_have_css("opacity", "0.3")


def test_a_caller_tries_methods_on_a_scan(visit, team, large_page):
    page = visit("/methods?q=threshold", team, color_scheme="dark")
    click(page, "diva/threshold-layout")
    page.locator("[name=image]").set_input_files(large_page / "small/image/p1.jpg")
    click(page, "Run")
    expect(page.locator("#legend")).to_contain_text("Main text")
    expect(page.locator(".code").first).to_contain_text("-F image=@p1.jpg")

    page.goto("/methods/diva/even-lines")
    page.locator("[name=image]").set_input_files(large_page / "small/image/p1.jpg")
    page.locator("[name=region]").set_input_files(large_page / "small/region/p1.xml")
    click(page, "Run")
    expect(page.locator("#verdicts")).to_contain_text("Baseline")
    assert page.locator("#shape-list button").count() > 10
