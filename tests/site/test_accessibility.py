"""Every page of the site under axe-core: on a laptop by day, and on a phone by night."""

import json
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.fixtures.browser import click
from tests.fixtures.server import unique

RULES = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "best-practice"], "resultTypes": ["violations"]}
SCREENS = {"light": {"width": 1280, "height": 800}, "dark": {"width": 390, "height": 844}}
NOT_PAGES = {"site.static", "site.client_package.wheel", "site.competitions.starter_kit", "site.news.feed"}


def faults_of(page):
    """What is folded is checked too."""
    page.evaluate("document.querySelectorAll('details').forEach((one) => one.open = true)")
    page.evaluate(Axe().axe_script)
    faults = []
    for scheme, screen in SCREENS.items():
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(screen)
        for rule in page.evaluate("async (rules) => (await axe.run(rules)).violations", RULES):
            faults += [
                f"{scheme}, {rule['id']}: {node['html'][:200]} {node['failureSummary']}" for node in rule["nodes"]
            ]
        if page.evaluate("document.documentElement.scrollWidth") > screen["width"]:
            faults.append(f"It is wider than a screen of {screen['width']} pixels.")
    return faults


@pytest.mark.long
def test_no_page_breaks_a_rule_or_outgrows_the_screen(visit, platform, organizer, word_contest):
    name, found = word_contest.name, {}
    news = organizer.post(f"competitions/{name}/news", {"title": "The data is out", "text": "See **the dataset**."})
    batch = organizer.post(f"competitions/{name}/batches", {"phase": "practice"})
    call = organizer.call("methods/diva/component-words", {"image": ("page.jpg", word_contest.page.read_bytes())})
    compared = {
        "truth": ("t.txt", "كتاب جديد 12\nA b"),
        "prediction": ("p.txt", "كتات\u202eجديد 1\nA b c\n" + "d " * 99),
    }
    texts = organizer.call("evaluators/text-recognition", compared)
    folios = [{"number": number, "stem": f"f{number}", "is_own_file": True} for number in (1, 2, 3)]
    listed = {"page-list": ("pages.json", json.dumps(folios))}
    book = organizer.request("POST", "methods/diva/component-words/books", files=listed).json()
    for number, content in enumerate([word_contest.page.read_bytes(), b"no picture"], 1):
        organizer.request("PUT", f"{book['pages_url']}/{number}", files={"image": ("page.jpg", content)})
    of_competition = ["", "/submissions", "/leaderboards/text-localization", "/overall", "/news", f"/news/{news['id']}"]
    of_competition += ["/organize", f"/batches/{batch['id']}", "/audit", "/images", "/setup"]
    paths = [f"/competitions/{name}{rest}" for rest in of_competition]
    paths += [word_contest.entry_path, word_contest.item_path, f"/runs/{call['id']}", f"/datasets/{name}"]
    paths += ["/", "/methods?q=words", "/evaluators/text-localization", "/calls", "/runs", "/account", "/status"]
    paths += [f"/accounts?q={organizer.name}", "/new-competition", "/datasets"]
    paths += ["/methods/diva/component-words", f"/books/{book['id']}", f"/books/{book['id']}/pages/1"]

    page = visit("/login")
    found["/login"] = faults_of(page)
    click(page, "Sign up")
    found["/signup"] = faults_of(page)
    page.get_by_label("Name").fill(unique("reader"))
    page.get_by_label("Password").fill("a long password")
    click(page, "Sign up")
    found["/welcome"] = faults_of(page)

    page = visit("/account", organizer)
    for path in paths:
        assert page.goto(path).ok, path
        if page.locator("#map").count():
            expect(page.locator("#shape-list button").first).to_be_visible()
        found[path] = faults_of(page)
    page.goto(path := f"/runs/{texts['id']}")
    assert page.locator(".lines p").first.get_attribute("dir") == "rtl" and page.locator(".warning").count()
    found[path] = faults_of(page)
    # As a saved file, since the server forbids the report all scripts, and so axe-core too.
    page.goto("about:blank")
    page.set_content(organizer.request("GET", report := f"competitions/{name}/report.html").text)
    found[f"/api/{report}"] = faults_of(page)

    assert {path: faults for path, faults in found.items() if faults} == {}
    routes = platform.app.url_map
    pages = {
        rule.endpoint for rule in routes.iter_rules() if rule.endpoint.startswith("site.") and "GET" in rule.methods
    }
    assert pages - NOT_PAGES <= {routes.bind("").match(urlsplit(path).path)[0] for path in found}
