import json
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from diva_evaluators import BadFile, cli, evaluate
from diva_evaluators.hisdoc_layout.labels import read_pair, tally
from diva_evaluators.hisdoc_layout.metrics import page_metrics
from tests.evaluators.label_pages import write_labels


@pytest.fixture
def score(tmp_path):
    def score(truth, prediction, red=0, **options):
        if isinstance(prediction, list):
            prediction = write_labels(tmp_path / "out.png", prediction)
        truth = write_labels(tmp_path / "gt.png", truth, red)
        return evaluate("hisdoc-layout", truth=truth, prediction=prediction, **options)

    return score


@settings(derandomize=True, deadline=None, max_examples=60)
@given(arrays(np.uint8, (3, 3, 5), elements=st.integers(0, 20)))
@pytest.mark.slow
def test_the_counts_are_those_of_the_rule_for_one_pixel(tmp_path_factory, planes):
    truth, prediction, boundary = planes[0], planes[1], planes[2] > 10
    pixels = []
    for g, p, flag in zip((truth & 15).flat, (prediction & 15).flat, boundary.flat, strict=True):
        g = g | 1 if flag else g
        pixels.append((g, p | g if flag and g & p else p))
    folder = tmp_path_factory.getbasetemp()
    files = write_labels(folder / "t.png", truth, red=128 * boundary), write_labels(folder / "p.png", prediction)
    page = page_metrics(tally(*read_pair(*files)), "2017")
    assert page.overall["exact_match"] == sum(g == p for g, p in pixels) / 15
    for bit, metrics in zip((1, 2, 4, 8), page.classes.values(), strict=True):
        both, either = sum(bool(g & p & bit) for g, p in pixels), sum(bool((g | p) & bit) for g, p in pixels)
        assert metrics["iu"] == (both / either if either else None)
        assert metrics["pixel_accuracy"] == (15 - either + both) / 15


def test_background_on_a_boundary_pixel_is_a_hit(score):
    assert score([[8, 8]], [[1, 8]], red=[[128, 127]])["metrics"]["mean_iu"] == 1
    assert score([[8, 8]], [[8, 1]], red=[[128, 127]])["metrics"]["mean_iu"] == 0.5


def test_the_2019_rules_pass_over_classes_above_the_truth_s(score):
    assert [score([[2]], [[10]], rules=rules)["metrics"]["mean_iu"] for rules in (2017, 2019)] == [0.5, 1]


@pytest.mark.parametrize(
    ("truth", "prediction", "red", "warning"),
    [
        ([[1, 8]], [[1, 8]], 0, None),
        ([[1, 8]], [[255, 9]], 0, "prediction has illegal blue values (9, 255) in 2 pixels"),
        ([[1, 8]], [[1, 8, 0]], 0, "3×1 pixels, larger than the page's 2×1"),
        ([[1, 8]], [[1, 8]], [[128, 0]], "older encoding"),
    ],
)
def test_warnings(score, truth, prediction, red, warning):
    assert [warning in text for text in score(truth, prediction, red)["warnings"]] == ([True] if warning else [])


@pytest.mark.parametrize("mode", ["L", "P", "RGBA"])
def test_other_kinds_of_png_give_the_same_labels(score, tmp_path, mode):
    Image.fromarray(np.array([[1, 8]], np.uint8)).convert(mode).save(path := tmp_path / "out[1].png")
    report = score([[1, 8]], path)
    assert (report["metrics"]["mean_iu"], report["warnings"]) == (1, [])


def test_transparency_is_blended_on_black(score, tmp_path):
    Image.new("RGBA", (1, 1), (0, 0, 8, 128)).save(path := tmp_path / "out.png")
    report = score([[4]], path)
    assert report["metrics"]["mean_iu"] == 1
    assert "transparent" in report["warnings"][0]


def bomb(path):
    content = bytearray(write_labels(path, [[1]]).read_bytes())
    content[16:24] = struct.pack(">II", 60_000, 60_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)


def truncated(path):
    noise = np.random.default_rng(0).integers(16, size=(300, 300))
    path.write_bytes(write_labels(path, noise).read_bytes()[:-5000])


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.touch(), "It is empty"),
        (lambda path: Image.new("RGB", (2, 2)).save(path, "JPEG"), "a JPEG file"),
        (lambda path: Image.new("I;16", (2, 2)).save(path), "16 bits"),
        (lambda path: Image.new("LA", (2, 2)).save(path), "greyscale with transparency"),
        (lambda path: write_labels(path, [[1, 1, 1]]), "3×1 pixels, and the page is 2×2"),
        (bomb, "too large, at 60000×60000"),
        (truncated, "cut short"),
    ],
)
def test_refusals(score, tmp_path, write, cause):
    write(path := tmp_path / "out.png")
    with pytest.raises(BadFile, match=f"out.png: .*{cause}"):
        score([[1, 1], [1, 1]], path)


def test_compat_prints_and_writes_what_the_official_tool_does(tmp_path, capsys):
    truth = write_labels(tmp_path / "gt.png", [[1, 1, 8, 1, 8, 8]])
    prediction = write_labels(tmp_path / "run/out.png", [[9, 1, 1, 8, 8, 2]])
    Image.new("L", (6, 1), 100).save(page := tmp_path / "page.png")
    (drawn := tmp_path / "run/drawn").mkdir()
    flags = ["-gt", truth, "-p", prediction, "-o", page, "-out", "drawn", "-j", tmp_path / "figures.json"]
    assert cli.main(["compat", "hisdoc-layout", *map(str, flags)]) == 0

    first, second = capsys.readouterr().out.splitlines()
    assert first == "Mean IU (Jaccard index) = 0.23333"
    assert second.startswith("EM=0.33 HS=0.71 IU=0.23,0.35[0.50|0.00|NaN|0.20] F1=")
    figures = json.loads((tmp_path / "figures.json").read_text())
    assert figures[0] == {"number": {"name": "exactmatch", "value": 1 / 3, "mime-type": "text/plain"}}
    with Image.open(drawn / "out.visualization.png") as alone, Image.open(drawn / "out.overlap.png") as over:
        assert alone.tobytes().hex(" ", 3) == "ffffff 000000 00ffff ff0000 007f00 ffff00"
        assert over.getpixel((3, 0)) == (188, 43, 43, 255)


def test_a_larger_prediction_is_cropped_in_every_strip(tmp_path):
    truth, larger = (np.random.default_rng(0).choice([1, 8], size) for size in ((600, 256), (700, 300)))
    files = write_labels(tmp_path / "t.png", truth), write_labels(tmp_path / "p.png", larger)
    counts = tally(*read_pair(*files))
    assert counts.pixels.sum() == truth.size
    assert counts.pixels[counts.true == counts.predicted].sum() == (truth == larger[:600, :256]).sum()
