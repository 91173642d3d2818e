"""Runs each method by its manifest's command, and scores it with the bundled evaluators."""

import json
import runpy
import shlex
import sys
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image

from diva_evaluators.page_xml import MAIN_TEXT_REGION, Page, Region, as_points, read_page, write_page
from diva_platform.demo import manuscripts
from tests.support import REPOSITORY, shared_data

pytestmark = pytest.mark.slow


def run_module(monkeypatch, module, *arguments):
    monkeypatch.setattr(sys, "argv", [module, *map(str, arguments)])
    runpy.run_module(module, run_name="__main__")


@pytest.fixture
def call(monkeypatch, tmp_path):
    def call(method, *inputs, window=51):
        manifest = yaml.safe_load((REPOSITORY / "method_manifests" / "methods" / f"{method}.yaml").read_text())
        _, _, module, *words = shlex.split(manifest["command"].format(window=window))
        output = tmp_path / f"{method}-{words[len(inputs)]}"
        run_module(monkeypatch, module, *inputs, output, *words[len(inputs) + 1 :])
        return output

    return call


@pytest.fixture
def score(monkeypatch, capsys):
    def score(page, task, prediction):
        metric, *inputs = {
            "layout": ["mean_iu", f"truth={page['pixel_truth']}"],
            "baselines": ["f_measure", f"truth={page['page_truth']}", f"truth_region={MAIN_TEXT_REGION}"],
            "lines": ["line_iu", f"truth={page['page_truth']}", f"pixel_truth={page['pixel_truth']}"],
        }[task]
        with pytest.raises(SystemExit, match="0"):
            words = ["evaluate", f"hisdoc-{task}", "--json", *inputs, f"prediction={prediction}"]
            run_module(monkeypatch, "diva_evaluators", *words)
        return json.loads(capsys.readouterr().out)["metrics"][metric]

    return score


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return manuscripts.write_page(tmp_path_factory.mktemp("page"), "p", seed=11, style="schoolbook")


@pytest.fixture(scope="module")
def grey_page(tmp_path_factory):
    return manuscripts.write_page(tmp_path_factory.mktemp("page"), "p", seed=12, style="poem", grey=True)


def region_file(folder, width, height, *regions):
    write_page(Page("p.jpg", width, height, regions), folder / "in.xml")
    return folder / "in.xml"


def box(left, top, right, bottom):
    return as_points([left, top, right, top, right, bottom, left, bottom])


def test_layout_methods_rank_by_how_much_they_look_at(page, call, score):
    methods = ["ink-layout", "colour-layout", "threshold-layout", "blank-layout"]
    ink, colour, threshold, blank = (score(page, "layout", call(method, page["image"])) for method in methods)
    assert ink > 0.95 > colour > max(threshold, blank)


@pytest.mark.parametrize("task", ["baselines", "lines"])
def test_following_the_ink_beats_equal_bands(page, call, score, task):
    ink, even = (score(page, task, call(f"{kind}-{task}", page["image"], page["region"])) for kind in ("ink", "even"))
    assert ink > 0.95 > even > 0


def test_a_window_narrower_than_the_pen_loses_the_text(page, call, score):
    assert score(page, "layout", call("ink-layout", page["image"], window=3)) < 0.8


def test_a_bare_grey_scan_goes_through_layout_and_region_to_lines(grey_page, call, score):
    layout = call("ink-layout", grey_page["image"])
    lines = call("ink-lines", grey_page["image"], call("main-text-region", layout))
    assert score(grey_page, "layout", layout) > 0.85
    assert score(grey_page, "lines", lines) > 0.9


def test_glosses_in_the_main_text_s_pen_are_told_by_their_spacing(monkeypatch, tmp_path, call, score):
    poem = manuscripts.STYLES["poem"]
    monkeypatch.setitem(
        manuscripts.STYLES, "bold", replace(poem, gloss=replace(poem.text, x_height=11), marginal_glosses=10)
    )
    page = manuscripts.write_page(tmp_path, "p", seed=3, style="bold")
    assert score(page, "layout", call("ink-layout", page["image"])) > 0.9


def test_colour_layout_refuses_a_grey_scan(grey_page, call):
    with pytest.raises(SystemExit, match="needs an RGB scan"):
        call("colour-layout", grey_page["image"])


def test_a_real_page_with_glosses_and_a_picture(call, score):
    folder = shared_data("hisdoc/pages/csg863_004")
    page, image = {"pixel_truth": folder / "gt.png", "page_truth": folder / "gt.xml"}, folder / "page.jpg"
    assert score(page, "layout", call("ink-layout", image)) > 0.93
    lines = call("ink-lines", image, folder / "input-region.xml")
    assert score(page, "baselines", lines) > 0.9
    assert score(page, "lines", lines) > 0.7


@pytest.mark.parametrize(("size", "colour"), [((300, 900), "wheat"), ((1, 1), "white"), ((3, 40), "black")])
def test_a_blank_or_tiny_image_has_nothing_on_it(tmp_path, call, size, colour):
    image = tmp_path / "in.jpg"
    Image.new("RGB", size, colour).save(image)
    layout = call("ink-layout", image)
    assert np.array_equal(cv2.imread(str(layout)), np.full((*size[::-1], 3), (1, 0, 0)))
    assert not read_page(call("main-text-region", layout)).regions
    region = region_file(tmp_path, *size, Region(MAIN_TEXT_REGION, box(0, 0, *size)))
    for method in "ink-lines", "even-lines":
        assert not read_page(call(method, image, region)).lines


def test_a_tilted_page_keeps_its_lines(page, tmp_path, call):
    turn = cv2.getRotationMatrix2D((500, 700), 2.5, 1)
    tilted = cv2.warpAffine(cv2.imread(str(page["image"])), turn, (1000, 1400), borderMode=cv2.BORDER_REPLICATE)
    cv2.imwrite(str(tmp_path / "in.jpg"), tilted)
    truth = read_page(page["page_truth"])
    turned = partial(cv2.transform, m=turn)
    region = region_file(tmp_path, 1000, 1400, Region("r", as_points(turned(truth.regions[0].polygon[None] * 1.0))))
    found = read_page(call("ink-baselines", tmp_path / "in.jpg", region)).lines
    expected = turned(np.array([line.baseline for line in truth.lines_of()], float))
    assert np.abs(np.array([line.baseline for line in found]) - expected)[..., 1].max() < 5


def test_each_text_region_is_searched_where_none_is_named_the_main_text(page, tmp_path, call):
    lines = read_page(page["page_truth"]).lines_of()
    parts = [np.vstack([line.polygon for line in part]) for part in (lines[3:4], lines[-4:])]
    regions = [Region(f"r{n}", box(*part.min(axis=0), *part.max(axis=0))) for n, part in enumerate(parts)]
    found = read_page(call("ink-lines", page["image"], region_file(tmp_path, 1000, 1400, *regions)))
    assert [(region.id, len(region.lines)) for region in found.regions] == [("r0", 1), ("r1", 4)]
    assert len({line.id for line in found.lines}) == 5


def test_the_region_leaves_out_comments_and_stray_marks(tmp_path, call):
    labels = np.full((1000, 800, 3), (1, 0, 0), np.uint8)
    labels[200:220, 300:600, 0] = 8
    labels[240:260, 280:500, 0] = 8 | 4
    labels[200:400, 100:270, 0] = 2
    labels[900:905, 700:705, 0] = 8
    cv2.imwrite(str(tmp_path / "in.png"), labels)
    [region] = read_page(call("main-text-region", tmp_path / "in.png")).regions_named()
    assert sorted(region.polygon.tolist()) == sorted(box(278, 198, 602, 262).tolist())


def printed_columns(*columns, heading=False, degrees=0):
    """Marks lines of print. Each column is its left edge, its width, its first baseline and its number of lines."""
    random = np.random.default_rng(1)
    page = np.zeros((1400, 1000), np.uint8)
    for left, width, top, count in columns:
        for row in range(count):
            words = " ".join(random.choice(["in", "nova", "fert", "animus", "mutatas", "dicere", "corpora"], 30))
            cv2.putText(page[:, left : left + width], words, (0, top + 30 * row), cv2.FONT_HERSHEY_COMPLEX, 0.7, 255)
    if heading:
        cv2.putText(page, "Liber primus incipit", (250, 120), cv2.FONT_HERSHEY_COMPLEX, 1.5, 255, 2)
    return cv2.warpAffine(page, cv2.getRotationMatrix2D((500, 700), degrees, 1), (1000, 1400))


LEFT = (100, 380, 200, 35)


@pytest.mark.parametrize(
    ("columns", "options", "middles"),
    [
        ([(100, 800, 200, 35)], {"heading": True}, [500]),
        ([(100, 14, 200, 35), (140, 600, 200, 35)], {}, [420]),
        ([LEFT, (500, 380, 213, 35)], {}, [290, 690]),
        ([LEFT, (510, 380, 200, 35)], {"degrees": 2.5}, [290, 700]),
        ([LEFT, (560, 380, 200, 1)], {}, [290, 750]),
        ([LEFT, (510, 380, 200, 35)], {"heading": True}, [480, 290, 700]),
        ([(100, 250, 200, 35), (375, 250, 200, 35), (650, 250, 200, 20)], {"heading": True}, [480, 225, 500, 775]),
    ],
    ids=["one", "verse capitals", "narrow gutter", "tilted", "short", "heading", "three"],
)
def test_each_column_gets_a_region_in_reading_order(tmp_path, call, columns, options, middles):
    labels = np.zeros((1400, 1000, 3), np.uint8)
    labels[..., 0] = np.where(printed_columns(*columns, **options) > 100, 8, 1)
    cv2.imwrite(str(tmp_path / "in.png"), labels)
    regions = read_page(call("main-text-region", tmp_path / "in.png")).regions
    ids = [MAIN_TEXT_REGION, *(f"{MAIN_TEXT_REGION}_{number}" for number in range(2, len(middles) + 1))]
    assert [region.id for region in regions] == ids
    assert [region.polygon[:, 0].mean() for region in regions] == pytest.approx(middles, abs=40)


def lines_in_each_region(call, folder, scan):
    cv2.imwrite(str(image := folder / "in.png"), scan)
    found = read_page(call("ink-lines", image, call("main-text-region", call("ink-layout", image))))
    return [len(region.lines) for region in found.regions]


def test_two_printed_columns_under_a_heading_go_from_scan_to_lines(tmp_path, call):
    scan = 255 - printed_columns(LEFT, (505, 380, 213, 9), heading=True)
    assert lines_in_each_region(call, tmp_path, scan) == [1, 35, 9]


@pytest.mark.long
def test_a_spread_of_two_glossed_pages_goes_from_scan_to_lines(page, grey_page, tmp_path, call):
    scan = np.hstack([cv2.imread(str(side["image"])) for side in (page, grey_page)])
    expected = [len(read_page(side["page_truth"]).lines_of()) for side in (page, grey_page)]
    assert lines_in_each_region(call, tmp_path, scan) == expected


@pytest.mark.long
@pytest.mark.parametrize("name", ["csg18_106", "csg863_131"])
def test_dense_glosses_and_a_later_hand_are_comments(call, score, name):
    folder = shared_data(f"hisdoc/harder-pages/{name}")
    page = {"pixel_truth": folder / "gt.png", "page_truth": folder / "gt.xml"}
    assert score(page, "layout", call("ink-layout", folder / "page.jpg")) > 0.94


def test_blemishes_are_neither_comment_nor_decoration(tmp_path, call):
    paper = np.full((1400, 1000, 3), (190, 215, 225), np.uint8)
    cv2.putText(paper, "O", (800, 500), cv2.FONT_HERSHEY_COMPLEX, 4, (140, 160, 225), 9)
    # Red that shows through from the leaf's back is blurred.
    scan = cv2.GaussianBlur(paper, (0, 0), 3)
    text = printed_columns((200, 500, 200, 30)) > 100
    scan[text] = (30, 50, 90)
    cv2.ellipse(scan, (450, 1200), (12, 28), 0, 0, 360, (0, 0, 0), cv2.FILLED)
    cv2.line(scan, (40, 0), (50, 1400), (60, 70, 80), 5)
    scan[-12:] = 0
    cv2.imwrite(str(tmp_path / "in.png"), scan)
    labels = cv2.imread(str(call("ink-layout", tmp_path / "in.png")))[..., 0]
    assert (labels[text] == 8).mean() > 0.99
    labels[170:1090, 190:710] &= ~np.uint8(9)
    assert labels.max() == 1


def test_bad_input_is_refused_with_its_cause(page, tmp_path, call):
    with pytest.raises(SystemExit, match=r"p\.xml cannot be read as an image"):
        call("ink-layout", page["region"])
    with pytest.raises(SystemExit, match=r"p\.jpg"):
        call("ink-lines", page["image"], page["image"])
    with pytest.raises(SystemExit, match="500x700 pixels, but the image has 1000x1400"):
        call("ink-lines", page["image"], region_file(tmp_path, 500, 700))
    with pytest.raises(SystemExit, match="region 'r' has no outline"):
        call("ink-lines", page["image"], region_file(tmp_path, 1000, 1400, Region("r")))
