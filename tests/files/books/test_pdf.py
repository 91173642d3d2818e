import os
import random
import signal
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import pypdfium2
import pytest
from PIL import Image, ImageChops, ImageOps

from diva_platform.errors import Invalid, TooLarge
from diva_platform.files.books import opening, pdf, pdf_pictures
from diva_platform.files.books.pages import BadPage
from tests.files.books.samples import PdfWriter, encoded, make_locked_pdf, make_pdf, page

TURN = Image.Transpose
# Any resampling changes noise.
NOISE = Image.frombytes("RGB", (211, 307), random.Random(1).randbytes(211 * 307 * 3))
BITS = NOISE.convert("1")
# At 300 dpi.
W, H = 211 * 0.24, 307 * 0.24
FILL = f"{W} 0 0 {H} 0 0 cm"


@pytest.fixture
def picture_of(tmp_path):
    """Does the child's work in this process, which is quicker."""

    def picture_of(writer, content, size=(W, H), extra=""):
        writer.page(content, size, extra)
        with pypdfium2.PdfDocument(writer.save(tmp_path / "book.pdf")) as document:
            return pdf_pictures.write(document[0], 0, tmp_path / "page", 144, 10**6)

    return picture_of


def assert_shows(path, expected, box=None):
    with Image.open(path) as picture:
        shown = picture.crop(box).convert("RGB")
    assert shown.size == expected.size
    assert ImageChops.difference(shown, expected.convert("RGB")).getbbox() is None


@pytest.mark.parametrize(("codec", "kind"), [("DCTDecode", "JPEG"), ("JPXDecode", "JPEG2000")])
@pytest.mark.parametrize(
    "content",
    [
        "{scan}",
        "{scan} BT 3 Tr /F 30 Tf 2 30 Td (OCR) Tj ET",
        "BT /F 20 Tf 2 30 Td (OCR) Tj ET {scan}",
        "1 g 0 0 99 99 re f {scan}",
    ],
)
def test_a_plain_scan_keeps_its_bytes(picture_of, codec, kind, content):
    writer, data = PdfWriter(), encoded(page(1, NOISE.size), kind)
    scan = f"q {FILL} /I{writer.image(NOISE, codec, data=data)} Do Q"
    path, note = picture_of(writer, content.format(scan=scan), size=(round(W), round(H)))
    assert note == "scan at its own 300 dpi, as it is stored"
    assert path.read_bytes() == data


@pytest.mark.parametrize(
    ("matrix", "size", "extra", "expected"),
    [
        (FILL, (W, H), "", NOISE),
        (FILL, (round(W), round(H)), "", NOISE),
        (FILL, (W, H), "/Rotate 90", NOISE.transpose(TURN.ROTATE_270)),
        (FILL, (W, H), "/Rotate 180", NOISE.transpose(TURN.ROTATE_180)),
        (FILL, (W, H), "/Rotate -90", NOISE.transpose(TURN.ROTATE_90)),
        (f"{W} 0 0 {-H} 0 {H} cm", (W, H), "", NOISE.transpose(TURN.FLIP_TOP_BOTTOM)),
        (f"{-W} 0 0 {H} {W} 0 cm", (W, H), "", NOISE.transpose(TURN.FLIP_LEFT_RIGHT)),
        (f"0 {W} {-H} 0 {H} 0 cm", (H, W), "", NOISE.transpose(TURN.ROTATE_90)),
        (f"0 {W} {-H} 0 {H} 0 cm", (H, W), "/Rotate 90", NOISE),
        (FILL, (W, H), "/CropBox[2.4 4.8 24 36]", NOISE.crop((10, 157, 100, 287))),
        (FILL, (W, H), "/CropBox[2.4 4.8 24 36]/Rotate 180", NOISE.crop((10, 157, 100, 287)).rotate(180)),
        (f"{W} 0 0 {H} 4.83 4.77 cm", (W + 9.6, H + 9.6), "", ImageOps.expand(NOISE, 20, "white")),
        (f"{W * 1.1} 0 0 {H} 0 0 cm", (W * 1.1, H), "", NOISE),
    ],
)
@pytest.mark.parametrize("codec", ["FlateDecode", "JPXDecode"])
def test_a_placed_scan_keeps_its_pixels(picture_of, codec, matrix, size, extra, expected):
    writer = PdfWriter()
    path, _ = picture_of(writer, f"{matrix} /I{writer.image(NOISE, codec)} Do", size, extra)
    assert_shows(path, expected)


def test_a_scan_in_nested_forms(picture_of):
    writer = PdfWriter()
    inner = writer.form(f"{FILL} /I{writer.image(NOISE, 'FlateDecode')} Do", "/Matrix[2 0 0 2 6 0]")
    outer = writer.form(f"1 0 0 1 -6 8 cm /I{inner} Do")
    assert_shows(picture_of(writer, f".5 0 0 .5 0 -4 cm /I{outer} Do")[0], NOISE)


def test_a_scan_in_strips(picture_of):
    writer, content = PdfWriter(), ""
    for top in range(0, 307, 17):
        strip = NOISE.crop((0, top, 211, bottom := min(top + 17, 307)))
        matrix = f"{W:.2f} 0 0 {strip.height * 0.24:.2f} 0 {(307 - bottom) * 0.24:.2f}"
        content += f"q {matrix} cm /I{writer.image(strip, 'FlateDecode')} Do Q "
    assert_shows(picture_of(writer, content)[0], NOISE)


@pytest.mark.parametrize("extra", ["", "/ImageMask true"])
def test_a_fax_coded_scan(picture_of, extra):
    writer, data = PdfWriter(), encoded(BITS, "TIFF", compression="group4")
    extra += "/DecodeParms<</K -1/Columns 211/BlackIs1 true>>"
    path, _ = picture_of(writer, f"{FILL} /I{writer.image(BITS, 'CCITTFaxDecode', data=data[8:], extra=extra)} Do")
    assert_shows(path, BITS)


def test_a_jbig2_scan(picture_of):
    # A page's description, and then one region in fax code: ITU-T T.88, sections 7.4.8 and 7.4.6.
    area = struct.pack(">4I", *BITS.size, 0, 0)
    segments = {48: area + bytes(3), 38: area + b"\0\1" + encoded(BITS, "TIFF", compression="group4")[8:]}
    data = b"".join(struct.pack(">IBBBI", 99 - kind, kind, 0, 1, len(body)) + body for kind, body in segments.items())
    writer = PdfWriter()
    image = writer.image(BITS, "JBIG2Decode", data=data, extra="/Decode[1 0]")
    assert_shows(picture_of(writer, f"{FILL} /I{image} Do")[0], BITS)


def test_a_faxs_tall_pixels_are_made_square(picture_of):
    writer = PdfWriter()
    path, _ = picture_of(writer, f"{W} 0 0 {2 * H} 0 0 cm /I{writer.image(BITS, 'FlateDecode')} Do", (W, 2 * H))
    with Image.open(path) as picture:
        assert picture.size == (211, 614)


@pytest.mark.parametrize(
    ("mode", "colour", "extra", "shown"),
    [("L", 40, "/Decode[1 0]", 215), ("CMYK", (0, 0, 0, 0), "/Decode[1 0 1 0 1 0 1 0]", 255)],
)
def test_a_jpeg_that_the_page_shows_otherwise_is_decoded(picture_of, mode, colour, extra, shown):
    writer = PdfWriter()
    path, _ = picture_of(writer, f"{FILL} /I{writer.image(Image.new(mode, NOISE.size, colour), extra=extra)} Do")
    assert_shows(path, Image.new("L", NOISE.size, shown))


def test_an_embedded_orientation_does_not_turn_the_page(picture_of):
    writer, exif, scan = PdfWriter(), Image.Exif(), page(1, NOISE.size)
    exif[274] = 6
    path, _ = picture_of(writer, f"{FILL} /I{writer.image(scan, data=encoded(scan, exif=exif))} Do")
    assert path.read_bytes() == encoded(scan)


@pytest.mark.parametrize("key", ["Mask", "SMask"])
def test_a_layered_scan_has_the_resolution_of_its_mask(picture_of, key):
    writer = PdfWriter()
    mask = writer.image(BITS, "FlateDecode", extra="/ImageMask true" if key == "Mask" else "/Decode[1 0]")
    paper = writer.image(Image.new("RGB", (70, 102), "white"))
    ink = writer.image(Image.new("RGB", (53, 77), "black"), extra=f"/{key} {mask} 0 R")
    assert_shows(picture_of(writer, f"{FILL} /I{paper} Do /I{ink} Do")[0], BITS)


@pytest.mark.parametrize("stamp", ["BT /F 3 Tf 2 2 Td (Library) Tj ET", "5 0 0 5 1 1 cm /I{logo} Do"])
def test_a_stamp_is_kept_and_does_not_set_the_resolution(picture_of, stamp):
    writer = PdfWriter()
    scan, logo = writer.image(NOISE, "FlateDecode"), writer.image(page(2, (200, 200)))
    path, note = picture_of(writer, f"q {FILL} /I{scan} Do Q {stamp.format(logo=logo)}")
    assert note == "scan at its own 300 dpi"
    assert_shows(path, NOISE.crop((0, 0, 211, 270)), (0, 0, 211, 270))
    with pytest.raises(AssertionError):
        assert_shows(path, NOISE)


@pytest.mark.parametrize(
    "content",
    [
        "",
        "BT /F 12 Tf 5 30 Td (Text) Tj ET",
        "q 30 0 0 30 5 5 cm /I{image} Do Q BT /F 12 Tf 5 50 Td (Figure) Tj ET",
        "5 40 m 60 70 l S q 30 0 0 30 5 5 cm /I{image} Do Q",
        "q 72 0 0 72 0 0 cm /I{image} Do Q BT /F 30 Tf 5 30 Td (Slide) Tj ET",
    ],
)
def test_other_pages_are_rendered(picture_of, content):
    writer = PdfWriter()
    path, note = picture_of(writer, content.format(image=writer.image(NOISE)), (72, 72))
    with Image.open(path) as picture:
        assert (picture.size, round(picture.info["dpi"][0]), note) == ((144, 144), 144, "rendered at 144 dpi")


@pytest.mark.parametrize(
    ("codec", "data"),
    [
        ("DCTDecode", encoded(NOISE)[:9000]),
        ("DCTDecode", b"no picture\xff\xd9"),
        ("JPXDecode", encoded(NOISE, "JPEG2000")[:9000]),
        ("FlateDecode", zlib.compress(NOISE.tobytes())[:90000]),
        ("FlateDecode", b"no picture"),
        ("JBIG2Decode", b"no picture, and no segment of one either"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_scan_is_not_taken_for_a_page(picture_of, codec, data):
    writer = PdfWriter()
    image = writer.image(BITS if codec == "JBIG2Decode" else NOISE, codec, data=data)
    with pytest.raises(pdf_pictures.Unreadable, match="cut short or damaged"):
        picture_of(writer, f"{FILL} /I{image} Do")


def test_labels_bad_pages_threads_and_restarts(tmp_path, monkeypatch):
    monkeypatch.setattr(pdf, "PAGES_PER_PROCESS", 4)
    writer = PdfWriter()
    for number in range(1, 5):
        writer.page(f"30 0 0 40 0 0 cm /I{writer.image(page(number), data=b'bad' if number == 2 else None)} Do")
    writer.page("", (9000, 9000))
    path = writer.save(tmp_path / "upload", labels="0<</S/r>> 2<</P(f. 12/r)>> 3<</S/D/St 4>>")
    with opening.open_file(path, "Cod. 18.pdf") as book, ThreadPoolExecutor(3) as pool:
        pictures = [pool.submit(book.picture, one, tmp_path) for one in book.pages]
        assert [one.label for one in book.pages] == ["i", "ii", "f. 12/r", "4", "5"]
        assert [pictures[at].result().name for at in (2, 3)] == ["Cod-18_0003_f-12-r.jpg", "Cod-18_0004.jpg"]
        assert [pictures[at].result().path.read_bytes() for at in (0, 3)] == [encoded(page(1)), encoded(page(4))]
        with pytest.raises(BadPage, match="damaged"):
            pictures[1].result()
        with pytest.raises(BadPage, match=r"37,500 × 37,500 pixels at 300 dpi.*80 megapixels"):
            pictures[4].result()


@pytest.mark.slow
def test_a_page_that_hangs_fails_alone(tmp_path, monkeypatch):
    process = pdf.PdfProcess()
    try:
        book = pdf.Pdf(make_pdf(tmp_path / "book.pdf"), "book.pdf", process, 300)
        os.kill(process._child.pid, signal.SIGSTOP)
        with monkeypatch.context() as patch, pytest.raises(BadPage, match="longer than the limit"):
            patch.setattr(pdf, "TIMEOUT_SECONDS", 0.01)
            book.write(0, tmp_path / "one")
        assert book.write(1, tmp_path / "two")[0].read_bytes() == encoded(page(2))
    finally:
        process.close()


def test_what_cannot_be_opened_gets_its_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(pdf, "MAX_PAGES", 2)
    (tmp_path / "cut.pdf").write_bytes(b"%PDF-1.7\n1 0 obj")
    cases = {
        make_locked_pdf(tmp_path / "locked.pdf"): "locked.pdf cannot be read: it needs a password",
        PdfWriter().save(tmp_path / "empty.pdf"): "it has no pages",
        tmp_path / "cut.pdf": "cut short or damaged",
        make_pdf(tmp_path / "long.pdf"): "has 3 pages. The limit is 2",
    }
    process = pdf.PdfProcess()
    try:
        for path, cause in cases.items():
            with pytest.raises((Invalid, TooLarge), match=cause):
                pdf.Pdf(path, path.name, process, 300)
    finally:
        process.close()
