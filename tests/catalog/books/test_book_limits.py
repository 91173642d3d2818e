"""A book obeys the quotas of calls, and ends, expires and is deleted as they do."""

import pytest
import sqlalchemy as sa

from diva_platform.catalog import call_quotas
from diva_platform.catalog.books import adding, ordering, removal
from diva_platform.operations import referenced_files
from diva_platform.runs import queueing
from diva_platform.store.models import Book, BookPage
from tests.files.books.samples import encoded, make_zip, page


@pytest.fixture
def seven_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(ordering, "WINDOW", 2)
    return make_zip(tmp_path / "book.zip", 7)


def test_only_a_window_is_read_and_queued_and_a_cancelled_book_goes_on(library, seven_pages):
    book = library.send(seven_pages).json()
    library.platform.work(runs=0)
    assert library.counts(book) == {"queued": 2, "waiting": 5}
    assert [has for (has,) in library.pages(book, "has_files")] == [True] * 4 + [False] * 3
    with library.platform.store.read() as session:
        kept = referenced_files.referenced(session.connection(), library.platform.store.blobs).hashes
        assert {session.get(Book, book["id"]).source["sha256"], library.pages(book)[3]["picture"]["sha256"]} <= kept
    queueing.give_up(library.platform.store, library.pages(book)[0]["run"]["id"], "The engine is gone.")
    library.platform.work(runs=1)
    assert library.caller.request("DELETE", "calls/finished").ok
    assert library.counts(book) == {"failed": 1, "succeeded": 1, "waiting": 5}

    library.look_again(runs=0)
    assert library.caller.post(f"{book['url']}/cancel")["status"] == "cancelled"
    library.look_again()
    assert library.counts(book) == {"failed": 1, "succeeded": 1, "cancelled": 5}
    assert len(library.pages(book, status="cancelled")) == 5
    assert library.put(book, 1, encoded(page())).status_code == 409
    assert library.ended(library.caller.request("POST", f"{book['url']}/retry"))["status"] == "succeeded"
    assert len(library.platform.ran) == 7
    assert library.caller.request("DELETE", "calls/finished").ok
    assert (library.caller.get("books")["total"], library.used_bytes(), library.platform.runs()) == (0, 0, [])


def test_a_book_waits_at_the_limits_on_calls(make_library, tmp_path):
    library = make_library(max_calls_per_minute=3, max_unfinished_calls=2)
    reply = library.send(make_zip(tmp_path / "book.zip", 4))
    library.platform.work(runs=0)
    assert library.counts(reply.json()) == {"queued": 2, "waiting": 2}
    for _ in range(3):
        library.look_again()
    assert library.counts(reply.json()) == {"succeeded": 3, "waiting": 1}
    library.platform.wait(minutes=1)
    assert library.ended(reply)["status"] == "succeeded"


def test_a_full_storage_stops_a_book_until_there_is_room(make_library, seven_pages):
    library = make_library(max_call_storage_gb=100_000 / 2**30)
    filler = encoded(page()) + bytes(100_000 - seven_pages.stat().st_size - 8000)
    other = library.caller.call("methods/owner/lines", {"image": ("a.jpg", filler)})
    book = library.ended(library.send(seven_pages))
    assert (book["status"], book["error"]["code"]) == ("failed", "too-large")
    assert 0 < book["counts"]["succeeded"] < 7
    assert library.caller.request("DELETE", other["url"]).ok
    assert library.ended(library.caller.request("POST", f"{book['url']}/retry"))["status"] == "succeeded"
    assert len(library.platform.ran) == 1 + 7


@pytest.mark.parametrize("act", ["withdraw", "unpublish", "suspend"])
def test_a_book_stops_when_its_method_may_no_longer_be_called(library, seven_pages, act):
    book, organizer = library.send(seven_pages).json(), library.platform.organizer
    library.platform.work(runs=0)
    if act == "suspend":
        organizer.post(f"accounts/{library.caller.name}/suspend")
    elif act == "withdraw":
        assert library.owner.request("DELETE", "methods/owner/lines/1").ok
    else:
        assert library.owner.request("PATCH", "methods/owner/lines", json={"publish": "private"}).ok
    library.look_again()
    assert organizer.until(book, "failed")["error"]["code"] == ("forbidden" if act == "suspend" else "gone")
    assert len(library.platform.runs()) == 2
    assert organizer.request("POST", f"{book['url']}/retry").status_code in (403, 410)


def test_pages_are_deleted_and_expire_as_calls_and_then_the_book_goes(library, tmp_path):
    book, store = library.ended(library.send(make_zip(tmp_path / "book.zip", 2))), library.platform.store
    first = library.pages(book)[0]
    assert book["expires_at"] == first["run"]["expires_at"]
    assert library.caller.request("DELETE", first["run"]["url"]).ok
    assert library.pages(book, "number", "picture", status="deleted") == [(1, None)]
    assert library.used_bytes() == book["stored_bytes"] - first["run"]["stored_bytes"]
    abandoned = library.declare([1]).json()
    for days, status in [(6, 200), (2, 404)]:
        library.platform.wait(days=days)
        call_quotas.expire(store)
        removal.expire(store)
        assert [library.caller.request("GET", one["url"]).status_code for one in (book, abandoned)] == [status] * 2


def test_what_a_dead_process_left_half_done_is_hidden_and_removed(library):
    book, store = library.declare([1, 2]).json(), library.platform.store
    with store.write() as session:
        session.get(Book, book["id"]).is_whole = False
    assert library.caller.request("GET", book["url"]).status_code == 404
    library.platform.wait(hours=1)
    removal.expire(store)
    with store.read() as session:
        assert session.scalars(sa.select(BookPage)).all() == []


def test_the_number_of_books_and_of_their_pages_is_limited(library, monkeypatch):
    monkeypatch.setattr(adding, "MAX_BOOKS", 2)
    monkeypatch.setattr(adding, "MAX_KEPT_PAGES", 4)
    assert [library.declare(pages).status_code for pages in ([1, 2], [1, 2, 3], [1], [1])] == [202, 429, 202, 429]
