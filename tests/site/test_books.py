"""Books in a real browser, against the platform in this process, which works only when a test lets it."""

import re
import threading
import zipfile
from functools import partial

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from tests.catalog.books.conftest import make_library  # noqa: F401
from tests.files.books import samples
from tests.fixtures.browser import click

PAGE_PUT = re.compile(r"/api/books/\w+/pages/\d+")


@pytest.fixture
def shelf(make_library, open_page, file_host):  # noqa: F811
    library = make_library(max_upload_mb=0.1, fetch_hosts=(file_host.name,))
    server = make_server("127.0.0.1", 0, library.platform.app, threaded=True)
    library.platform.url = f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    library.open = partial(open_page, library.platform.url, "/methods/owner/lines", library.caller)
    yield library
    server.shutdown()
    server.server_close()


def run(page, path):
    page.locator("[name=image]").set_input_files(path)
    click(page, "Run")


def only_book(shelf):
    [book] = shelf.caller.get("books")["books"]
    return book


def scans(folder, names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        samples.page(number, (200, 300)).save(folder / name, "BMP" if "large" in name else None)
    return folder


def drop(page, path):
    box, session = page.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
    drag = {"x": box["x"] + 5, "y": box["y"] + 5, "data": {"items": [], "files": [str(path)], "dragOperationsMask": 1}}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", drag | {"type": kind})


def test_a_pdf_is_followed_mended_leafed_and_downloaded(shelf, tmp_path):
    pictures = [samples.page(1), samples.page(2), samples.page(3, (13, 20)), samples.page(4)]
    page = shelf.open()
    page.get_by_text("Pages of a book").click()
    page.get_by_label("Such as 1-20").fill("12r-")
    run(page, samples.make_pdf(tmp_path / "codex.pdf", pictures, labels=["i", "12r", "12v", "13r"]))
    expect(page.locator("#live [role=status]")).to_contain_text("0 of 3 pages done")
    shelf.look_again()
    expect(page.locator("#live [role=status]")).to_contain_text("2 of 3 pages done, 1 failed")
    shelf.platform.bad_width = None
    click(page, "Try the failed pages again")
    shelf.look_again()
    with page.expect_download() as download:
        expect(page.locator("#live [role=status]")).to_contain_text("3 of 3 pages done")
        page.get_by_role("link", name="Download the results").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert {"codex_0002_12r.xml", "codex_0003_12v.xml", "codex_0004_13r.xml"} < set(archive.namelist())

    click(page, "12r")
    expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
    # The first key pans, and only the second turns the page.
    page.locator("#map").press("ArrowRight")
    page.locator("h1").click()
    with page.expect_navigation():
        page.keyboard.press("ArrowRight")
    expect(page.locator("h1")).to_have_text("12v")
    page.get_by_label("Go to a page").fill("13r")
    click(page, "Go")
    expect(page.locator("h1")).to_have_text("13r")
    expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()


@pytest.mark.long
def test_a_folder_goes_page_by_page_and_a_closed_tab_loses_nothing(shelf, tmp_path):
    names = ["P1.jpg", "p2.jpg", "p2.png", "p10.tif", "z/p1.jpg", *(f"z/q{number}.jpg" for number in range(9))]
    folder = scans(tmp_path / "codex 5", names)
    assert sum(path.stat().st_size for path in folder.rglob("*.*")) > 0.1 * 2**20
    (folder / "p10.tif").write_bytes(samples.encoded(samples.page(), "TIFF"))
    for name in ("mets.xml", "Thumbs.db", "._p2.jpg", "z/torn.jpg"):
        (folder / name).write_text("no picture")
    first = shelf.open()
    drop(first, folder)
    expect(first.locator(".page-input [role=status]")).to_contain_text(re.compile("15 files.*: 1 file"))
    first.route(re.compile(r"/pages/([24-9]|\d\d)$"), lambda route: route.fulfill(status=413))
    first.get_by_role("button", name="Run").click()
    expect(first.get_by_role("alert")).to_contain_text("Send the same files again")
    first.close()
    first.errors[:] = [error for error in first.errors if "413" not in error]

    second, sent = shelf.open(), []
    second.on("response", lambda reply: reply.request.method == "PUT" and reply.ok and sent.append(reply.url))
    second.route(PAGE_PUT, lambda route: route.fulfill(status=429), times=2)
    second.get_by_label("Choose a folder").set_input_files(folder)
    expect(second.locator(".page-input [role=status]")).to_contain_text("15 files")
    click(second, "Run")
    assert ["429" in second.errors.pop() for _ in range(2)] == [True, True]
    assert sorted(int(url.rpartition("/")[2]) for url in sent) == [2, *range(4, 16)]
    shelf.look_again()
    book = only_book(shelf)
    assert [stem for [stem] in shelf.pages(book, "stem")][:5] == ["P1", "p2.jpg", "p2.png", "p10", "z/p1"]
    assert (book["name"], shelf.counts(book)) == ("codex 5", {"succeeded": 14, "failed": 1})

    expect(second.locator("#live [role=status]")).to_contain_text("It is kept until")
    sent.clear()
    second.get_by_label("Choose a folder").set_input_files(scans(folder, ["z/torn.jpg"]))
    expect(second.locator(".page-input [role=status]")).to_contain_text("15 files")
    click(second, "Send")
    shelf.look_again()
    assert (len(sent), shelf.counts(book)) == (1, {"succeeded": 15})


@pytest.mark.long
def test_the_files_of_a_deleted_book_make_a_new_one(shelf, tmp_path):
    files, page = sorted(scans(tmp_path / "scans", ["a.jpg", "b.jpg"]).iterdir()), shelf.open()
    run(page, files)
    earlier = only_book(shelf)
    click(page, "Cancel")
    click(page, "Delete")
    expect(page.get_by_text("You have no calls")).to_be_visible()
    page.goto("/methods/owner/lines")
    run(page, files)
    assert "404" in page.errors.pop()
    assert only_book(shelf)["id"] != earlier["id"]


@pytest.mark.long
def test_the_content_chooses_between_a_call_and_a_book(shelf, tmp_path, file_host):
    pages, page = [samples.page(1), samples.page(2, (15, 20))], shelf.open()
    big = samples.make_tiff(tmp_path / "big.tif", 2, big_tiff=True)
    for path, kind in [
        (scans(tmp_path, ["one.jpg"]) / "one.jpg", "runs"),
        (samples.make_tiff(tmp_path / "thumbnail.tif", pages), "runs"),
        (samples.make_tiff(tmp_path / "two.tif", 2), "books"),
        (big, "books"),
        (samples.make_zip(tmp_path / "scans.zip"), "books"),
        (samples.make_pdf(tmp_path / "no-suffix"), "books"),
        ([tmp_path / "one.jpg", tmp_path / "two.tif"], "books"),
    ]:
        run(page, path)
        assert f"/{kind}/" in page.url, path
        page.goto("/methods/owner/lines")
    page.get_by_label("Or an address").fill(file_host.offer("/site/a.pdf", (tmp_path / "no-suffix").read_bytes()).url)
    click(page, "Run")
    assert [book["page_count"] for book in shelf.caller.get("books")["books"]] == [3, 3, 3, 3, 2, 2]


@pytest.mark.long
def test_a_password_and_a_size_are_refused_at_the_form(shelf, tmp_path):
    page, sent = shelf.open(), []
    page.on("request", lambda request: request.method != "GET" and sent.append(request))
    scans(tmp_path, ["large.bmp", "small.jpg"])
    (tmp_path / "large.pdf").write_bytes(b"%PDF-1.4\n" + bytes(200_000))
    for files, cause in [
        (tmp_path / "large.pdf", "large.pdf has 195.3 KiB, and this server takes"),
        ([tmp_path / "large.bmp", tmp_path / "small.jpg"], "large.bmp has"),
        (samples.make_locked_pdf(tmp_path / "locked.pdf"), "password"),
    ]:
        assert sent == []
        page.locator("[name=image]").set_input_files(files)
        page.get_by_role("button", name="Run").click()
        expect(page.get_by_role("alert")).to_contain_text(cause)
    assert "422" in page.errors.pop()
    assert shelf.caller.get("books")["total"] == 0

    # A library's folder often has the whole book as a PDF beside its scans.
    run(page, [tmp_path / "large.pdf", tmp_path / "small.jpg"])
    assert "large.pdf" in page.questions[0]
    assert shelf.pages(only_book(shelf), "stem") == [("small",)]
