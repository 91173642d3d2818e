"""A book on a real server, whose worker dies halfway."""

import io
import zipfile

import pytest

from tests.files.books.samples import make_tiff
from tests.fixtures.contest import manifest
from tests.fixtures.server import eventually

PAGES = 90


@pytest.mark.long
@pytest.mark.timeout(600)
def test_a_book_outlives_its_worker(start_server, registry, tiny_images, tmp_path):
    server = start_server("--no-worker", DIVA_REGISTRIES=str(registry))
    worker, caller = server.add_worker(), server.user()
    image = tiny_images.push('for page in "$1"/*; do name=${page##*/}; wc -c < "$page" > "$2/${name%.*}.txt"; done')
    ports = {"inputs": {"image": "in.jpg"}, "outputs": {"size": "out.txt"}, "mode": "set"}
    address = caller.register(manifest(image, "sizes", command="/app/run.sh {image} {size}", **ports))["url"]
    sent = {"image": ("book.tif", make_tiff(tmp_path / "book.tif", PAGES).read_bytes())}

    book = caller.request("POST", f"{address}/books", files=sent).json()
    eventually(lambda: caller.get(f"{book['pages_url']}/3")["has_files"])
    worker.kill()
    assert caller.get(book["url"])["status"] == "running"
    server.add_worker()
    ended = caller.request("GET", book["url"], headers={"Prefer": "wait=300"}).json()
    assert (ended["status"], caller.get("runs", in_book="true")["total"]) == ("succeeded", PAGES)
    with zipfile.ZipFile(io.BytesIO(caller.request("GET", book["results_url"]).content)) as archive:
        assert archive.namelist() == [f"book_{number:04}.txt" for number in range(1, PAGES + 1)] + ["pages.csv"]

    again = caller.request("POST", f"{address}/books", files=sent, headers={"Prefer": "wait=300"})
    pages = caller.get(again.json()["pages_url"], status="succeeded")["pages"]
    assert (again.status_code, [page["run"]["cached"] for page in pages]) == (200, [True] * PAGES)
    assert caller.get("calls/storage")["used_bytes"] == ended["stored_bytes"]
    for act in ("cancel", "retry"):
        assert caller.post(f"{book['url']}/{act}")["status"] == "succeeded"
    assert caller.get("books", status="finished")["total"] == 2
    assert caller.request("DELETE", "calls/finished").ok
    assert (caller.get("books")["total"], caller.get("calls/storage")["used_bytes"]) == (0, 0)
    assert server.tracebacks() == []


@pytest.mark.long
def test_hosts_that_hang_hold_up_no_uploaded_book(start_server, registry, tiny_images, iiif_server, other_iiif_server):
    hosts = [iiif_server, other_iiif_server]
    server = start_server(DIVA_REGISTRIES=str(registry), DIVA_FETCH_HOSTS=",".join(host.name for host in hosts))
    owner, ports = server.user(), {"inputs": {"image": "in.jpg"}, "publish": "closed-source"}
    address = owner.register(manifest(tiny_images.push('wc -c < "$1" > "$2"'), "sizes", **ports))["url"] + "/books"
    for host in hosts:
        caller, host.delay_seconds = server.user(), 600
        for _ in range(2):
            assert caller.request("POST", address, data={"image": host.manifest(["1r"])}).ok
        eventually(lambda host=host: host.at_once == 2)

    sent = {"image": ("book.tif", make_tiff(server.folder / "book.tif", 2).read_bytes())}
    book = owner.request("POST", address, files=sent).json()

    eventually(lambda: owner.get(book["url"])["status"] == "succeeded")
    for host in hosts:
        host.hold.set()
