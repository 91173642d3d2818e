"""Turned and deep pictures, as a call takes them in."""

import io
import struct

import cv2
import numpy as np
import pytest
import pyvips
from PIL import Image, ImageOps

from diva_platform.errors import Invalid
from diva_platform.files import input_files, tiles
from diva_platform.manifests.model import Port
from tests.files.test_input_files import ANY, JPEG, PNG, check, saved

ORIENTATION = 274
GREY = Image.fromarray(np.arange(0, 240, 40, dtype=np.uint8).reshape(2, 3).repeat(16, 0).repeat(16, 1))
RAMP = np.tile(np.arange(256), (32, 1))
COLOURS = np.dstack([RAMP, 255 - RAMP, RAMP // 2])


def tagged(kind, orientation, image=GREY, **options):
    (exif := Image.Exif())[ORIENTATION] = orientation
    return saved(kind, image, exif=exif, **options)


def shown(orientation):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(tagged("PNG", orientation)))))


def pixels(path, mode="L"):
    with Image.open(io.BytesIO(path.read_bytes())) as image:
        assert ORIENTATION not in image.getexif()
        assert image.mode in ("L", "RGB")
        return np.asarray(image.convert(mode)).astype(int)


def tiff(samples, dtype, tags=None, *, data=None):
    """One plain strip, in the byte order of `dtype`."""
    samples, order = np.atleast_3d(samples).astype(dtype), dtype[0]
    height, width, bands = samples.shape
    data = data or samples.tobytes()
    usual = {256: width, 257: height, 258: 8 * samples.itemsize, 259: 1, 262: 2 if bands > 2 else 1, 273: 200}
    usual |= {277: bands, 278: height, 339: {"u": 1, "i": 2, "f": 3}[dtype[1]]} | (tags or {})
    entries = {tag: struct.pack(f"{order}HHIHxx", tag, 3, 1, value) for tag, value in usual.items()}
    entries[279] = struct.pack(f"{order}HHII", 279, 4, 1, len(data))
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, len(entries))
    return (head + b"".join(entries[tag] for tag in sorted(entries))).ljust(200, b"\0") + data


def by_opencv(suffix, samples):
    options = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] if suffix == ".jp2" else []
    return cv2.imencode(suffix, samples.astype(np.uint16), options)[1].tobytes()


@pytest.mark.parametrize(("kind", "suffix"), [("JPEG", "jpg"), ("PNG", "png"), ("TIFF", "tif"), ("WEBP", "webp")])
def test_a_picture_is_turned_as_a_viewer_shows_it(tmp_path, kind, suffix):
    own = Port(file=f"in.{suffix}")
    assert check(tmp_path, upright := tagged(kind, 1), own).read_bytes() == upright
    for orientation in range(2, 9):
        for port in own, Port(file="in.bmp"):
            found = pixels(check(tmp_path, tagged(kind, orientation), port))
            assert np.abs(found - shown(orientation)).mean() < 2, (orientation, port)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_labels_compressed_tiffs_and_deep_scans_are_turned_exactly(tmp_path, orientation):
    for content, labels in [
        (tagged("PNG", orientation, GREY.convert("RGB").quantize()), True),
        (tagged("TIFF", orientation, compression="tiff_lzw"), True),
        (tiff(np.asarray(GREY).astype(int) * 257, ">u2", {ORIENTATION: orientation}), False),
    ]:
        assert np.array_equal(pixels(check(tmp_path, content, PNG, labels=labels)), shown(orientation))


def test_a_cameras_second_picture_is_no_page(tmp_path):
    photo = tagged("MPO", 6, save_all=True, append_images=[GREY])
    assert pixels(check(tmp_path, photo, JPEG)).shape == shown(6).shape


def test_any_file_and_a_datasets_file_stay_as_they_are(tmp_path):
    photo = tagged("JPEG", 6)
    assert check(tmp_path, photo, ANY).read_bytes() == photo
    assert check(tmp_path, photo, JPEG, as_stored=True).read_bytes() == photo
    assert check(tmp_path, photo, Port(file="in.png", formats=("*",))).read_bytes() != photo
    book = tagged("TIFF", 6, save_all=True, append_images=[GREY])
    assert check(tmp_path, book, Port(file="in.tif")).read_bytes() == book


def test_the_resolution_turns_too_and_none_is_made_up(tmp_path):
    deep = pyvips.Image.new_from_array(RAMP.astype(np.uint16) * 257).copy(xres=400 / 25.4, yres=400 / 25.4)
    for content, dpi in [
        (tagged("JPEG", 6, dpi=(200, 100)), (100, 200)),
        (saved("TIFF", GREY.convert("1"), compression="group4", dpi=(300, 300)), (300, 300)),
        (saved("TIFF", GREY.convert("CMYK")), None),
        (deep.copy(interpretation="grey16").tiffsave_buffer(), (400, 400)),
        (tiff(RAMP * 257, "<u2"), None),
    ]:
        with Image.open(check(tmp_path, content, JPEG)) as image:
            assert (image.info.get("dpi"), image.mode in ("L", "RGB")) == (dpi, True)


def packed_in_12_bits(samples):
    pairs = samples.reshape(-1, 2)
    return b"".join(int(left << 12 | right).to_bytes(3) for left, right in pairs)


DEEP = {
    "little-endian": (tiff(RAMP * 257, "<u2"), RAMP),
    "big-endian": (tiff(RAMP * 257, ">u2"), RAMP),
    "colour": (tiff(COLOURS * 257, ">u2"), COLOURS),
    "a pale scan is not stretched": (tiff(RAMP // 2 * 257, "<u2"), RAMP // 2),
    "white is zero": (tiff(RAMP * 257, ">u2", {262: 0}), 255 - RAMP),
    "12 bits in 16": (tiff(RAMP * 4095 // 255, "<u2"), RAMP),
    "12 bits in 16, colour": (tiff(COLOURS * 4095 // 255, "<u2"), COLOURS),
    "12 bits in 16, white is zero": (tiff(RAMP * 4095 // 255, "<u2", {262: 0}), 255 - RAMP),
    "14 bits, stated": (tiff(RAMP * 16383 // 255, "<u2", {281: 16383}), RAMP),
    "12 bits, packed": (tiff(RAMP, "<u2", {258: 12}, data=packed_in_12_bits(RAMP * 4095 // 255)), RAMP),
    "32 bits": (tiff(RAMP * 0x01010101, "<u4"), RAMP),
    "signed": (tiff(RAMP * 257 - 32768, "<i2"), RAMP),
    "float": (tiff(RAMP / 255, "<f4"), RAMP),
    "float, colour": (tiff(COLOURS / 255, ">f4"), COLOURS),
    "float, white is zero": (tiff(RAMP / 255, "<f4", {262: 0}), 255 - RAMP),
    "float up to 255": (tiff(RAMP, "<f4"), RAMP),
    "float past 1, with gaps": (tiff(np.where(RAMP, RAMP / 200, np.nan), "<f4"), RAMP),
    "alpha": (tiff(np.dstack([0 * RAMP, RAMP * 257]), "<u2", {338: 2}), 255 - RAMP),
    "cmyk": (tiff(np.dstack([0 * COLOURS, RAMP * 257]), "<u2", {262: 5}), 255 - RAMP),
    "png": (by_opencv(".png", RAMP * 257), RAMP),
    "png, alpha": (by_opencv(".png", np.dstack([0 * COLOURS, RAMP * 257])), 255 - RAMP),
    "jpeg 2000": (by_opencv(".jp2", RAMP * 257), RAMP),
    "jpeg 2000, colour": (by_opencv(".jp2", COLOURS[..., ::-1] * 257), COLOURS),
    "jpeg 2000, alpha": (by_opencv(".jp2", np.dstack([0 * COLOURS, RAMP * 257])), 255 - RAMP),
}


@pytest.mark.parametrize("kind", DEEP)
def test_a_deep_scan_is_scaled_and_deep_labels_are_refused(tmp_path, kind):
    content, expected = DEEP[kind]
    assert np.abs(pixels(check(tmp_path, content, Port(file="in.bmp")), "RGB") - np.atleast_3d(expected)).max() <= 1
    with pytest.raises(Invalid, match="labels"):
        check(tmp_path, content, Port(file="in.bmp"), labels=True)


@pytest.mark.parametrize("kind", ["big-endian", "12 bits in 16, colour", "float"])
def test_an_input_that_takes_the_format_gets_every_bit_and_the_viewer_scales_it(tmp_path, kind):
    content, expected = DEEP[kind]
    path = check(tmp_path, content, Port(file="in.tif"))
    assert path.read_bytes() == content
    pyramid = tiles.pyramid(tmp_path / "tiles", tiles.Layer(path, kind, "page"))
    tile = np.asarray(Image.open(io.BytesIO(pyramid.tile(0, 0, 0))))[:32, :256, :3]
    assert np.abs(tile - np.atleast_3d(expected)).mean() < 4


def test_a_deep_scan_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(input_files.formats, "MAX_CONVERTED_PIXELS", 100)
    for kind in "colour", "png", "jpeg 2000":
        with pytest.raises(Invalid, match="more than 100 pixels"):
            check(tmp_path, DEEP[kind][0], JPEG)


@pytest.mark.parametrize("image", [None, GREY, Image.new("I;16", (8, 8))])
def test_a_book_is_pointed_to_its_route(tmp_path, image):
    content = saved("TIFF", image, save_all=True, append_images=[image]) if image else b"%PDF-1.4"
    with pytest.raises(Invalid, match=r"diva call.*/books"):
        check(tmp_path, content, JPEG)
