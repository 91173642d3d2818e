"""Books through `diva call`, `diva book` and the Python client."""

import hashlib
import json
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from diva_platform.client import Client, book_calls
from diva_platform.client.connection import Connection
from diva_platform.errors import Invalid
from tests.catalog.books.conftest import library, make_library  # noqa: F401
from tests.files.books.samples import encoded, make_locked_pdf, make_pdf, make_tiff, make_zip, page
from tests.fixtures.contest import manifest

BAD = page(size=(13, 20))


@pytest.fixture
def user(library, tmp_path, monkeypatch):  # noqa: F811
    """Works in an empty folder. `uploads` gives the numbers of the pages that were uploaded since it was last asked."""
    monkeypatch.chdir(tmp_path)
    sent, request = [], Connection.request

    def noting(connection, method, address, **options):
        if method == "PUT":
            sent.append(int(address.partition("?")[0].rpartition("/")[2]))
        return request(connection, method, address, **options)

    def uploads():
        numbers, sent[:] = sorted(sent), []
        return numbers

    def call(*words, method="owner/lines", **options):
        return library.caller.diva("call", method, *words, "-o", "out", **options)

    monkeypatch.setattr(Connection, "request", noting)
    caller = library.caller
    return SimpleNamespace(call=call, uploads=uploads, diva=caller.diva, books=lambda: caller.get("books")["books"])


def saved(folder="out"):
    files = (path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())
    return sorted(name for name in files if not name.startswith("."))


def scans(folder="scans", names=("p1.jpg", "p2.jpg")):
    Path(folder).mkdir(exist_ok=True)
    for number, name in enumerate(names):
        page(number).save(Path(folder, name))


def test_a_pdf_keeps_its_labels_and_a_repeat_does_only_what_is_left(user, library):  # noqa: F811
    make_pdf(Path("ms.pdf"), [page(1), BAD, page(3)], labels=["1r", "1v", "2r"])
    first = user.call("image=ms.pdf", "--pages", "1r-1v", fails=True)
    [book] = user.books()
    assert f"/books/{book['id']}" in first.stderr and "2 pages: scan at its own 144 dpi" in first.stderr
    assert "ms_0002_1v (page 2, 1v): exit-status" in first.stderr and "diva run log" not in first.stderr
    assert 'imageFilename="ms_0001_1r.jpg"' in Path("out/ms_0001_1r.xml").read_text()
    assert user.uploads() == [1, 2]

    library.platform.bad_width = None
    for name in ("ms_0001_1r.xml", "images/ms_0001_1r.jpg"):
        Path("out", name).unlink()
    rows = json.loads(user.call("image=ms.pdf", "--json").stdout)
    assert [(row["label"], row["run"]["status"]) for row in rows] == [(one, "succeeded") for one in ("1r", "1v", "2r")]
    stems = ["ms_0001_1r", "ms_0002_1v", "ms_0003_2r"]
    assert saved() == [*(f"images/{stem}.jpg" for stem in stems), *(f"{stem}.xml" for stem in stems)]
    assert user.uploads() == [2, 3]
    assert [(one["id"], one["status"]) for one in user.books()] == [(book["id"], "succeeded")]


def test_a_changed_source_or_parameter_is_done_again_and_a_lost_book_is_not(user):
    make_tiff(Path("ms.tif"), 2)
    user.call("image=ms.tif", "--no-pictures")
    assert (saved(), user.uploads()) == (["ms_0001.xml", "ms_0002.xml"], [1, 2])
    user.diva("book", "delete", user.books()[0]["id"])
    again = user.call("image=ms.tif", "--no-pictures")
    assert again.stdout == "2 of 2 are done, in out\n" and "2 pages: done before" in again.stderr
    assert user.uploads() == []
    user.call("image=ms.tif", "window=5", "--no-pictures")
    assert user.uploads() == [1, 2]
    make_tiff(Path("ms.tif"), 3)
    user.call("image=ms.tif", "window=5", "--no-pictures")
    assert user.uploads() == [1, 2, 3]


def test_a_refusal_comes_before_any_upload(user):
    make_locked_pdf(Path("locked.pdf"))
    make_zip(Path("ms.zip"))
    scans()
    for words, cause in [
        (["image=locked.pdf"], "password"),
        (["image=ms.zip", "--pages", "9"], "no page 9"),
        (["image=ms.zip", "window=wide"], "window"),
        (["image=scans", "--pages", "2-1"], "backwards"),
        (["image="], "no file is named"),
    ]:
        assert cause in user.call(*words, fails=True).stderr
    assert (user.uploads(), user.books()) == ([], [])


def test_a_manifest_is_fetched_page_by_page_and_one_picture_is_a_single_call(user, iiif_server):
    address = iiif_server.manifest(["12r", "12v"])
    user.call(f"image={address}", "--pages", "12r")
    iiif_server.files["/manifest"] += b" "
    iiif_server.asked.clear()
    user.call(f"image={address}")
    assert not [path for path in iiif_server.asked if path.startswith("/image/1/")]
    assert {"Psalter_0001_12r.xml", "images/Psalter_0002_12v.jpg"} <= set(saved())

    user.call(f"image={iiif_server.offer('/f1r.jpg', encoded(page()))}")
    user.call(f"image={iiif_server.url}/image/7/info.json", "--by-stem")
    assert {"out.xml", "images/f1r.jpg", "7.xml", "images/7.jpg"} <= set(saved())
    assert len(user.books()) == 1


def test_a_file_on_the_web_is_fetched_again_only_if_it_has_changed(user, iiif_server, monkeypatch):
    answers = [(200, {"ETag": '"a"'}, make_zip(Path("a.zip"), 2).read_bytes())]
    monkeypatch.setattr(iiif_server, "answer", lambda _: answers.pop(0))
    user.call(f"image={iiif_server.url}/ms.zip", "--pages", "1")
    answers += [(304, {}, b"")]
    user.call(f"image={iiif_server.url}/ms.zip")
    assert user.uploads() == [1, 2]
    answers += [(200, {"ETag": '"b"'}, make_zip(Path("b.zip"), 3).read_bytes())] * 2
    user.call(f"image={iiif_server.url}/ms.zip")
    assert user.uploads() == [1, 2, 3]


def test_a_long_pause_of_the_host_ends_the_call_after_the_pages_under_way(user, iiif_server):
    iiif_server.troubles["/image/2/info.json"] = [(429, {"Retry-After": "3000"})]
    done = user.call(f"image={iiif_server.manifest(['a', 'b', 'c'])}", "--jobs", "1", fails=True)
    assert "may be asked again" in done.stderr and "Psalter_0001_a.xml" in saved()
    assert "/image/3/info.json" not in iiif_server.asked


def test_an_input_that_takes_the_format_gets_the_whole_file(user, library):  # noqa: F811
    ports = {"inputs": {"image": "in.tif"}, "outputs": {"lines": "out.xml"}}
    library.owner.register(manifest("copy", "tiffs", publish="closed-source", **ports))
    make_tiff(Path("ms.tif"), 2)
    assert "--pages 1-" in user.call("image=ms.tif", method="owner/tiffs").stderr
    user.call("image=ms.tif", "--pages", "2-", "--no-pictures", method="owner/tiffs")
    assert saved() == ["ms_0002.xml", "out.xml"]


def test_a_folder_skips_by_the_records_of_earlier_releases_and_expands_a_tiff(user, library):  # noqa: F811
    scans()
    url = library.caller.get("methods/owner/lines")["url"]
    call = [url, 1, {"image": "scans/p1.jpg"}, {"image": Path("scans/p1.jpg").stat().st_mtime_ns}]
    result = {"item": "p1", "run": {"id": "old"}, "files": ["out/p1.xml"], "error": None}
    Path("out/.diva-done").mkdir(parents=True)
    Path("out/.diva-done", hashlib.sha256(b"p1").hexdigest()).write_text(json.dumps({"call": call, "result": result}))
    Path("out/p1.xml").write_text("old")
    Path("scans/all.pdf").touch()
    done = user.call("image=scans", "--json")
    assert result.items() <= json.loads(done.stdout)[0].items() and "Left out: all.pdf" in done.stderr
    make_tiff(Path("scans/p3.tif"), 2)
    user.call("image=scans")
    assert saved() == ["images/p3_0001.tif", "images/p3_0002.tif", "p1.xml", "p2.xml", "p3_0001.xml", "p3_0002.xml"]
    assert (user.uploads(), len(user.books())) == ([2, 3, 4], 1)


def test_a_refused_file_has_the_error_that_earlier_releases_gave(user):
    scans()
    Path("scans/p1.jpg").write_text("ink")
    assert "  p1: image: p1.jpg is of an unknown format" in user.call("image=scans", fails=True).stderr


def test_a_failed_page_names_its_log_to_whoever_may_read_it(user, library):  # noqa: F811
    make_pdf(Path("ms.pdf"), [BAD])
    words = library.owner.diva("call", "lines", "image=ms.pdf", fails=True).stderr.partition("See: diva ")[2].split()
    assert words[:2] == ["run", "log"] and library.owner.get(f"runs/{words[2]}")["status"] == "failed"


def test_a_folder_larger_than_the_storage_goes_on_after_clearing_it(make_library, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    scans(names=["p1.jpg", "p2.jpg", "p3.jpg"])
    for file in Path("scans").iterdir():
        file.write_bytes(file.read_bytes().ljust(400_000))
    diva, line = make_library(max_call_storage_gb=0.001).caller.diva, "call owner/lines image=scans -o out --jobs 1"
    assert "diva run clear" in diva(*line.split(), fails=True).stderr
    assert "would exceed" in diva(*line.split(), fails=True).stderr
    diva("run", "clear", "--yes")
    diva(*line.split())
    assert saved() == ["p1.xml", "p2.xml", "p3.xml"]


def test_a_retry_says_which_pages_only_the_call_can_send_again(user, iiif_server):
    iiif_server.troubles["/image/1/info.json"] = [(429, {"Retry-After": "3000"})]
    user.call(f"image={iiif_server.manifest(['a'])}", fails=True)
    assert "Repeat the call" in user.diva("book", "retry", user.books()[0]["id"]).stdout


def test_python_takes_a_glob_and_names_what_it_cannot_take(user, library):  # noqa: F811
    scans()
    with library.platform.serving_clients(), Client(library.platform.url, library.caller.token) as client:
        method = client.method("owner/lines")
        book = method.start_book({"image": Path("scans").glob("*.jpg")}, pages=2)
        assert [one.stem for one in book.pages()] == ["p2"]
        for inputs, cause in [
            ("scans", "by their names"),
            ({"picture": "scans"}, "picture: there is no such input"),
            ({"image": ["https://h/1.jpg", "https://h/2.jpg"]}, "not addresses"),
        ]:
            with pytest.raises(Invalid, match=cause):
                method.start_book(inputs)


def test_a_folder_pairs_up_with_a_books_pages(user, library):  # noqa: F811
    ports = {"inputs": {"image": "in.jpg", "mask": "mask.png"}, "outputs": {"lines": "out.xml"}}
    command = "run {image} {lines} {mask}"
    library.owner.register(manifest("copy", "masked", publish="closed-source", command=command, **ports))
    make_zip(Path("ms.zip"), 2)
    scans("masks", ["p2_mask.png"])
    assert (
        "masks has no mask for p1" in user.call("mask=masks", "image=ms.zip", method="owner/masked", fails=True).stderr
    )
    [row] = json.loads(user.call("mask=masks", "image=ms.zip", "--pages=2", "--json", method="owner/masked").stdout)
    assert [file["sent_name"] for file in row["run"]["provenance"]["inputs"].values()] == ["p2.jpg", "p2_mask.png"]


def test_a_folder_too_large_for_a_book_goes_as_single_calls(user, monkeypatch):
    monkeypatch.setattr(book_calls, "MAX_PAGES", 1)
    scans()
    user.call("image=scans")
    assert (saved(), user.books()) == (["p1.xml", "p2.xml"], [])


def test_a_replaced_result_is_announced_and_the_stem_avoids_it(user):
    scans()
    assert not user.call("image=scans/p1.jpg").stderr + user.call("image=scans/p1.jpg").stderr
    assert f"Replaced {Path('out/out.xml')}" in user.call("image=scans/p2.jpg").stderr
    assert not user.call("image=scans/p1.jpg", "--by-stem").stderr
    assert saved() == ["out.xml", "p1.xml"]


def test_naming_by_the_stem_never_replaces_the_input(platform, tmp_path):
    (team := platform.user()).register(manifest("shout"))
    (text := tmp_path / "a.txt").write_text("ink")
    assert "its own input" in team.diva("call", "shout", f"text={text}", "--by-stem", "-o", tmp_path, fails=True).stderr
    assert text.read_text() == "ink"


def test_python_starts_a_book_and_finds_it_again(user, library):  # noqa: F811
    scans(names=["p10.jpg", "p2.jpg"])
    BAD.save("scans/p3.jpg")
    with library.platform.serving_clients(), Client(library.platform.url, library.caller.token) as client:
        method, seen = client.method("owner/lines"), []
        with pytest.raises(Invalid, match="call_book"):
            method(image=make_zip(Path("ms.zip")))
        book = method.call_book({"image": list(Path("scans").iterdir())}, progress=lambda *counts: seen.append(counts))
        assert seen[-1] == (3, 3) and [one.id for one in client.books()] == [book.id]
        pages = [(one.stem, one.run.status, bool(one.error)) for one in client.book(book.id).pages()]
        assert pages == [("p2", "succeeded", False), ("p3", "failed", True), ("p10", "succeeded", False)]
        book.save("all", pictures=True)
    assert saved("all") == ["images/p10.jpg", "images/p2.jpg", "p10.xml", "p2.xml"]
    assert "2 of 3" in user.diva("book", "list").stdout and "exit-status" in user.diva("book", "show", book.id).stdout
    assert "p3: exit-status" in user.diva("book", "save", book.id, "-o", "all.zip", fails=True).stderr
    with zipfile.ZipFile("all.zip") as archive:
        assert sorted(archive.namelist()) == ["p10.xml", "p2.xml", "pages.csv"]
    library.platform.bad_width = None
    user.diva("book", "retry", book.id)
    assert "cancelled" in user.diva("book", "cancel", book.id).stdout
    user.diva("book", "retry", book.id)
    user.diva("book", "save", book.site_url, "--wait", "-o", "out")
    assert saved() == ["p10.xml", "p2.xml", "p3.xml"]


def test_all_pages_of_a_set_method_are_uploaded_before_one_ends(make_library, tmp_path, monkeypatch):  # noqa: F811
    sets = make_library({"mode": "set"})
    monkeypatch.chdir(tmp_path)
    sets.caller.diva("call", "owner/lines", f"image={make_zip(Path('ms.zip'), 3)}", "--jobs", "1", "-o", "out")
    runs = sets.platform.runs()
    assert len(saved()) == 3 and max(run.created_at for run in runs) <= min(run.finished_at for run in runs)
