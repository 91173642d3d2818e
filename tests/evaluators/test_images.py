import numpy as np
import pytest
import pyvips
from PIL import Image

from diva_evaluators import BadFile, images, orientation
from tests.evaluators.tagged_pictures import INK, PAGE, SUFFIXES, save, save_pages, stored


def ink_of(path):
    """As both readers find it."""
    with images.decoding(path):
        ink = images.open_image(path).numpy()[..., 1] < 128
    assert np.array_equal(images.read_grey(path) < 128, ink)
    assert images.sizes_of(path) == [ink.shape[::-1]]
    return ink


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_page_is_what_a_viewer_shows(tmp_path, suffix):
    for tag in range(1, 9):
        path = save(tmp_path / f"{tag}.{suffix}", tag)
        assert np.array_equal(ink_of(path), INK), tag
        with orientation.as_stored():
            assert np.array_equal(images.open_image(path).numpy()[..., 0] < 128, stored(INK, tag))
            # Table pages were always read by Pillow, which turns a TIFF.
            assert np.array_equal(images.read_grey(path) < 128, INK if suffix == "tif" else stored(INK, tag))


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        *[(f"p.{suffix}", "RGB", {}) for suffix in ("jp2", "j2k", "bmp", "gif", "ppm", "avif")],
        *[(f"p.{suffix}", "1", {}) for suffix in ("bmp", "pbm", "png")],
        *[(f"p.{suffix}", "CMYK", {}) for suffix in ("jpg", "tif")],
        ("p.jp2", "LA", {}),
        ("p.bmp", "P", {}),
        ("p.tif", "1", {"compression": "group4"}),
        *[("p.tif", "RGB", {"compression": one}) for one in ("jpeg", "tiff_lzw", "packbits", "lzma", "zstd")],
    ],
)
def test_every_usual_kind_of_scan_is_read(tmp_path, name, mode, options):
    Image.fromarray(PAGE).convert(mode).save(tmp_path / name, **options)
    assert np.array_equal(ink_of(tmp_path / name), INK)


@pytest.mark.parametrize("suffix", ["png", "tif", "jp2", "pgm"])
@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_samples_are_scaled(tmp_path, suffix, white):
    pixels = np.where(INK, white // 5, white).astype(np.uint16)
    assert np.array_equal(ink_of(save(tmp_path / f"p.{suffix}", 6 if suffix in SUFFIXES else 1, pixels)), INK)


def test_a_tagged_tiff_that_only_pillow_reads_is_turned_once(tmp_path):
    assert np.array_equal(ink_of(save(tmp_path / "p.tif", 6, compression="lzma")), INK)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"\0\0\0\x18ftypheic\0\0\0\0", "a HEIC file, which cannot be read as a page"),
        (b"%PDF-1.7\n", "a PDF file, which cannot be read as a page"),
        (b"version https://git-lfs.github.com/spec/v1", "a Git LFS pointer"),
        (b"some words", "not an image"),
        (b"", "It is empty"),
    ],
)
def test_another_format_is_named_and_not_called_damaged(tmp_path, content, said):
    (path := tmp_path / "p.jpg").write_bytes(content)
    for read in (images.open_image, images.read_grey):
        with pytest.raises(BadFile, match=said) as refusal:
            read(path)
        assert "damaged" not in refusal.value.cause


@pytest.mark.parametrize("suffix", [*SUFFIXES, "jp2", "bmp", "pgm"])
def test_a_file_that_is_cut_short_is_called_so(tmp_path, suffix):
    path = save(tmp_path / f"p.{suffix}", pixels=np.random.default_rng(1).integers(256, size=(48, 64), dtype=np.uint8))
    path.write_bytes(path.read_bytes()[:1500])
    for read in (ink_of, images.read_grey):
        with pytest.raises(BadFile, match="cut short or damaged"):
            read(path)


def test_further_pages_are_reported_but_no_thumbnail_or_pyramid(tmp_path):
    [warning] = images.page_warnings(save_pages(tmp_path / "book.tif", PAGE))
    assert "book.tif is a TIFF of several pages" in warning
    pyvips.Image.black(600, 400).tiffsave(str(tmp_path / "pyramid.tif"), tile=True, pyramid=True)
    for path in (save_pages(tmp_path / "thumb.tif", PAGE[::4, ::4]), tmp_path / "pyramid.tif"):
        assert images.page_warnings(path) == []
