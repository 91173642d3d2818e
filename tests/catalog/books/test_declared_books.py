"""Books whose caller lists the pages, and uploads each."""

from diva_platform.client import Client
from tests.files.books.samples import encoded, page


def test_pages_are_uploaded_replaced_and_added(library):
    book = library.declare([1, 2, {"number": 3, "stem": "f 1r", "is_own_file": True}]).json()
    first = library.put(book, 1, encoded(page(1)), note="rendered").json()
    assert (first["status"], first["note"]) == ("queued", "rendered")
    assert library.put(book, 1, encoded(page(1)), note="rendered").json()["run"]["id"] == first["run"]["id"]
    assert library.put(book, 2, None, error="It is torn.").json()["error"]["message"] == "It is torn."
    assert library.put(book, 3, b"no picture", "f 1r.tif").json()["status"] == "failed"
    library.platform.work()
    assert library.counts(book) == {"succeeded": 1, "failed": 2}

    library.put(book, 2, encoded(page(2)), "p2.jpg")
    library.put(book, 3, encoded(page(3), "TIFF"), "f 1r.tif")
    for listed, status in [([1, 4], 200), ([{"number": 5, "stem": "p1"}], 409)]:
        assert library.caller.request("POST", book["pages_url"], files=library.page_list(listed)).status_code == status
    library.platform.work()
    assert library.counts(book) == {"succeeded": 3, "waiting": 1}
    files = library.results(book)
    assert list(files) == ["p1.xml", "images/p.jpg", "p2.xml", "images/p2.jpg", "f 1r.xml", "pages.csv"]
    assert b'imageFilename="f 1r.tif"' in files["f 1r.xml"]
    assert [library.put(book, 9, b"x").status_code, library.put(book, 4, None).status_code] == [404, 422]

    library.platform.wait(hours=2)
    assert library.caller.get(book["url"])["error"]["code"] == "abandoned"
    assert library.put(book, 4, encoded(page(4))).ok
    library.platform.work()
    assert library.caller.get(book["url"])["status"] == "succeeded"
    assert library.put(book, 1, encoded(page(5))).json()["status"] == "queued"
    assert library.caller.get(first["run"]["url"])["status"] == "succeeded"


def test_pages_that_are_uploaded_under_one_name_each_keep_their_picture(library, tmp_path):
    book, pictures = library.declare([1, 2]).json(), [encoded(page(1)), encoded(page(2))]
    library.put(book, 1, pictures[0], "page.jpg")
    library.put(book, 2, pictures[1], "page.jpg")
    library.platform.work()
    files = library.results(book)
    assert [files.get("images/page.jpg"), files.get("images/p2/page.jpg")] == pictures
    with library.platform.serving_clients(), Client(library.platform.url, library.caller.token) as client:
        saved = client.book(book["id"]).save(tmp_path / "out")
    assert [path.read_bytes() for path in saved if path.suffix == ".jpg"] == pictures


def test_a_wrong_list_is_refused(library):
    for listed in (
        [],
        [1, 1],
        [0],
        [{"number": 1}],
        [{"number": 1, "stem": "\0"}],
        ["p1"],
        [1, {"number": 2, "stem": "p1"}],
    ):
        assert library.declare(listed).status_code == 422, listed
    assert library.send({"page-list": (None, "[" * 5000)}).status_code == 422
    assert library.declare([1], input="window").status_code == 422
    assert library.caller.get("books")["total"] == 0


def test_pages_for_a_set_wait_for_each_other_but_not_for_long(make_library):
    library = make_library({"mode": "set"})
    book = library.declare([1, 2, 3, 4]).json()
    assert [library.put(book, n, encoded(page(n))).json()["status"] for n in (1, 2)] == ["waiting", "waiting"]
    library.platform.wait(seconds=10)
    library.look_again(runs=0)
    assert library.counts(book) == {"queued": 2, "waiting": 2}
    assert [library.put(book, n, encoded(page(n))).json()["status"] for n in (3, 4)] == ["waiting", "queued"]
    assert library.counts(book) == {"queued": 4}


def test_a_book_is_its_callers_alone_and_a_key_makes_one(make_library):
    library = make_library(anonymous_calls=True)
    own, repeat = (library.declare([1], headers={"Idempotency-Key": "k"}).json() for _ in range(2))
    anonymous = library.declare([1], by=library.platform.anonymous).json()
    assert own["id"] == repeat["id"]
    for stranger in library.owner, library.platform.anonymous:
        assert stranger.request("GET", own["results_url"]).status_code == 404
    assert library.put(anonymous, 1, encoded(page())).ok
    assert library.platform.anonymous.until(anonymous, "succeeded")["account"] is None
    assert library.platform.anonymous.request("GET", "books").status_code == 401
