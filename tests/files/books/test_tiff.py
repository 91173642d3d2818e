import struct

import pytest
import pyvips
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from diva_platform.errors import Invalid, TooLarge
from diva_platform.files import formats
from diva_platform.files.books import opening, tiff
from diva_platform.files.books.pages import BadPage
from tests.files.books.samples import make_tiff, page


def read(path):
    """Each page's picture, or None if it fails."""
    pictures = []
    with opening.open_file(path, "book.tif") as book:
        for one in book.pages:
            try:
                with Image.open(written := book.picture(one, path.parent).path) as picture:
                    assert (picture.n_frames, formats.picture_fault(written, formats.Budget())) == (1, None)
                    pictures.append(picture.copy())
            except BadPage:
                pictures.append(None)
    return pictures


def pixels(pictures):
    return [one and (one.mode, one.size, one.tobytes()) for one in pictures]


def directories(path):
    with Image.open(path) as picture:
        return [picture.seek(index) or picture.tag_v2.offset for index in range(picture.n_frames)]


MIXED = [page(1), page(2, (30, 40), "L"), page(3, (90, 20), "1"), page(4, mode="I").convert("I;16"), page(5, mode="P")]


@pytest.mark.parametrize(
    ("pages", "options"),
    [
        (MIXED, {}),
        (MIXED, {"compression": "tiff_lzw", "strip_size": 500}),
        ([page(1, mode="1"), page(2, mode="1")], {"compression": "group4"}),
        ([page(number, mode="I").convert("I;16B") for number in (1, 2)], {}),
    ],
)
def test_pages_keep_their_order_and_pixels(tmp_path, pages, options):
    assert pixels(read(make_tiff(tmp_path / "book", pages, **options))) == pixels(pages)


@pytest.mark.parametrize(
    "options", [{"bigtiff": True}, {"tile": True, "tile_width": 16, "tile_height": 16}, {"compression": "jpeg"}]
)
def test_other_layouts(tmp_path, options):
    roll = pyvips.Image.new_from_memory(page(1).tobytes() + page(2).tobytes(), 60, 160, 3, "uchar")
    roll.copy(interpretation="srgb").tiffsave(path := tmp_path / "book", page_height=80, **options)
    with Image.open(path) as whole:
        assert pixels(read(path)) == pixels([whole.seek(index) or whole.copy() for index in (0, 1)])


def test_labels_orientation_and_resolution_are_kept(tmp_path):
    path = make_tiff(tmp_path / "book", 2, labels=["12r", b"12v \xe9"], tags=[{}, {274: 6}], dpi=(400, 400))
    with opening.open_file(path, "book.tiff") as book, Image.open(book.picture(book.pages[1], tmp_path).path) as second:
        assert [one.stem for one in book.pages] == ["book_0001_12r", "book_0002_12v-é"]
        assert (second.tag_v2[274], second.info["dpi"]) == (6, (400, 400))


@pytest.mark.parametrize(
    ("widths", "kinds", "expected"),
    [
        ([60], [0], [60]),
        ([60, 30, 15], [0, 0, 0], [60]),
        ([60, 15, 60, 15], [0, 1, 0, 1], [60, 60]),
        ([15, 60, 60], [1, 0, 4], [60]),
        ([60, 30], [2, 2], [60, 30]),
        ([60, 30, 60], [0, 0, 0], [60, 30, 60]),
    ],
)
def test_thumbnails_masks_and_levels_are_no_pages(tmp_path, widths, kinds, expected):
    pages = [page(1, (width, width * 4 // 3)) for width in widths]
    path = make_tiff(tmp_path / "book", pages, tags=[{254: kind} for kind in kinds])
    with opening.open_file(path, "book.tif") as book:
        assert opening.is_book(path) == (len(expected) > 1) != book.pages[0].is_own_file
    if len(expected) > 1:
        assert [one.width for one in read(path)] == expected


def test_a_loop_ends_the_book_and_damage_fails_alone(tmp_path):
    path = make_tiff(tmp_path / "book", 3)
    first, second, last = directories(path)
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, last + 2 + 12 * data[last], first)
    struct.pack_into("<I", data, data.index(struct.pack("<HHI", 273, 4, 1), second) + 8, 10**9)
    path.write_bytes(data)
    assert pixels(read(path)) == pixels([page(1), None, page(3)])


def test_a_book_that_is_cut_short_ends_in_a_bad_page(tmp_path):
    path = make_tiff(tmp_path / "book", 4)
    path.write_bytes(path.read_bytes()[: directories(path)[2] + 5])
    assert pixels(read(path)) == pixels([page(1), page(2), None])


def test_limits(tmp_path, monkeypatch):
    path = make_tiff(tmp_path / "book", 3)
    monkeypatch.setattr(tiff, "MAX_PAGE_BYTES", 100)
    assert read(path) == [None] * 3
    monkeypatch.setattr(opening, "MAX_PAGES", 2)
    with pytest.raises(TooLarge, match="limit of 2 pages"):
        read(path)


def test_any_damage_gives_a_file_or_a_cause(tmp_path):
    sound = make_tiff(tmp_path / "book", 2, size=(2, 2), labels=["1r", "1v"], dpi=(300, 300)).read_bytes()

    @settings(max_examples=100, derandomize=True, deadline=None, database=None)
    @given(st.dictionaries(st.integers(2, len(sound) - 1), st.integers(0, 255), min_size=1, max_size=8))
    def check(changes):
        (tmp_path / "book").write_bytes(bytes(changes.get(at, byte) for at, byte in enumerate(sound)))
        try:
            with opening.open_file(tmp_path / "book", "book.tif") as book:
                assert all(book.picture(one, tmp_path).path.stat().st_size < 10**4 for one in book.pages)
        except Invalid as error:
            assert "damaged" in error.message or "limit" in error.message or "unknown format" in error.message

    check()
