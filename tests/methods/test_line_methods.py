"""Finds lines on synthetic pages of the working size, each of which has one difficulty."""

import runpy
import sys

import cv2
import numpy as np
import pytest

from diva_evaluators.hisdoc_baselines.measure import HisdocBaselines
from diva_evaluators.hisdoc_lines.measure import Lines
from diva_evaluators.page_xml import MAIN_TEXT_REGION, Page, Region, as_points, read_page, write_page
from tests.support import shared_data

pytestmark = pytest.mark.slow

WORDS = ["in", "nova", "fert", "animus", "mutatas", "dicere", "formas", "corpora", "di", "coeptis"]
BROWN, BLACK, FADED = (40, 70, 110), (40, 40, 45), (105, 130, 155)
SPACING = 56


class Sheet:
    def __init__(self, width=900):
        self.scan = np.full((2400, width, 3), (190, 210, 220), np.uint8)
        self._random = np.random.default_rng(1)

    def write(self, left, y, width, size=1.0, colour=BROWN):
        """Writes as many words as fit, and returns the ends of their baseline."""
        font = cv2.FONT_HERSHEY_COMPLEX
        text, right = "", left
        for word in self._random.choice(WORDS, 40):
            if (length := cv2.getTextSize(f"{text} {word}".strip(), font, size, 2)[0][0]) <= width:
                text, right = f"{text} {word}".strip(), left + length
        cv2.putText(self.scan, text, (left, y), font, size, colour, max(2, round(2 * size)), cv2.LINE_AA)
        return [(left, y), (right, y)]

    def column(self, left, top, count, width=600, spacing=SPACING):
        return [self.write(left, top + spacing * row, width) for row in range(count)]

    def gloss(self, left, y, width):
        self.write(left, y, width, size=0.5, colour=BLACK)

    def lines(self):
        """The outline and the baseline of each line on the whole sheet."""
        outlines = runpy.run_module("diva_methods.ink_lines")["outlines"]
        [found] = outlines(self.scan, [box(0, 0, *self.scan.shape[1::-1])])
        return list(found)


def box(left, top, right, bottom):
    return as_points([left, top, right, top, right, bottom, left, bottom])


def assert_baselines(found, expected):
    assert len(found) == len(expected)
    errors = np.abs(np.array([baseline[[0, -1]] for baseline in found]) - expected)
    assert errors[..., 0].max() < 15
    assert errors[..., 1].max() < 6


def holds(outline, x, y):
    return cv2.pointPolygonTest(outline.astype(np.float32), (x, y), measureDist=False) > 0


def run(monkeypatch, *paths):
    monkeypatch.setattr(sys, "argv", ["ink_lines", *map(str, paths)])
    runpy.run_module("diva_methods.ink_lines", run_name="__main__")


def test_glosses_between_and_beside_the_lines_are_left_out():
    sheet = Sheet()
    expected = [sheet.write(60, 200 + SPACING * row, 600 - 70 * (row % 3)) for row in range(16)]
    for (left, y), (right, _) in expected:
        sheet.gloss(left, y - 30, 800)
        sheet.gloss(right + 20, y - 3, 840 - right)
    outlines, baselines = zip(*sheet.lines(), strict=True)
    assert_baselines(baselines, expected)
    for outline, ((_, y), _) in zip(outlines, expected, strict=True):
        assert all(holds(outline, x, y - 7) and not holds(outline, x, y - 34) for x in range(80, 400, 20))


def test_short_faded_and_large_lines_are_each_found_once_and_a_frame_is_none():
    sheet = Sheet()
    cv2.rectangle(sheet.scan, (40, 60), (760, 1500), BROWN, 6)
    expected = [sheet.write(60, 200, 600, size=3), *sheet.column(60, 280, 8)]
    expected += [sheet.write(60, 728, 120), sheet.write(60, 840, 600, colour=FADED), *sheet.column(60, 896, 8)]
    expected.append(sheet.write(60, 1344, 120))
    assert_baselines([baseline for _, baseline in sheet.lines()], expected)


def test_a_baseline_follows_a_buckled_leaf():
    sheet = Sheet()
    straight = sheet.column(60, 200, 12, width=780)

    def sag(x):
        return 12 * np.sin(x / 130)

    ys, xs = np.indices(sheet.scan.shape[:2], np.float32)
    sheet.scan = cv2.remap(sheet.scan, xs, ys - sag(xs), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    places = np.arange(80, 740, 20)
    for (_, baseline), ((_, y), _) in zip(sheet.lines(), straight, strict=True):
        assert np.abs(np.interp(places, *baseline.T) - y - sag(places)).max() < 6


def test_one_region_around_three_columns_gives_them_in_reading_order():
    sheet = Sheet(1400)
    expected = [*sheet.column(40, 200, 14, 400), *sheet.column(480, 228, 14, 400), *sheet.column(930, 200, 5, 400)]
    cv2.line(sheet.scan, (460, 150), (460, 1000), BROWN, 3)
    assert_baselines([baseline for _, baseline in sheet.lines()], expected)


def test_each_column_s_region_has_its_own_ruling(monkeypatch, tmp_path):
    sheet = Sheet()
    columns = [sheet.column(40, 200, 12, 380), sheet.column(470, 210, 16, 380, spacing=41)]
    sheet.column(40, 1200, 3)
    regions = (
        Region(MAIN_TEXT_REGION, box(20, 100, 440, 1000)),
        Region("region_1", box(20, 1100, 880, 1400)),
        Region(f"{MAIN_TEXT_REGION}_2", box(450, 100, 880, 1000)),
    )
    image, given, output = (tmp_path / name for name in ("in.bmp", "in.xml", "out.xml"))
    cv2.imwrite(str(image), sheet.scan)
    write_page(Page(image.name, 900, 2400, regions), given)
    run(monkeypatch, image, given, output)
    found = read_page(output).regions
    assert [region.id for region in found] == [MAIN_TEXT_REGION, f"{MAIN_TEXT_REGION}_2"]
    for region, expected in zip(found, columns, strict=True):
        assert_baselines([line.baseline for line in region.lines], expected)


@pytest.mark.long
@pytest.mark.parametrize("name", ["harder-pages/csg18_106", "harder-pages/csg863_131", "pages/csg863_004"])
def test_real_pages_with_dense_glosses(monkeypatch, tmp_path, name):
    folder = shared_data(f"hisdoc/{name}")
    files = {"truth": folder / "gt.xml", "pixel_truth": folder / "gt.png", "prediction": tmp_path / "out.xml"}
    run(monkeypatch, folder / "page.jpg", folder / "input-region.xml", files["prediction"])
    baselines = HisdocBaselines()
    assert baselines.aggregate([baselines.score(files)])["f_measure"] > 0.98
    assert Lines().score(files).metrics["line_iu"] > 0.95
