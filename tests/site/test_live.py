"""Live parts in a real browser. The test answers the page's polls itself, and moves the browser's clock."""

from playwright.sync_api import expect

from tests.fixtures.contest import TEXT, manifest
from tests.fixtures.server import eventually

PAGE = """<!doctype html><meta name="csrf-token" content=""><meta name="account" content="">
<script type="module" src="/static/site.js"></script><h1>{state}</h1>
<form action="/outside"><input aria-label="Outside"></form>
<div id="live" data-live="{state}"><span class="badge running">running</span><p>{done} done</p>
<form action="/inside"><textarea aria-label="Inside"></textarea></form></div>"""


def until(page, locator):
    """Moves the clock on, from poll to poll."""
    eventually(lambda: page.clock.run_for(5000) or locator.is_visible())


def test_a_live_part_admits_an_outage_recovers_and_keeps_what_was_typed(visit):
    page, held = visit("/static/icon.svg"), []

    def answer(status=200, body=PAGE, state="first", done=0):
        page.unroute("**/watched")
        text = body.format(state=state, done=done)
        page.route("**/watched", lambda route: route.fulfill(status=status, content_type="text/html", body=text))

    answer()
    page.clock.install()
    page.goto("/watched")
    page.get_by_label("Outside").fill("a note")
    page.get_by_label("Inside").fill("half a sent")
    outages = [
        lambda: page.route("**/watched", lambda route: route.abort()),
        lambda: answer(502, "Bad Gateway"),
        lambda: answer(404, "A proxy knows no such host"),
        lambda: page.route("**/watched", lambda route: held.append(route)),
    ]
    for done, begin in enumerate(outages, 1):
        begin()
        until(page, page.get_by_text("The server does not answer. What you see is from"))
        expect(page.locator(".badge")).to_have_text("was running")
        answer(done=done)
        until(page, page.get_by_text(f"{done} done"))
        expect(page.locator(".badge")).to_have_text("running")
        expect(page.locator(".live-news")).to_be_empty()

    answer(state="second")
    until(page, page.get_by_text("It was not reloaded"))
    page.keyboard.type("ence")
    expect(page.get_by_label("Inside")).to_have_value("half a sentence")
    expect(page.get_by_label("Outside")).to_have_value("a note")
    for name in "Inside", "Outside":
        page.get_by_label(name).clear()
    with page.expect_navigation():
        pass
    expect(page.get_by_role("heading")).to_have_text("second")
    page.errors[:] = [error for error in page.errors if "Failed to load resource" not in error]


def test_calls_are_cancelled_and_deleted_on_the_site(visit, team, tiny_images):
    method = team.register(manifest(tiny_images.push("sleep 600")))
    runs = [team.request("POST", method["url"], files=TEXT).json() for _ in range(2)]
    page = visit("/calls", team, viewport={"width": 390, "height": 700})
    team.post(f"{runs[0]['url']}/cancel")
    expect(page.get_by_role("button", name="Delete", exact=True)).to_have_count(1)
    for name in "Cancel", "Delete":
        with page.expect_navigation():
            page.get_by_role("button", name=name, exact=True).first.click()
    page.goto(f"/runs/{runs[0]['id']}")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("You have no calls")).to_be_visible()
    assert len(page.questions) == 2
