import io

import pytest
import pyvips
from PIL import Image

from diva_platform.errors import Invalid, NotFound
from diva_platform.files import colours, labels, tiles

pytestmark = pytest.mark.slow


@pytest.fixture
def cut(tmp_path):
    def pyramid(image, kind="page", legend=()):
        image.save(tmp_path / "image.png")
        return tiles.pyramid(tmp_path / "tiles", tiles.Layer(tmp_path / "image.png", str(image.size), kind, legend))

    return pyramid


def pixel(pyramid, at, tile=(0, 0, 0)):
    return Image.open(io.BytesIO(pyramid.tile(*tile))).convert("RGBA").getpixel(at)


def shade(colour):
    return pytest.approx((*colours.channels(colour), 255), abs=6)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"])
@pytest.mark.parametrize("size", [(1, 1), (128, 20), (1300, 3)])
def test_any_png_is_shown_at_every_level(cut, mode, size):
    pyramid = cut(Image.new(mode, size))
    assert (pyramid.width, pyramid.height) == size
    assert pixel(pyramid, (0, 0), (pyramid.levels - 1, 0, 0)) == shade("#000000")
    assert pixel(pyramid, (0, 511))[3] == 0
    for outside in [(pyramid.levels, 0, 0), (0, 3, 0), (0, 0, 1)]:
        with pytest.raises(NotFound):
            pyramid.tile(*outside)


def test_errors_are_shown_in_the_colours_of_the_new_legend(cut):
    image = Image.new("RGB", (600, 100))
    image.paste("#ff0000", (0, 0, 50, 100))
    image.paste("#007f00", (520, 0, 600, 100))
    pyramid = cut(image, "errors", (("#000000", "nothing"), ("#ff0000", "wrong"), ("#007f00", "right")))
    assert pyramid.legend == [{"colour": "#d55e00", "meaning": "wrong"}, {"colour": "#009e73", "meaning": "right"}]
    assert pixel(pyramid, (20, 20)) == shade("#d55e00")
    assert pixel(pyramid, (40, 20), (0, 1, 0)) == shade("#009e73")
    assert pixel(pyramid, (200, 20))[3] == 0


def test_labels_become_visible(cut):
    image = Image.new("RGB", (200, 100), (0, 0, 1))
    image.paste((128, 0, 8), (0, 0, 50, 100))
    pyramid = cut(image, "output")
    assert pyramid.legend == [{"colour": "#0072b2", "meaning": "Label 8"}]
    assert pixel(pyramid, (20, 20)) == shade("#0072b2")
    assert pixel(pyramid, (150, 20))[3] == 0


def test_no_two_labels_share_a_colour():
    assert len({colours.of_label(label) for label in range(256)}) == 256


@pytest.mark.parametrize(
    ("classes", "meanings"),
    [
        ({}, ["Label 2", "Label 3", "Label 7"]),
        ({1: "Ink", 2: "Red"}, ["Ink", "Red", "Ink + Red", "Label 7"]),
        ({0: "Paper", 1: "Ink", 2: "Red"}, ["Ink", "Red", "Label 3", "Label 7"]),
        ({2: "background"}, ["Label 1", "Label 3", "Label 7"]),
    ],
)
def test_labels_are_named_by_their_classes_and_the_background_is_left_out(classes, meanings):
    legend = labels.legend([0, 90, 5, 5, 0, 0, 0, 5], classes)
    assert [entry["meaning"] for entry in legend.values()] == meanings


def test_amber_is_not_shown_beside_orange():
    shown = colours.replacements_for(dict.fromkeys(("#007f00", "#ff0000", "#ffff00", "#00ff00", "#ffa000"), ""))
    assert "#d55e00" in shown.values() and "#e69f00" not in shown.values()


def test_an_image_with_many_channels_is_refused(tmp_path):
    pyvips.Image.black(8, 8, bands=300).tiffsave(str(path := tmp_path / "deep.tif"))
    with pytest.raises(Invalid, match="300 channels"):
        tiles.pyramid(tmp_path / "tiles", tiles.Layer(path, "deep", "page"))


def test_untrusted_loaders_are_blocked_in_a_process_that_cuts_tiles(cut, tmp_path):
    (tmp_path / "page.csv").write_text("1,2\n")
    cut(Image.new("RGB", (8, 8)))
    with pytest.raises(pyvips.Error, match="blocked"):
        pyvips.Image.csvload(str(tmp_path / "page.csv"))


def test_a_huge_image_is_refused(cut):
    with pytest.raises(Invalid, match="too large"):
        cut(Image.new("1", (9000, 9000)))


@pytest.mark.parametrize(
    "content", [b"<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>", b"\xff\xd8\xff"]
)
def test_what_is_no_readable_image_is_refused(tmp_path, content):
    (tmp_path / "image.png").write_bytes(content)
    with pytest.raises(Invalid):
        tiles.pyramid(tmp_path / "tiles", tiles.Layer(tmp_path / "image.png", "", "page"))


def test_old_pyramids_make_room(cut, monkeypatch):
    first = cut(Image.new("L", (10, 10)))
    monkeypatch.setattr(tiles, "MAX_KEPT_BYTES", 1)
    assert cut(Image.new("L", (20, 20))).path.exists()
    assert not first.path.exists()
