import base64
import io
import json
import re
import zipfile
from datetime import timedelta

import pytest
import requests

from diva_evaluators import archives
from diva_platform import clock
from diva_platform.catalog import call_quotas
from diva_platform.divaservices import downloads
from diva_platform.store.models import Collection
from tests.divaservices.clients import Client, inline, picture, refusal
from tests.fixtures.contest import zip_of

PNG = picture()
ENCODED = base64.b64encode(PNG).decode()


def test_a_collection_is_filled_read_and_emptied(client):
    assert client.upload({"p10.png": PNG}, "psalter") == "psalter"
    more = {"name": "ignored", "files": [inline("p2.txt", b"ink")]}
    assert client.ask("PUT", "collections/psalter/", more) == {"status": 200}
    [listed] = client.get("collections/")["collections"]
    state = client.get(listed["collection"]["url"])
    assert (state["statusCode"], state["percentage"], state["totalFiles"]) == (200, 100, 2)
    text, page = (one["file"] for one in state["files"])
    assert (text["identifier"], text["options"]) == ("psalter/p2.txt", {})
    assert page["options"] == {"mime-type": "image/png", "width": 12, "height": 8, "colorspace": "Gray"}
    sent = client.send("GET", page["url"])
    assert (sent.content, sent.headers["Content-Type"]) == (PNG, "image/png")

    def zipped():
        with zipfile.ZipFile(io.BytesIO(client.send("GET", "collections/psalter/zip").content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    assert zipped() == {"p2.txt": b"ink", "p10.png": PNG}
    assert client.send("DELETE", "collections/psalter/p10.png", {"stray": 1}).content == b""
    assert zipped() == {"p2.txt": b"ink"}
    assert client.send("DELETE", "collections/psalter").status_code == 200
    assert refusal(client.send("GET", "collections/psalter")) == (404, "CollectionNotAvailable")
    assert refusal(client.send("PUT", "collections/psalter", more)) == (422, "CollectionNotExistingError")


@pytest.mark.parametrize(
    ("entry", "name", "content"),
    [
        ({"type": "image", "value": ENCODED, "name": "f1r", "extension": "png"}, "f1r.png", PNG),
        ({"type": "image", "value": f"data:image/png;base64,{ENCODED}", "name": "f1r"}, "f1r.png", PNG),
        ({"type": "file", "value": base64.encodebytes(PNG).decode(), "name": "f.1r"}, "f.1r.png", PNG),
        ({"type": "image", "value": ENCODED}, "0001.png", PNG),
        ({"type": "text", "value": '"Würsch"\r\n', "name": "ü.xml"}, "ü.xml", '"Würsch"\r\n'.encode()),
    ],
    ids=range(5),
)
def test_each_clients_spelling_is_understood(client, entry, name, content):
    collection = client.ask("POST", "upload", {"images": [entry]})["collection"]
    assert client.names(collection) == [name]
    assert client.send("GET", f"files/{collection}/original/{name}").content == content


def test_files_come_as_a_form_too(client):
    assert client.send("POST", "upload", files={"file": ("a.png", PNG)}, data={"name": "form"}).ok
    assert client.send("PUT", "upload/form", files={"file": ("b.png", PNG)}).ok
    assert client.names("form") == ["a.png", "b.png"]


@pytest.mark.parametrize("name", ["a b", "../up", "/root", "..", "a;b", "$(id)", "a\\b", "a\0", "\ud800", "n" * 201])
def test_a_name_is_checked(client, name):
    for body in ({"name": name, "files": []}, {"files": [inline(name, PNG)]}):
        assert refusal(client.send("POST", "collections", body)) == (422, "FileNameError")


def test_a_refused_upload_leaves_nothing(client):
    client.upload({"a.png": PNG}, "kept")
    fresh = inline("b.png", PNG)
    for method, address, body, expected in [
        ("POST", "collections", {"name": "kept", "files": []}, (409, "DuplicateCollectionError")),
        ("PUT", "collections/kept", {"files": [fresh, inline("a.png", PNG)]}, (409, "DuplicateFileError")),
        ("POST", "collections", {"files": [fresh, fresh]}, (409, "DuplicateFileError")),
        (
            "POST",
            "collections",
            {"files": [fresh, {"type": "image", "value": "not base64!"}]},
            (422, "ValidationError"),
        ),
        ("POST", "collections", {"files": [{"value": 3}]}, (422, "ValidationError")),
        ("POST", "collections", [], (422, "ValidationError")),
        ("POST", "collections", None, (422, "ValidationError")),
        ("GET", "no/such", None, (404, "RequestError")),
        ("PATCH", "collections", None, (405, "RequestError")),
    ]:
        assert refusal(client.send(method, address, body)) == expected
    assert (len(client.get("collections")["collections"]), client.names("kept")) == (1, ["a.png"])


def test_others_can_neither_see_nor_change_a_collection(server, client, open_url):
    client.upload({"a.png": PNG}, "secret")
    other = Client(server.url, server.user())
    for stranger in (other, Client(open_url)):
        assert stranger.get("collections") == {"collections": []}
        for address in ("collections/secret", "collections/secret/zip", "files/secret/original/a.png"):
            assert stranger.send("GET", address).status_code == 404
        assert stranger.send("DELETE", "collections/secret").status_code == 404
        assert stranger.send("PUT", "collections/secret", {"files": []}).status_code == 422
    assert other.upload({"b.png": PNG}, "secret") == "secret"
    assert client.names("secret") == ["a.png"]


def test_an_anonymous_collection_has_an_unguessable_name(server, open_url):
    assert refusal(Client(server.url).send("POST", "collections", {"files": []})) == (401, "AccessError")
    anonymous = Client(open_url)
    name = anonymous.upload({"a.png": PNG}, "psalter")
    assert re.fullmatch(r"psalter_[0-9a-f]{32}", name)
    assert (anonymous.names(name), anonymous.get("collections")) == (["a.png"], {"collections": []})


def test_a_browser_may_call_from_another_site(server):
    for address in ("/api/v2/collections", "/collections", "/api/v2/a/b/1"):
        asked = requests.options(server.url + address, headers={"Access-Control-Request-Method": "POST"})
        assert (asked.status_code, asked.headers["Access-Control-Allow-Origin"]) == (200, "*")
        assert "Content-Type" in asked.headers["Access-Control-Allow-Headers"]
    assert requests.get(f"{server.url}/api/v2/nowhere").headers["Access-Control-Allow-Origin"] == "*"
    assert "Access-Control-Allow-Origin" not in requests.get(f"{server.url}/api/health").headers


def test_files_are_imported_from_addresses_zips_and_iiif(importer, host):
    pages = [picture("JPEG", shade) for shade in (0, 255)]
    images = [{"resource": {"@id": host.offer(f"/{n}/full/0/default.jpg", page)}} for n, page in enumerate(pages)]
    manifest = {"sequences": [{"canvases": [{"images": images}, {"images": []}, {"images": images[1:]}]}]}
    zipped = zip_of({"top/z 1.txt": "a", "top/a/n.txt": "b", "top/b/n.txt": "c", "__MACOSX/._z": ""})
    files = [
        {"type": "iiif", "value": host.offer("/manifest.json", json.dumps(manifest).encode())},
        {"type": "url", "value": host.offer("/my%20page.png?size=1", PNG)},
        {"type": "url", "value": host.offer("/scan", PNG), "name": "named"},
        {"type": "url", "value": host.offer("/all.ZIP", zipped)},
    ]
    name = importer.ask("POST", "collections", {"files": files})["collection"]
    expected = "0001.jpg 0002.jpg my_page.png named.png top_a_n.txt top_b_n.txt z_1.txt"
    assert importer.names(name) == expected.split()
    assert importer.send("GET", f"files/{name}/original/0002.jpg").content == pages[1]


def test_a_failed_import_is_told_at_once(importer, host, private_host):
    for kind, address, expected in [
        ("url", f"http://{host.name}/absent.png", "DownloadError"),
        ("url", private_host.offer("/a.png", PNG), "DownloadError"),
        ("iiif", host.offer("/not-iiif", b"[]"), "DownloadError"),
        ("url", host.offer("/escape.zip", zip_of({"../out.txt": "a"})), "FileFormatError"),
    ]:
        reply = importer.send("POST", "collections", {"files": [{"type": kind, "value": address}]})
        assert refusal(reply) == (422, expected)
    assert (importer.get("collections"), private_host.asked) == ({"collections": []}, [])


def test_only_downloads_wait_for_a_turn(importer, host, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_DOWNLOADS_PER_CALLER", 0)
    body = {"files": [{"type": "url", "value": host.offer("/a.png", PNG)}]}
    assert refusal(importer.send("POST", "collections", body)) == (429, "LimitError")
    assert importer.names(importer.upload({"a.png": PNG})) == ["a.png"]


def test_the_zips_of_a_request_share_one_limit(importer, host, monkeypatch):
    monkeypatch.setattr(archives, "MAX_CONTENT_BYTES", 1000)
    files = [{"type": "url", "value": host.offer(f"/{n}.zip", zip_of({f"{n}.txt": "x" * 600}))} for n in "ab"]
    assert refusal(importer.send("POST", "collections", {"files": files})) == (413, "LimitError")


def test_collections_count_as_storage_until_deleted_or_expired(server, importer):
    large = {"files": [inline("large.bin", bytes(700_000))]}
    name = importer.ask("POST", "collections", large)["collection"]
    assert refusal(importer.send("POST", "collections", large)) == (413, "LimitError")
    assert "This alone" in importer.send("POST", "collections", {"files": [inline("a", bytes(1_100_000))]}).text
    importer.send("DELETE", f"collections/{name}/large.bin")
    importer.ask("PUT", f"collections/{name}", large)
    for days, status in [(6, 200), (8, 404)]:
        with server.store.write() as session:
            session.query(Collection).filter_by(name=name).one().filled_at = clock.now() - timedelta(days=days)
        call_quotas.expire(server.store)
        assert importer.send("GET", f"collections/{name}").status_code == status
    importer.ask("POST", "collections", large)
