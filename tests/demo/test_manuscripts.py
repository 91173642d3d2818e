import cv2
import numpy as np
import pytest
from PIL import Image

from diva_evaluators.page_xml import read_page
from diva_platform.demo.manuscripts import STYLES, write_page

pytestmark = pytest.mark.slow


def contents(paths):
    return {role: path.read_bytes() for role, path in paths.items()}


def test_the_seed_decides_the_page_and_grey_changes_only_the_image(tmp_path):
    first = contents(write_page(tmp_path, "p", seed=1))
    assert contents(write_page(tmp_path, "p", seed=1)) == first
    assert contents(write_page(tmp_path, "p", seed=2))["page_truth"] != first["page_truth"]
    grey = write_page(tmp_path, "p", seed=1, grey=True)
    assert [role for role, content in contents(grey).items() if content != first[role]] == ["image"]
    with Image.open(grey["image"]) as image:
        assert image.mode == "L"


@pytest.mark.parametrize("style", STYLES)
def test_the_truths_agree_with_the_image_and_each_other(tmp_path, style):
    paths = write_page(tmp_path, "p", seed=5, style=style)
    grey = cv2.imread(str(paths["image"]), cv2.IMREAD_GRAYSCALE)
    classes, _, flags = cv2.split(cv2.imread(str(paths["pixel_truth"])))
    ink = (classes != 1) & (flags == 0)
    assert {1, 2, 4, 8} <= set(np.unique(classes))
    assert set(np.unique(flags)) == {0, 0x80} and not flags[classes == 1].any()
    assert np.percentile(grey[ink], 95) < np.percentile(grey[~ink], 5)

    page, region = read_page(paths["page_truth"]), read_page(paths["region"])
    assert (page.height, page.width) == grey.shape
    assert len(page.lines) > len(page.lines_of()) >= 19 and not region.lines
    outline = region.regions_named()[0].polygon
    inside_lines = np.zeros_like(classes)
    for line in page.lines_of():
        assert (outline.min(axis=0) <= line.polygon).all() and (line.polygon <= outline.max(axis=0)).all()
        (left, y), (right, _) = line.baseline
        y = (y + line.baseline[1, 1]) // 2
        assert ink[y - 10 : y - 4, left:right].mean() > 3 * ink[y + 4 : y + 10, left:right].mean()
        cv2.fillPoly(inside_lines, [line.polygon.astype(np.int32)], 8)
    assert np.array_equal(inside_lines, classes & 8)
