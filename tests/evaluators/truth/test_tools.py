import json
import shutil

import numpy as np
import pytest
from PIL import Image

from diva_evaluators.page_xml import Page, Region, TextLine, as_points, read_page, write_page
from diva_evaluators.truth import ink
from diva_evaluators.truth.baselines import fit_baseline
from diva_evaluators.truth.cli import main
from diva_evaluators.truth.pixels import pixel_labels
from diva_evaluators.truth.region import make_region
from tests.support import shared_data


def box(left, top, right, bottom):
    return as_points([(left, top), (right, top), (right, bottom), (left, bottom)])


MAIN = Region("region_textline", box(5, 5, 195, 75), (TextLine("textline_0", box(10, 10, 190, 70)),))
GLOSS = Region("gloss", box(10, 80, 90, 95), (TextLine("comment_0", box(10, 80, 90, 95)),))
INITIAL = Region("initial", box(0, 0, 30, 30), kind="GraphicRegion")


def writing():
    """Strokes that stand on y = 50, of which three reach far below. The gloss is blank."""
    strokes = np.zeros((100, 200), dtype=bool)
    for x in range(12, 188, 8):
        strokes[25 : 68 if x in (20, 100, 108) else 51, x : x + 4] = True
    return strokes


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_page(Page("p1.png", 200, 100, (GLOSS, MAIN, INITIAL)), "p1_gt.xml")
    Image.fromarray(np.where(writing(), 40, 210).astype(np.uint8)).save("p1.png")
    return tmp_path


def test_pixel_labels(folder):
    assert main(["pixels", "p1_gt.xml", "p1.png", "-o", "labels.png"]) == 0
    with Image.open("labels.png") as labels:
        assert labels.getpixel((45, 40)) == (0, 0, 8)
        assert labels.getpixel((49, 40)) == (0x80, 0, 8)
        assert labels.getpixel((13, 27)) == (0, 0, 12)
        assert labels.getpixel((2, 2)) == (0x80, 0, 4)
        assert labels.getpixel((10, 80)) == (0x80, 0, 2)
        assert labels.getpixel((90, 80)) == labels.getpixel((10, 95)) == (0, 0, 1)


@pytest.mark.parametrize(
    ("regions", "expected"),
    [
        ([Region("a", children=(TextLine("l", box(-5, -5, 2, 9)),))], [8, 8, 1, 1]),
        ([Region("a", box(0, 0, 1, 1)), Region("b", box(2, 0, 9, 1), type="marginalia")], [8, 1, 2, 2]),
        ([Region("a", box(0, 0, 1, 1)), Region("region_textline", box(0, 0, 2, 1))], [10, 8, 1, 1]),
        ([Region("a", box(0, 0, 1, 1), type="drop-capital"), Region("b", box(7, 7, 9, 9))], [4, 1, 1, 1]),
    ],
)
def test_classes_of_other_producers(regions, expected):
    assert pixel_labels(Page(regions=tuple(regions)), np.ones((1, 4), dtype=bool))[0, :, 2].tolist() == expected


@pytest.mark.slow
def test_classes_are_the_published_ones():
    folder = shared_data("hisdoc/pages/csg18_096")
    with Image.open(folder / "gt.png") as image:
        published = np.asarray(image.convert("RGB"))
    ours = pixel_labels(read_page(folder / "gt.xml"), np.ones(published.shape[:2], dtype=bool))
    inked = published[..., 2] > 1
    assert (ours[..., 2] == published[..., 2])[inked].mean() > 0.99


def test_bands_do_not_change_the_ink(monkeypatch):
    grey = np.random.default_rng(0).integers(0, 256, (100, 60), dtype=np.uint8)
    whole = ink.binarize(grey)
    monkeypatch.setattr(ink, "_ROWS_AT_ONCE", 7)
    assert (ink.binarize(grey) == whole).all()


def test_a_baseline_ignores_descenders_and_follows_the_slant():
    assert fit_baseline(box(10, 10, 190, 70), writing()).tolist() == [[10, 50], [190, 50]]
    y, x = np.indices((100, 200))
    assert fit_baseline(box(0, 0, 200, 100), y <= 20 + x / 5 + 0.4).tolist() == [[0, 20], [200, 60]]


def test_baselines_keep_the_rest_of_the_file(folder, capsys):
    extras = '<Baseline points="1,1 2,2"/><TextEquiv><Unicode>incipit</Unicode></TextEquiv></TextLine>'
    (folder / "p1_gt.xml").write_text((folder / "p1_gt.xml").read_text().replace("</TextLine>", extras))
    assert main(["baselines", "p1_gt.xml", "p1.png", "-o", "out"]) == 0
    lines = read_page("out/p1_gt.xml").lines
    assert [line.baseline.tolist() for line in lines] == [[[1, 1], [2, 2]], [[10, 50], [190, 50]]]
    text = (folder / "out/p1_gt.xml").read_text()
    assert text.count("incipit") == text.count("<Baseline") == 2
    assert "no ink in its outline for line 'comment_0'" in capsys.readouterr().err


def test_a_region_file_holds_the_outline_alone(folder):
    assert main(["region", "p1_gt.xml", "-o", "in.xml"]) == 0
    page = read_page("in.xml")
    assert (page.image_name, page.width, page.height, page.lines) == ("p1.png", 200, 100, [])
    assert [(region.id, region.polygon.tolist()) for region in page.regions] == [(MAIN.id, MAIN.polygon.tolist())]


def test_a_sole_region_without_an_outline_gets_the_box_of_its_lines(folder):
    write_page(Page("p1.png", 192, 100, (Region("r1", children=MAIN.children),)), "r.xml")
    assert "region 'r1'" in make_region(folder / "r.xml", folder / "in.xml")[0]
    assert read_page("in.xml").regions_named()[0].polygon.tolist() == box(5, 5, 192, 75).tolist()


def test_region_files_are_the_published_ones(tmp_path):
    published = list(shared_data("hisdoc/pages").glob("*/input-region.xml"))
    assert published
    for path in published:
        make_region(path.with_name("gt.xml"), tmp_path / "in.xml")
        ours, theirs = ([(r.id, r.polygon.tolist()) for r in read_page(p).walk()] for p in (tmp_path / "in.xml", path))
        assert ours == theirs


def test_in_a_folder_a_bad_page_fails_alone(folder, capsys):
    (folder / "more").mkdir()
    for name in ("more/p2", "p3", "p4", "p5"):
        shutil.copy("p1_gt.xml", f"{name}.xml")
    shutil.copy("p1.png", "p2.PNG")
    Image.new("L", (20, 10)).save("p3.png")
    (folder / "p4.jpg").write_text("no image")
    for _ in range(2):
        assert main(["pixels", ".", ".", "-o", "labels", "--json"]) == 1
        items = {item["source"]: item for item in json.loads(capsys.readouterr().out)["items"]}
        assert [item["output"] for item in items.values()] == [
            "labels/more/p2.png",
            "labels/p1_gt.png",
            None,
            None,
            None,
        ]
    assert "20×10" in items["p3.xml"]["error"]
    assert items["p4.xml"]["error"].startswith("p4.jpg: ")
    assert "no image named p5" in items["p5.xml"]["error"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("region p1_gt.xml -o .", "would overwrite the input"),
        ("pixels p1_gt.xml p1.png -o p1.png", "would overwrite the input"),
        ("pixels p1_gt.xml p1.png -o labels.jpg", "must be a .png file"),
        ("region absent.xml -o in.xml", "no file or folder absent.xml"),
        ("region p1_gt.xml -o in.xml --region body", "No region has the id 'body'; it has region 'gloss'"),
        ("baselines p1_gt.xml -o out", "required: image"),
    ],
)
def test_refusals(folder, capsys, arguments, cause):
    assert main(arguments.split()) != 0
    assert cause in capsys.readouterr().err
    assert sorted(path.name for path in folder.iterdir()) == ["p1.png", "p1_gt.xml"]
