"""Tables that are wider than the screen, in a real browser."""

from playwright.sync_api import expect

from diva_platform.store import signals
from diva_platform.store.models import Submission
from tests.fixtures.contest import Contest
from tests.fixtures.scored import plant
from tests.fixtures.server import unique

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True}
# Whether both ends of the element can be seen, and nothing lies over them.
IS_WHOLE = """(one) => {
  const { left, right, top, bottom } = one.getBoundingClientRect();
  return [left + 7, right - 7].every((x) => one.contains(document.elementFromPoint(x, (top + bottom) / 2)));
}"""
ADD_FOLDED_TABLE = """() => document.querySelector("main").insertAdjacentHTML("afterbegin", `
  <details><summary>Late</summary><div class="scroll" tabindex="0"><table>
    <tr><th>${"A long name ".repeat(9)}</th>${"<td>0.123456789</td>".repeat(9)}</tr>
  </table></div></details>`)"""


def is_whole(locator):
    locator.evaluate("(one) => scrollBy(0, one.getBoundingClientRect().top - innerHeight / 2)")
    return locator.evaluate(IS_WHOLE)


def test_names_stay_in_view_and_hidden_columns_announce_themselves(visit, server, contest):
    entry = plant(server.store, contest.name, "practice", unique("ink"), [1, 0], name="a-method-with-a-very-long-name")
    with server.store.write() as session:
        classes = {f"field-{number}": {"accuracy": number / 12} for number in range(12)}
        session.get_one(Submission, entry).current_scoring.scores[0].classes = classes
        signals.send(session, signals.RANKINGS)
    page = visit(f"/{contest.address}/leaderboards/{contest.task}?columns=classes", **PHONE)
    name, cue = page.get_by_role("rowheader"), page.locator(".more-columns button:visible")

    expect(cue).to_have_text(["15 more columns →"])
    assert is_whole(page.locator("td.rank")) and is_whole(name) and is_whole(page.locator("td.score"))
    cue.tap()
    expect(cue).to_have_text(["← 1 more column", "14 more columns →"])

    page.goto(f"{page.url}&sort=classes.field-9")
    expect(cue.first).to_have_text("← 11 more columns")
    assert is_whole(name) and is_whole(page.locator("th[aria-sort]"))

    page.evaluate(ADD_FOLDED_TABLE)
    page.get_by_text("Late", exact=True).tap()
    late = page.get_by_role("group", name="Table: Late")
    expect(late.get_by_role("button", name="more columns to the right")).to_be_visible()
    assert is_whole(late.locator("th")) and is_whole(late.locator("td").first)


def test_the_cue_follows_a_long_table_down_the_page(visit, server, contest):
    for _ in range(25):
        plant(server.store, contest.name, "practice", unique("ink"), [1, 0])
    page = visit(f"/{contest.address}/leaderboards/{contest.task}", **PHONE)
    cue, height = page.locator(".more-columns"), "document.documentElement.scrollHeight"
    expect(cue).to_be_visible()
    before = page.evaluate(height)

    assert is_whole(page.get_by_role("rowheader").nth(12))
    expect(cue).to_be_in_viewport(ratio=1)
    assert cue.evaluate(IS_WHOLE) and page.evaluate(height) == before
    cue.locator(".after").tap()
    expect(cue.locator(".before")).to_be_in_viewport()


def test_the_dates_fit_a_laptop_and_a_phone_shows_the_deadline(visit, organizer, toy_task):
    phase = {"name": "final", "split": "test", "opens": "2090-09-20T10:00:00Z", "closes": "2090-09-30T23:59:00Z"}
    phase |= {"per_team": 10, "per_day": 2, "finals_per_team": 1, "results": "on-release"}
    contest = Contest(organizer, toy_task, phases=[phase | {"ways": ["image", "archive", "results", "online"]}])
    page = visit(f"/{contest.address}", **PHONE)

    assert is_whole(page.locator(".dates td").first)
    expect(page.locator(".more-columns")).to_be_visible()
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.locator(".more-columns")).to_have_count(0)
    assert is_whole(page.locator(".dates td").last)
