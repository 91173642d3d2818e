import gzip
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from diva_platform.downloads import polite
from diva_platform.downloads.web import Web
from diva_platform.errors import DivaError, Invalid
from diva_platform.files.books import iiif, iiif_images
from diva_platform.files.books.addresses import open_address
from diva_platform.files.books.pages import BadPage
from tests.files.books import samples

FULL = "/image/{}/full/max/0/default.jpg"
SERVICE = {"id": "http://h/i", "type": "ImageService3"}


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Its `now` is the time that has been slept."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(polite, "time", clock)
    yield clock
    polite._host.cache_clear()


@pytest.fixture
def opened(iiif_server, tmp_path):
    return lambda address, **more: open_address(
        address, lambda: Web([iiif_server.name], max_seconds=30), tmp_path, **more
    )


def size_of(picture):
    with Image.open(picture.path) as image:
        return image.size


@pytest.mark.parametrize("version", [2, 3])
def test_pages_keep_their_order_and_labels_and_come_at_full_size(iiif_server, opened, tmp_path, version):
    iiif_server.version = version
    with opened(iiif_server.manifest(["12r", "12v", "12v"])) as book:
        assert iiif_server.asked == ["/manifest"]
        pictures = [book.picture(page, tmp_path) for page in book.pages]
    assert [page.label for page in book.pages] == ["12r", "12v", "12v"]
    assert [one.name for one in pictures] == [f"Psalter_000{end}.jpg" for end in ("1_12r", "2_12v", "3_12v")]
    for number, picture in enumerate(pictures, 1):
        with Image.open(picture.path) as image:
            assert (image.size, image.getpixel((0, 0)), picture.note) == ((60, 90), 10 * number, None)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("limits", [{"maxWidth": 45}, {"maxWidth": 30, "maxHeight": 80}, {"maxArea": 1360}])
def test_a_size_limit_is_kept_to_and_told(iiif_server, opened, tmp_path, version, limits):
    iiif_server.version, iiif_server.limits = version, limits
    with opened(iiif_server.manifest(["1"])) as book:
        picture = book.picture(book.pages[0], tmp_path)
    assert (size_of(picture), picture.note) == ((30, 45), "reduced to 30×45 from 60×90 pixels")
    assert len(iiif_server.asked) == 3


@given(st.integers(100, 30000), st.integers(100, 30000), st.integers(500, 9000), st.integers(10**5, 10**9))
def test_the_size_asked_for_is_within_all_limits(width, height, side, area):
    info = {"width": width, "height": height, "profile": ["level2", {"maxWidth": side, "maxArea": area}]}
    size = iiif_images.requests_for("s", info)[0].split("/")[2]
    columns = width if size == "full" else int(size.rstrip(","))
    rows = -(-columns * height // width)
    assert max(columns, rows) <= side and columns * rows <= min(area, 80_000_000) and columns <= width


def test_a_static_server_is_asked_only_for_a_size_that_it_lists():
    sizes = [{"width": width, "height": width * 2} for width in (100, 400, 1600)]
    info = {"width": 3200, "height": 6400, "sizes": sizes, "profile": ["image/2/level0.json", {"maxWidth": 1000}]}
    assert iiif_images.requests_for("s", info) == ["s/full/400,/0/default.jpg"]


@pytest.mark.parametrize(
    ("refused", "size"),
    [
        ([FULL.format(1)], (20, 30)),
        (["/image/1/info.json"], (60, 90)),
        (["/image/1/info.json", FULL.format(1)], (20, 30)),
    ],
)
def test_the_manifests_own_picture_is_the_last_resort(iiif_server, opened, tmp_path, refused, size):
    iiif_server.troubles = {path: [(403, {})] for path in refused}
    with opened(iiif_server.manifest(["1"])) as book:
        picture = book.picture(book.pages[0], tmp_path)
    assert (size_of(picture), "reduced" in (picture.note or "")) == (size, size != (60, 90))


def test_a_host_may_compress_its_documents_unasked(iiif_server, opened, tmp_path):
    iiif_server.limits, address = {"maxWidth": 30, "maxHeight": 90}, iiif_server.manifest(["12r"])
    for path in ("/manifest", "/image/1/info.json"):
        iiif_server.offer(path, gzip.compress(iiif_server.answer(path)[2]))
    with opened(address) as book:
        assert book.picture(book.pages[0], tmp_path).note == "reduced to 30×45 from 60×90 pixels"


def test_a_page_that_is_away_fails_alone_and_is_not_taken_smaller(iiif_server, opened, tmp_path):
    iiif_server.troubles = {FULL.format(1): [(500, {})] * 4, FULL.format(2): [(500, {})] * 3}
    with opened(iiif_server.manifest(["1", "2"])) as book:
        with pytest.raises(BadPage, match="HTTP 500"):
            book.picture(book.pages[0], tmp_path)
        assert size_of(book.picture(book.pages[1], tmp_path)) == (60, 90)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_waited_for(iiif_server, opened, tmp_path, clock, caplog, status, as_date):
    after = formatdate(time.time() + 200, usegmt=True) if as_date else "200"
    iiif_server.troubles[FULL.format(1)] = [(status, {"Retry-After": after})]
    with opened(iiif_server.manifest(["1"])) as book:
        assert size_of(book.picture(book.pages[0], tmp_path)) == (60, 90)
    assert clock.now == pytest.approx(200, abs=30)
    assert f"{iiif_server.name} is busy" in caplog.text


@pytest.mark.parametrize("answers", [[(429, {"Retry-After": "3000"})], [(429, {})] * 7])
def test_a_host_that_wants_a_long_pause_is_left_alone_by_all_pages(iiif_server, opened, tmp_path, answers):
    iiif_server.troubles["/image/1/info.json"] = answers.copy()
    with opened(iiif_server.manifest(["1", "2"])) as book:
        for page in book.pages:
            with pytest.raises(DivaError, match=r"is busy|HTTP 429"):
                book.picture(page, tmp_path)
    assert len(iiif_server.asked) == 1 + len(answers)


def test_few_requests_are_made_at_once(iiif_server, opened, tmp_path):
    with opened(iiif_server.manifest(list("abcdefgh"))) as book, ThreadPoolExecutor(8) as pool:
        iiif_server.delay_seconds = 0.02
        assert len(list(pool.map(lambda page: book.picture(page, tmp_path), book.pages))) == 8
    assert iiif_server.most_at_once <= polite.REQUESTS_AT_ONCE


@pytest.mark.parametrize("path", [FULL.format(7), "/image/7/info.json"])
def test_one_picture_is_named_by_its_identifier(iiif_server, opened, tmp_path, path):
    with opened(iiif_server.url + path) as book:
        [page] = book.pages
        picture = book.picture(page, tmp_path)
        assert (picture.name[0], size_of(picture), page.is_own_file) == ("7", (60, 90), False)


def test_a_zip_by_address_tells_what_it_leaves_out(iiif_server, opened, tmp_path):
    files = {f"p{number}.jpg": samples.encoded(samples.page(number)) for number in (1, 2)}
    files["p1.pdf"] = samples.make_pdf(tmp_path / "p1.pdf", 1).read_bytes()
    with opened(iiif_server.offer("/a.zip", samples.make_zip(tmp_path / "a.zip", files).read_bytes())) as book:
        [sentence] = book.left_out
    assert len(book.pages) == 2 and sentence.startswith("p1.pdf is left out")


def test_a_kept_manifest_is_not_fetched_again(iiif_server, opened):
    with opened(address := iiif_server.manifest(["1"])) as first, opened(address, document=first.document) as again:
        assert (again.pages, iiif_server.asked) == (first.pages, ["/manifest"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<!DOCTYPE html><title>Viewer</title>", "a web page.*IIIF manifest"),
        ({"type": "Collection", "items": [{"id": "http://h/one"}]}, "collection.*such as http://h/one"),
        ({"error": "no"}, "not a manifest"),
        (b'{"items": [', "not valid JSON"),
        (gzip.compress(b"[" + b" " * iiif.MAX_JSON_BYTES, 1), "32 MB at most"),
        (gzip.compress(b"[" + b" " * 99_999 + b"]")[:-20], "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        ({"items": [{}] * 10_001}, "10,001 pages"),
        (b"x" * 200_001, "larger than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_book_gets_its_cause(iiif_server, opened, content, cause):
    with pytest.raises(DivaError, match=cause), opened(iiif_server.offer("/a", content), max_bytes=200_000):
        pass


def test_a_manifest_cannot_lead_to_a_host_that_is_not_allowed(iiif_server, opened, tmp_path, file_host):
    offer = file_host.offer("/private.jpg", b"")
    manifest = {"items": [{"items": [{"items": [{"body": {"id": offer.url}}]}]}]}
    with opened(iiif_server.offer("/m", manifest)) as book, pytest.raises(BadPage, match="not a public address"):
        book.picture(book.pages[0], tmp_path)
    assert offer.starts == []


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ({"en": ["Leaf"], "none": ["12r"]}, "12r"),
        ({"de": ["Vorderer\nSpiegel"]}, "Vorderer Spiegel"),
        ([{"@value": "12r", "@language": "en"}], "12r"),
        (12, "12"),
        (" ", None),
    ],
)
def test_labels_as_libraries_write_them(label, text):
    assert iiif.read_manifest({"items": [{"label": label}]}).canvases[0].label == text


@pytest.mark.parametrize(
    ("body", "image", "service"),
    [
        ({"type": "Choice", "items": [{"id": "light"}, {"id": "x-ray"}]}, "light", None),
        ({"@type": "oa:Choice", "default": {"@id": "light"}, "item": [{"@id": "x-ray"}]}, "light", None),
        ({"id": "a", "service": [{"id": "log-in", "type": "AuthProbeService2"}, SERVICE]}, "a", "http://h/i"),
        ([{"type": "TextualBody"}, {"id": "a"}], "a", None),
        ({"id": "i/0,0,5,9/max/0/default.jpg", "service": SERVICE}, "i/0,0,5,9/max/0/default.jpg", None),
        (
            {"source": {"id": "a", "service": SERVICE}, "selector": {"type": "ImageApiSelector", "rotation": "90"}},
            "http://h/i/full/max/90/default.jpg",
            None,
        ),
    ],
)
def test_which_picture_is_the_page(body, image, service):
    [canvas] = iiif.read_manifest({"items": [{"items": [{"items": [{"body": body}]}]}]}).canvases
    assert (canvas.image, canvas.service) == (image, service)


KEYS = "items sequences canvases images resource body service id @id label type source selector width height profile"
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3) | st.just("ImageService3 ImageApiSelector"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(JSON, JSON)
def test_any_json_is_read_or_refused(label, body):
    with suppress(Invalid):
        iiif.read_manifest({"items": body, "label": label})
    [canvas] = iiif.read_manifest({"items": [{"label": label, "images": [{"resource": body}]}]}).canvases
    assert canvas.label is None or canvas.label.isprintable()
    assert all(one.startswith("s/full/") for one in iiif_images.requests_for("s", {"profile": body, "width": label}))
