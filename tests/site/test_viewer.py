"""Shapes in a real browser: the legend, the list of errors, a tap on a shape, and switching between entries."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.fixtures.contest import Contest
from tests.fixtures.server import unique

MARKUP = "<img src=x onerror=alert(1)>"
SIZE = (1200, 1600)
# A grid of 150 words, and one in the page's middle.
GRID = [f"{60 * x},{40 * y},{60 * x + 50},{40 * y + 30}" for y in range(10) for x in range(15)]
MIDDLE = "500,750,700,850"


@pytest.fixture(scope="module")
def entries(server, organizer, tmp_path_factory):
    """Two entries of one name. The first finds only 10 words of the grid, and the second all of the grid."""
    folder, name, team = tmp_path_factory.mktemp("words"), unique("words"), server.user()
    Image.new("RGB", SIZE, "white").save(folder / "p1.jpg")
    (folder / "p1.txt").write_text("".join(f"{box},w{n}\n" for n, box in enumerate(GRID)) + f"{MIDDLE},{MARKUP}\n")
    (folder / "all.yaml").write_text(
        f"kind: dataset\nname: {name}\npublic: [all]\n"
        'sources: [{split: all, files: {image: "{item}.jpg", truth: "{item}.txt"}}]\n---\n'
        f"kind: competition\nname: {name}\ndataset: {name}\ntasks: [text-localization]\n"
        "phases: [{name: practice, split: all, ways: [results]}]\n"
    )
    organizer.diva("add", folder / "all.yaml")

    def enter(boxes):
        files = {"results": ("p1.txt", "".join(f"{box},0.9\n" for box in boxes))}
        form = {"task": "text-localization", "name": "finder"}
        return team.request("POST", f"competitions/{name}/submissions", data=form, files=files).json()

    entered = [Contest.settled(team, entry) for entry in (enter(GRID[:10]), enter(GRID))]
    return [f"/competitions/{name}/submissions/{entry['id']}/items/p1" for entry in entered]


def test_errors_are_reached_by_touch_and_by_keyboard_on_a_phone(visit, entries):
    page = visit(entries[0], viewport={"width": 390, "height": 700}, has_touch=True)
    caption, rows = page.locator("#shape-caption"), page.locator("#shape-list button")
    expect(page.locator("#list-title")).to_have_text("Errors (141)")
    expect(page.locator("#verdicts b")).to_have_text(["141", "10"])
    expect(rows).to_have_count(100)

    page.locator("#map").tap()
    expect(caption).to_contain_text(MARKUP)
    expect(page.locator("#shape-list [aria-current]")).to_contain_text(MARKUP)
    page.get_by_role("button", name="Next in the list").tap()
    expect(caption).to_contain_text("1 of 141")

    rows.nth(99).tap()
    page.keyboard.press("ArrowDown")
    expect(caption).to_contain_text("101 of 141")
    expect(rows.first).to_be_focused()
    expect(page.locator(".chosen-shape")).to_be_in_viewport(ratio=1)
    assert page.locator(".chosen-shape").bounding_box()["width"] > 50

    paths = page.locator("#map .leaflet-overlay-pane path")
    expect(paths).to_have_count(4)
    page.get_by_role("checkbox", name="Missed word").uncheck()
    expect(paths).to_have_count(2)
    expect(rows).to_have_count(0)
    expect(caption).to_be_empty()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_selector_never_names_one_entry_over_anothers_errors(visit, entries):
    page, held = visit(entries[0]), []
    title, figures, choice = page.locator("#list-title"), page.locator("#figures"), page.get_by_label("Submission")
    paths = page.locator("#map .leaflet-overlay-pane path")
    expect(title).to_have_text("Errors (141)")
    names = page.locator("#submission option").all_inner_texts()
    assert len(set(names)) == 2

    page.route(f"**{entries[1]}", lambda route: held.append(route), times=1)
    with page.expect_request(f"**{entries[1]}"):
        choice.select_option(entries[1])
    expect(figures).to_be_hidden()
    expect(page.get_by_role("link", name=names[0])).to_be_hidden()
    expect(paths).to_have_count(0)
    held.pop().abort()
    expect(page.get_by_role("alert")).to_contain_text(f"{names[1]} did not load")
    expect(choice).to_have_value(entries[0])
    expect(figures).to_be_visible()
    expect(title).to_have_text("Errors (141)")

    page.route(f"**{entries[1]}/scene", lambda route: route.abort())
    page.keyboard.press("x")
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    expect(page.get_by_role("link", name=names[1])).to_be_visible()
    expect(paths).to_have_count(0)
    page.unroute(f"**{entries[1]}/scene")
    page.get_by_role("button", name="Try again").click()
    expect(title).to_have_text("Errors (1)")
    page.errors[:] = [error for error in page.errors if "ERR_FAILED" not in error]
