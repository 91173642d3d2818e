import struct
import zipfile
import zlib

import pytest

from diva_platform.errors import Invalid, TooLarge
from diva_platform.files.books import opening
from diva_platform.files.books.pages import BadPage
from tests.files.books.samples import encoded, make_locked_pdf, make_pdf, make_tiff, make_zip, page

JPEG = encoded(page())


@pytest.fixture(params=["zip", "files"])
def opened(request, tmp_path):
    def opened(files):
        if request.param == "zip":
            return opening.open_file(make_zip(tmp_path / "upload", files), "book.zip")
        paths = {name: tmp_path / f"blob{index}" for index, name in enumerate(files)}
        for name, path in paths.items():
            path.write_bytes(files[name])
        return opening.open_files(paths, "book")

    return opened


def stems(book):
    return [one.stem for one in book.pages]


def test_pages_are_in_natural_order_and_other_files_are_skipped(opened, tmp_path):
    pictures = dict.fromkeys(["p10.jpg", "p2a.jpg", "p2 b.jpg", "p2.JPG", "f 1r", "v2/p1.jpg"], JPEG)
    junk = {"mets.xml": b"<mets/>", "Thumbs.db": JPEG, "__MACOSX/._p2.JPG": b"", "notes.docx": b"PK\x03\x04"}
    with opened(pictures | junk) as book:
        assert stems(book) == ["f 1r", "p2", "p2 b", "p2a", "p10", "v2/p1"]
        picture = book.picture(book.pages[1], tmp_path)
        assert (picture.name, picture.path.read_bytes(), book.pages[1].is_own_file) == ("p2.JPG", JPEG, True)


def test_no_two_pages_share_a_stem(opened):
    with opened(dict.fromkeys(["a.jpg", "a.png", "B.jpg", "b.jpg", "c.jpg"], JPEG)) as book:
        assert stems(book) == ["a.jpg", "a.png", "B.jpg", "b.jpg-2", "c"]


def test_documents_expand_in_their_place_and_a_bad_one_is_one_page(opened, tmp_path):
    files = {
        "a.jpg": JPEG,
        "b.pdf": make_pdf(tmp_path / "b", 3, labels=["1r", "1v", "2r"]).read_bytes(),
        "c.pdf": make_locked_pdf(tmp_path / "c").read_bytes(),
        "d/d.tif": make_tiff(tmp_path / "d", 2).read_bytes(),
        "e.tif": make_tiff(tmp_path / "e", 1).read_bytes(),
    }
    with opened(files) as book:
        assert stems(book) == ["a", "b_0001_1r", "b_0002_1v", "b_0003_2r", "c", "d/d_0001", "d/d_0002", "e"]
        assert book.picture(book.pages[2], tmp_path).path.read_bytes() == encoded(page(2))
        assert book.picture(book.pages[6], tmp_path).name == "d_0002.tif"
        with pytest.raises(BadPage, match=r"c\.pdf cannot be read: it needs a password"):
            book.picture(book.pages[4], tmp_path)


def test_a_pdf_that_repeats_the_pictures_is_left_out(opened, tmp_path):
    pictures = dict.fromkeys([f"p{number}.jpg" for number in range(1, 6)], JPEG)
    with opened(pictures | {"all.pdf": make_pdf(tmp_path / "all", 6).read_bytes(), "p1.pdf": b"%PDF-"}) as book:
        assert stems(book) == ["p1", "p2", "p3", "p4", "p5"]
        assert sorted(sentence.split()[0] for sentence in book.left_out) == ["all.pdf", "p1.pdf"]


def test_a_damaged_or_unusual_picture_is_a_page_all_the_same(opened):
    with opened({"a.jpg": b"", "b.HEIC": b"photo"}) as book:
        assert stems(book) == ["a", "b"]


def test_no_pages(opened):
    with pytest.raises(Invalid, match="holds no pages"), opened({"mets.xml": b"<mets/>"}):
        pass


def test_a_zip_among_files_expands_and_no_stem_leads_out(tmp_path):
    (tmp_path / "page").write_bytes(JPEG)
    with opening.open_files({"/a\\b.jpg": tmp_path / "page", "v.zip": make_zip(tmp_path / "v", 2)}, "book") as book:
        assert stems(book) == ["a_b", "v/p1", "v/p2"]
        assert [one.origin for one in book.pages] == ["/a\\b.jpg", "v.zip", "v.zip"]


def test_a_zips_top_folders_are_dropped_and_a_damaged_member_fails_alone(tmp_path):
    files = {f"export/images/{name}.jpg": encoded(page(len(name))) for name in ("a", "bb", "ccc")}
    path = make_zip(tmp_path / "book.zip", files | {"export/mets.xml": b"<mets/>"})
    data = bytearray(path.read_bytes())
    data[data.index(b"bb.jpg") + 300] ^= 0xFF
    path.write_bytes(data)
    with opening.open_file(path, path.name) as book:
        assert stems(book) == ["a", "bb", "ccc"]
        with pytest.raises(BadPage, match="cannot be unpacked"):
            book.picture(book.pages[1], tmp_path)
        assert book.picture(book.pages[2], tmp_path).path.read_bytes() == encoded(page(3))


@pytest.mark.parametrize(
    ("name", "encoding", "has_unicode_field"),
    [("Blätter", "utf-8", False), ("Blätter", "cp850", False), ("Лист", "cp866", True)],
)
def test_names_in_other_encodings(tmp_path, name, encoding, has_unicode_field):
    written = f"{name}.jpg".encode(encoding)
    member = zipfile.ZipInfo("x" * len(written))
    if has_unicode_field:
        field = struct.pack("<BI", 1, zlib.crc32(written)) + f"{name}.jpg".encode()
        member.extra = struct.pack("<HH", 0x7075, len(field)) + field
    path = make_zip(tmp_path / "book.zip", {member: JPEG})
    path.write_bytes(path.read_bytes().replace(member.filename.encode(), written))
    with opening.open_file(path, path.name) as book:
        assert stems(book) == [name]


@pytest.mark.parametrize(
    ("offset", "value", "error", "cause"),
    [
        (8, 1, Invalid, "encrypted"),
        (10, 12, Invalid, "Deflate"),
        (27, 0x7F, TooLarge, "unpacks to more than the limit"),
    ],
)
def test_a_zip_that_cannot_be_used_is_refused_at_once(tmp_path, offset, value, error, cause):
    path = make_zip(tmp_path / "book.zip")
    data = bytearray(path.read_bytes())
    data[data.index(b"PK\x01\x02") + offset] = value
    path.write_bytes(data)
    with pytest.raises(error, match=cause), opening.open_file(path, path.name):
        pass


def test_the_callers_own_error_is_not_blamed_on_the_zip(tmp_path):
    with pytest.raises(OSError, match="no space"), opening.open_file(make_zip(tmp_path / "book.zip"), "book.zip"):
        raise OSError("no space")


def test_a_zips_many_tiffs_are_unpacked_only_when_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "_MAX_SEARCHED_TIFFS", 1)
    monkeypatch.setattr(opening, "_MAX_SEARCHED_TIFF_BYTES", 1)
    files = {f"{count}.tif": make_tiff(tmp_path / "tiff", count).read_bytes() for count in (1, 2)}
    with opening.open_file(make_zip(tmp_path / "book.zip", files), "book.zip") as book:
        assert book.picture(book.pages[0], tmp_path).path.read_bytes() == files["1.tif"]
        with pytest.raises(BadPage, match="several pages"):
            book.picture(book.pages[1], tmp_path)
