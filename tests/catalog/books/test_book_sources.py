"""Books that the server splits or fetches."""

import csv
import io

import pytest
from PIL import Image

from diva_platform.catalog.books import ordering
from diva_platform.files.books import results
from diva_platform.worker import jobs, queues
from tests.files.books.samples import encoded, make_locked_pdf, make_pdf, make_tiff, make_zip, page


def test_a_book_gives_results_that_import_and_a_repeat_costs_nothing(library, tmp_path):
    tiff = make_tiff(tmp_path / "psalter.tif", 4, labels=["=1r", "1v", "2r", "2v"])
    book = library.ended(library.send(tiff, pages="1,1v-2r", data={"window": 5}))
    assert (book["status"], book["parameters"], book["source"]["file"]) == ("succeeded", {"window": 5}, "psalter.tif")
    assert library.pages(book, "number", "label") == [(1, "=1r"), (2, "1v"), (3, "2r")]
    files, last = library.results(book), library.pages(book)[-1]
    name = last["picture"]["name"]
    assert (len(files), last["run"]["provenance"]["parameters"]) == (7, {"window": 5})
    assert f'imageFilename="{name}"' in files["psalter_0003_2r.xml"].decode()
    assert Image.open(io.BytesIO(files[f"images/{name}"])).tobytes() == page(3).tobytes()
    assert library.caller.request("GET", last["picture"]["url"]).content == files[f"images/{name}"]
    assert [row["label"] for row in csv.DictReader(io.StringIO(files["pages.csv"].decode()))] == ["'=1r", "1v", "2r"]
    assert len(library.results(book, pictures="false")) == 4

    used = library.used_bytes()
    assert used == book["stored_bytes"] == sum(one["run"]["stored_bytes"] for one in library.pages(book))
    again = library.ended(library.send(tiff, pages="1-3", data={"window": 5}))
    assert (len(library.platform.ran), library.used_bytes(), library.results(again)) == (3, used, files)
    assert library.caller.request("DELETE", book["url"]).status_code == 204
    assert (library.used_bytes(), [one["id"] for one in library.caller.get("books")["books"]]) == (used, [again["id"]])


def test_a_bad_page_fails_alone_and_a_retry_does_only_what_is_left(library):
    scans = {"p10.jpg": encoded(page(1)), "p2.jpg": encoded(page(2))[:400], "a/p1.jpg": encoded(page(3, (13, 20)))}
    book = library.ended(library.send([("image", one) for one in scans.items()], name="Scans"))
    assert (book["name"], book["status"], book["error"]) == ("Scans", "failed", None)
    assert library.pages(book, "stem", "status") == [("a/p1", "failed"), ("p2", "failed"), ("p10", "succeeded")]
    assert [one["error"]["code"] for one in library.pages(book, status="failed")] == ["exit-status", "invalid"]
    library.platform.bad_width = None
    library.ended(library.caller.request("POST", f"{book['url']}/retry"))
    assert (list(library.results(book)), len(library.platform.ran)) == (["a/p1.xml", "p10.xml", "pages.csv"], 3)
    single = library.caller.call("methods/owner/lines", {"image": ("p10.jpg", scans["p10.jpg"])})
    assert single["cached"]
    assert [run["id"] for run in library.caller.get("runs", in_book="false")["runs"]] == [single["id"]]


def test_what_is_wrong_is_refused_at_once_and_changes_nothing(library, tmp_path):
    book = make_zip(tmp_path / "book.zip")
    for cause, reply in {
        "password": library.send(make_locked_pdf(tmp_path / "locked.pdf")),
        "no page 9": library.send(book, pages="2-9"),
        "window": library.send(book, data={"window": "wide"}),
        "The inputs are: image, window": library.send(book, data={"widow": "3"}),
        "dpi": library.send(book, dpi=5),
        "take pictures: image": library.send(book, input="window"),
        "send the book": library.send({"window": (None, "3")}),
        "no http": library.send("book.pdf"),
        "same name": library.send([("image", ("a.jpg", encoded(page())))] * 2),
    }.items():
        assert (reply.status_code, cause in reply.text) == (422, True), reply.text
    assert (library.caller.get("books")["total"], library.used_bytes()) == (0, 0)


def test_a_manifest_is_fetched_by_the_job_and_no_finished_page_twice(make_library, iiif_server):
    library, address = make_library(fetch_hosts=(iiif_server.name,)), iiif_server.manifest(["1r", "1v", "2r"])
    ends = ("info.json", "full/max/0/default.jpg", "full/20,/0/default.jpg")
    iiif_server.troubles = {f"/image/2/{end}": [(404, {})] for end in ends}
    iiif_server.troubles["/image/3/info.json"] = [(429, {"Retry-After": "3000"})]
    reply = library.send(address, pages="1-2")
    assert iiif_server.asked == ["/manifest"]
    book = library.ended(reply)
    assert library.pages(book, "label", "status") == [("1r", "succeeded"), ("1v", "failed")]
    iiif_server.asked.clear()
    assert library.ended(library.caller.request("POST", f"{book['url']}/retry"))["status"] == "succeeded"
    assert {path.split("/")[2] for path in iiif_server.asked} == {"2"}

    iiif_server.asked.clear()
    whole = library.send(address).json()
    library.look_again()
    library.platform.wait(seconds=30)
    library.look_again()
    assert library.pages(whole, "status", "note") == [("succeeded", None)] * 2 + [("waiting", "its host is busy")]
    assert iiif_server.asked == ["/manifest", "/image/3/info.json"]
    with library.platform.store.read() as session:
        assert queues.unfinished(session) == [jobs.AdvanceBook(whole["id"])]
    assert library.send(address).status_code == 429
    library.platform.wait(hours=4)
    assert "too busy" in library.caller.until(whole, "failed")["error"]["message"]


def test_a_private_host_is_not_asked(library, iiif_server):
    reply = library.send(iiif_server.manifest(["1r"]))
    assert (reply.status_code, "DIVA_FETCH_HOSTS" in reply.text, iiif_server.asked) == (422, True, [])


def test_a_pdf_for_a_set_method_is_ordered_together(make_library, tmp_path, monkeypatch):
    monkeypatch.setattr(ordering, "WINDOW", 2)
    library = make_library({"mode": "set"})
    book = library.send(make_pdf(tmp_path / "book.pdf", 5)).json()
    library.platform.work(runs=0)
    assert library.counts(book) == {"queued": 5}


@pytest.mark.parametrize(
    ("stem", "path"),
    [
        ("a/f 1r", "a/f 1r.xml"),
        ("../../x", "_/_/x.xml"),
        ("/etc/x", "_/etc/x.xml"),
        ("C:\\x\n", "C__x_.xml"),
        ("vol. 1", "vol. 1.xml"),
    ],
)
def test_a_result_stays_within_its_folder(stem, path):
    assert results.output_path(stem, "lines", "out.xml", ["lines"]) == path
    assert results.output_path(stem, "lines", "out.xml", ["lines", "text"]) == f"lines/{path}"
