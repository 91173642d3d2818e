"""Forms that are sent twice, or from a tab whose log-in has ended."""

import re

import pytest
from playwright.sync_api import expect

from tests.fixtures.browser import click
from tests.fixtures.contest import Contest
from tests.fixtures.server import User

PASSWORD = "a long password"


@pytest.fixture
def contest(organizer, toy_task):
    return Contest(organizer, toy_task, phases=[{"name": "practice", "split": "practice", "ways": ["results"]}])


def lose_one_answer(page, address):
    page.route(address, lambda route: (route.fetch(), route.abort()), times=1)


def log_in(page, user):
    page.get_by_label("Password or token").fill(user.token)
    click(page, "Log in")


def test_an_entry_is_made_once_whatever_is_clicked_or_lost(visit, contest, team):
    page = visit(f"/{contest.address}/submissions", team)
    files = [{"name": f"{item}.txt", "mimeType": "text/plain", "buffer": b"INK"} for item in ("p1", "p2")]
    page.locator("[name=results]").set_input_files(files)
    lose_one_answer(page, f"**/api/{contest.address}/submissions")
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    assert "ERR_FAILED" in page.errors.pop()

    # The next page does not come, as a reply of 204 leaves the browser where it is.
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request))
    page.route(re.compile(r"/submissions/\w{32}$"), lambda route: route.fulfill(status=204))
    with page.expect_response(lambda response: response.status == 204):
        page.get_by_role("button", name="Submit").dblclick()
    expect(page.locator("#entry button.primary")).to_be_disabled()
    page.locator("#entry").evaluate("form => form.requestSubmit()")
    page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))")
    expect(page.get_by_role("button", name="Submit")).to_be_enabled()
    assert len(sent) == team.get(f"{contest.address}/submissions")["total"] == 1


@pytest.mark.long
@pytest.mark.parametrize(
    ("path", "button", "fields"),
    [
        ("news", "Post", {"[name=title]": "Results", "[name=text]": "They are in."}),
        ("organize", "Set the deadline", {"[name=closes]": "2127-07-01T09:00"}),
        ("setup", "Save", {"#about [data-key=title]": "A new title"}),
    ],
)
def test_an_organizers_double_click_sends_one_request(visit, contest, organizer, path, button, fields):
    page = visit(f"/{contest.address}/{path}", organizer)
    expect(control := page.get_by_role("button", name=button).first).to_be_enabled()
    for selector, text in fields.items():
        page.locator(selector).fill(text)
    sent = []
    page.on("request", lambda request: "idempotency-key" in request.headers and sent.append(request))
    # The page's own clock spaces the clicks, however busy the machine is.
    with page.expect_navigation():
        control.evaluate("button => [0, 150, 300].forEach((delay) => setTimeout(() => button.click(), delay))")
    assert len(sent) == 1


def test_a_slow_double_click_does_not_undo_itself_on_the_next_page(visit, contest, team):
    entry = contest.upload(team, {"p1": "INK", "p2": "QUILL"})
    page = visit(entry["url"].replace("/api/", "/"), team)
    page.evaluate("addEventListener('click', () => (sessionStorage.clicked = Date.now()))")
    page.evaluate("navigation.addEventListener('navigate', () => (sessionStorage.left = Date.now()))")
    click(page, "Choose as final")
    # A slow machine only makes this longer.
    assert page.evaluate("sessionStorage.left - sessionStorage.clicked") >= 490


def test_a_new_token_outlasts_a_new_password_and_a_lost_log_in(visit, server, organizer):
    page = visit("/account", team := server.user())
    page.get_by_text("Replace my token").click()
    expect(page.locator("#token code")).to_contain_text("diva_")
    team = User(server, team.name, page.locator("#token code").inner_text())

    # Another tab logs out, then in as someone else, and then in as the team.
    page.context.clear_cookies()
    page.get_by_label("New password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("has ended")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Log in in another tab").click()
    log_in(opened.value, organizer)
    page.get_by_text("Set the password").click()
    expect(page.get_by_role("alert")).to_contain_text("now logged in as")
    log_in(opened.value, team)
    page.get_by_text("Set the password").click()
    expect(page.get_by_text("Your password is set")).to_be_visible()
    assert server.anonymous.post("tokens", {"name": team.name, "password": PASSWORD})

    page.get_by_label("New password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("The current password is wrong")
    expect(page.locator("#token code")).to_have_text(team.token)
    with page.expect_navigation():
        page.get_by_role("button", name="Log out").click()
    expect(page.get_by_role("link", name="Log in")).to_be_visible()
    assert [re.search(r"\d{3}", page.errors.pop(0))[0] for _ in range(4)] == ["401", "403", "403", "401"]


def test_a_set_up_whose_answer_was_lost_is_saved_by_the_next_click(visit, contest, organizer):
    page = visit(f"/{contest.address}/setup", organizer)
    expect(page.locator(".save button")).to_be_enabled()
    page.locator("#about [data-key=title]").fill("A new title")
    lose_one_answer(page, re.compile(r"/api/competitions\?"))
    page.locator(".save button").click()
    expect(page.locator(".save [role=alert]")).to_contain_text("cannot be reached")
    assert "ERR_FAILED" in page.errors.pop()
    page.locator(".save button").click()
    expect(page.locator("#saved")).to_contain_text("Saved.")


def test_the_explorer_acts_as_whoever_is_logged_in(visit, server):
    page = visit("/api/explorer", team := server.user(), viewport={"width": 1280, "height": 1600})
    page.get_by_text("/api/accounts/{account}/replace-token").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_placeholder("account", exact=True).fill(team.name)
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"diva_')
    page.get_by_role("link", name="Back to the site").click()
    expect(page.get_by_role("button", name="Log out")).to_be_visible()
