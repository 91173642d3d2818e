"""What the pages about books say, read without a browser."""

import re
import shlex

import pytest

from diva_platform.site import rendering, texts
from tests.catalog.books.conftest import library, make_library  # noqa: F401
from tests.files.books import samples
from tests.fixtures.contest import manifest
from tests.site.test_calls import page, text

SCAN = samples.encoded(samples.page())
HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def shelf(library):  # noqa: F811
    return library


def rows(user, address):
    return [text(row) for row in page(user, address).xpath("//tbody/tr")]


def test_a_book_is_listed_searched_and_leafed_with_its_labels_as_text(shelf, tmp_path):
    pictures = [samples.page(1), samples.page(2), samples.page(3, (13, 20)), samples.page(4), samples.page(5)]
    pdf = samples.make_pdf(tmp_path / "it's <b>.pdf", pictures, labels=["i", "12r", HOSTILE, "2", "300"])
    book, caller = shelf.ended(shelf.send(pdf, pages="2-", dpi=200, data={"window": 5})), shelf.caller
    address = book["url"].replace("/api/", "/")
    shown = page(caller, address)
    assert "failed 3 of 4 pages done, 1 failed. It is kept until" in text(shown)
    assert [text(one) for one in shown.xpath("//tbody/tr/th")] == [
        "12r Page 2",
        f"{HOSTILE} Page 3",
        "2 Page 4",
        "300 Page 5",
    ]
    assert len(rows(caller, f"{address}?status=failed")) == 1
    assert shlex.split(shown.xpath("//pre/code/text()")[1].splitlines()[1]) == [
        *["diva", "call", "owner/lines/1", "image=it's <b>.pdf", "window=5", "--pages=2-", "--dpi=200", "-o", "results"]
    ]

    for wanted, number in {"12R": 2, "2": 2, "300": 5, HOSTILE: 3}.items():
        assert caller.request("GET", address, params={"to": wanted}).headers["Location"].endswith(f"/pages/{number}")
    for wanted in ("1", "99", "13v", "²"):
        assert wanted in text(page(caller, f"{address}?to={wanted}").find(".//*[@role='alert']"))

    first, failed = (page(caller, f"{address}/pages/{number}") for number in (2, 3))
    assert first.xpath("//a[@rel]/@href") == [f"/books/{book['id']}/pages/3"]
    assert (text(failed.find(".//h1")), len(failed.xpath("//*[@role='alert']"))) == (HOSTILE, 1)
    assert shown.xpath("//main//img") == failed.xpath("//main//img") == []
    assert f"/books/{book['id']}/pages/2" in page(caller, shelf.pages(book)[0]["run"]["url"]).xpath("//a/@href")
    assert shelf.platform.user().request("GET", f"{address}/pages/2").status_code == 404


@pytest.mark.parametrize("is_offered", [False, True])
def test_another_try_is_offered_only_where_it_would_do_something(shelf, tmp_path, is_offered):
    bad = samples.encoded(samples.page(2, (13, 20))) if is_offered else b"torn"
    book = shelf.ended(shelf.send(samples.make_zip(tmp_path / "book.zip", {"1.jpg": SCAN, "2.jpg": bad})))
    assert book["counts"]["failed"] == 1
    assert ("Try the failed pages again" in text(page(shelf.caller, book["url"]))) == is_offered


def test_a_long_book_is_shown_in_parts_to_which_its_pages_lead_back(shelf):
    book = shelf.declare(range(1, rendering.PER_PAGE + 3)).json()
    assert len(rows(shelf.caller, book["url"])) == rendering.PER_PAGE
    [back] = page(shelf.caller, f"{book['pages_url']}/102").xpath("//p[@class='eyebrow']/a/@href")
    assert rows(shelf.caller, back) == ["Page 101 waiting", "Page 102 waiting"]


def test_a_book_takes_one_row_among_the_calls_under_its_own_status(shelf):
    caller, books = shelf.caller, {}
    for status in ("succeeded", "failed", "cancelled", "running"):
        books[status] = book = shelf.declare([1, 2], name=f"{status}.pdf").json()
        shelf.put(book, 1, SCAN)
        if status in ("succeeded", "failed"):
            shelf.put(book, 2, SCAN if status == "succeeded" else b"no picture")
        if status == "failed":
            caller.call("methods/owner/lines", {"image": ("single.jpg", SCAN)})
    shelf.look_again()
    caller.post(f"{books['cancelled']['url']}/cancel")

    def names(query=""):
        return [re.search(r"(\w+)\.(pdf|jpg)", row)[1] for row in rows(caller, f"/calls{query}")]

    assert names() == ["running", "cancelled", "single", "failed", "succeeded"]
    for status, book in books.items():
        assert caller.get(book["url"])["status"] == status
        assert names(f"?status={status}") == ["single"] * (status == "succeeded") + [status]
    assert (names("?status=unfinished"), names("?status=queued")) == (["running"], [])


def test_the_form_takes_apart_only_the_books_that_an_input_does_not_take_whole(platform):
    inputs = {"notes": "notes.txt", "scan": {"file": "in.tif", "formats": ["pdf"]}}
    method = platform.organizer.register(manifest("copy", inputs=inputs))
    parts = page(platform.organizer, method["url"]).find_class("page-input")
    assert [(one.get("data-splits"), len(one.xpath(".//*[@type='url']"))) for one in parts] == [(None, 0), ("zip", 1)]


def test_a_text_output_is_shown_as_text_up_to_a_limit(platform, monkeypatch):
    monkeypatch.setattr(texts, "MAX_TEXT_BYTES", len(HOSTILE))
    method = platform.organizer.register(manifest("copy"))
    shown = page(platform.organizer, platform.organizer.call(method["url"], {"text": ("a.txt", f"{HOSTILE}!")})["url"])
    assert [one.text for one in shown.find_class("page-text")] == [HOSTILE]
    assert "only its start" in text(shown)
