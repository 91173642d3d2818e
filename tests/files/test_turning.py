import cv2
import numpy as np
import pytest
import pyvips
from PIL import Image

from diva_evaluators.orientation import orientation_of
from diva_platform.catalog import calls
from diva_platform.divaservices.mime_types import picture_options
from diva_platform.errors import Invalid
from diva_platform.files import input_files, tiles, turning
from diva_platform.manifests.model import Port, PortType
from tests.evaluators.tagged_pictures import INK, PAGE, SUFFIXES, TAG, save, save_pages, stored
from tests.fixtures.contest import zip_of


def inks(path):
    """As three libraries find it, of which only OpenCV heeds a JPEG's tag."""
    with Image.open(path) as image:
        found = [np.asarray(image.convert("L")), cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)]
    return [one < 128 for one in (*found, pyvips.Image.new_from_file(str(path))[0].numpy())]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("keep_stored", [False, True])
def test_every_library_reads_the_same_pixels_afterwards(tmp_path, suffix, keep_stored):
    for tag in range(2, 9):
        path = turning.rewrite("p", save(tmp_path / f"{tag}.{suffix}", tag), tmp_path / "new", keep_stored=keep_stored)
        assert orientation_of(path) == 1
        assert all(np.array_equal(ink, stored(INK, tag) if keep_stored else INK) for ink in inks(path)), tag


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("mode", ["1", "P", "RGBA", "I;16"])
def test_depth_palette_and_resolution_stay(tmp_path, suffix, mode):
    (exif := Image.Exif())[TAG] = 6
    image = Image.fromarray(stored(PAGE, 6)).convert(mode)
    image.save(path := tmp_path / f"p.{suffix}", exif=exif, dpi=(100, 200))
    with Image.open(turning.rewrite("p", path, tmp_path / "new")) as turned:
        assert (turned.mode, tuple(map(round, turned.info["dpi"]))) == (mode, (200, 100))
        assert np.array_equal(stored(np.asarray(turned), 6), np.asarray(image))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_part_of_a_tagged_picture_passes_for_upright(tmp_path, suffix):
    content = save(tmp_path / f"p.{suffix}", 6).read_bytes()
    assert not any(turning.starts_upright(content[:end]) for end in range(0, min(len(content), 700), 7))


def test_a_tiff_of_too_many_channels_is_not_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr(turning, "_MAX_BITS", 64 * 100, raising=False)
    image = pyvips.Image.black(10, 10, bands=9).cast("ushort").copy()
    image.set_type(pyvips.GValue.gint_type, "orientation", 6)
    image.tiffsave(str(path := tmp_path / "p.tif"))
    with pytest.raises(Invalid, match=r"p\.tif cannot be turned upright.*9 channels"):
        turning.rewrite("p.tif", path, tmp_path / "new")


def test_a_damaged_picture_is_refused_by_its_name(tmp_path):
    path = save(tmp_path / "p.jpg", 6, np.random.default_rng(1).integers(256, size=(48, 64), dtype=np.uint8))
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(Invalid, match=r"p\.jpg cannot be turned upright.*damaged"):
        turning.rewrite("p.jpg", path, tmp_path / "new")


@pytest.mark.parametrize(("target", "tag", "size"), [("png", 6, (48, 64)), ("bmp", 1, (64, 48))])
def test_a_fetched_picture_keeps_its_meaning_through_a_conversion(tmp_path, target, tag, size):
    photo = save(tmp_path / "p.jpg", 6)
    _, path = input_files.check("", Port(file=f"p.{target}"), "p", photo, tmp_path, as_stored=True)
    with Image.open(path) as image:
        assert (orientation_of(path), image.size) == (tag, size)


def test_a_folder_input_and_a_collection_are_upright(platform, tmp_path):
    photo = save(tmp_path / "p.jpg", 6)
    assert picture_options("p.jpg", photo).items() >= {"width": 64, "height": 48}.items()
    (packed := tmp_path / "all.zip").write_bytes(zip_of({"p.jpg": photo.read_bytes()}))
    blobs, ports = platform.store.blobs, {"pages": Port(type=PortType.FOLDER)}
    ways = [({"pages": [calls.Upload(path.name, path)]}, {}) for path in (photo, packed)]
    for uploads, kept in [*ways, ({}, {"pages": blobs.put_tree("pages", {"p.jpg": photo})})]:
        folder = calls.store_arguments(platform.store, ports, uploads, {}, kept).inputs["pages"]
        assert all(np.array_equal(ink, INK) for ink in inks(blobs.path(blobs.listing(folder)["p.jpg"]["sha256"])))


def test_the_viewer_shows_what_is_scored(tmp_path):
    def shown(path, **options):
        cut = tiles.pyramid(tmp_path / "tiles", tiles.Layer(path, path.name, "page", **options))
        return pyvips.Image.tiffload(str(cut.path))[0].numpy() < 128, cut.has_more_pages

    for path in (save(tmp_path / "p.jpg", 7), save(tmp_path / "p.jp2"), save(tmp_path / "p.bmp")):
        assert np.array_equal(shown(path)[0], INK)
    assert np.array_equal(shown(tmp_path / "p.jpg", as_stored=True)[0], stored(INK, 7))
    assert shown(save_pages(tmp_path / "book.tif", PAGE))[1]
