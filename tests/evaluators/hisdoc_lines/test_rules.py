import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from diva_evaluators import BadFile, cli, evaluate, polygon_fill
from diva_evaluators.hisdoc_lines import outlines
from diva_evaluators.hisdoc_lines.ink import Ink, open_pixel_truth, union_size
from diva_evaluators.hisdoc_lines.matching import match
from tests.evaluators.label_pages import write_labels, write_lines

# On a page of 10×6, rows 1 and 4 are ink.
UPPER, LOWER, BOTH = "0,0 10,0 10,3 0,3", "0,3 10,3 10,6 0,6", "0,0 10,0 10,6 0,6"
COMMENT = f'<TextRegion id="gloss"><TextLine><Coords points="{LOWER}"/></TextLine></TextRegion>'


@pytest.fixture
def files(tmp_path):
    return {
        "pixel_truth": write_labels(tmp_path / "p1.png", [[value] * 10 for value in (1, 8, 1, 1, 2, 1)]),
        "truth": write_lines(tmp_path / "p1_gt.xml", UPPER, LOWER),
        "prediction": tmp_path / "run/p1.xml",
    }


@pytest.mark.parametrize(
    ("lines", "correct_extra_missed", "pixel_iu", "pixel_accuracy"),
    [
        ([LOWER, UPPER], (2, 0, 0), 1, 1),
        ([UPPER], (1, 0, 1), 1 / 2, 50 / 60),
        ([BOTH], (0, 1, 1), 1 / 3, 1),
        ([UPPER, UPPER, LOWER], (2, 1, 0), 2 / 3, 1),
        ([UPPER, LOWER, "0,2 9,2 9,4", "1,1"], (2, 0, 0), 1, 1),
        (["-5,-5 99,-5 99,3 -5,3", "0.2,3.0 9.6,3 10,6 0,6"], (2, 0, 0), 1, 1),
        ([], (0, 0, 2), 0, 40 / 60),
    ],
)
def test_figures(files, lines, correct_extra_missed, pixel_iu, pixel_accuracy):
    write_lines(files["prediction"], *lines)
    metrics = evaluate("hisdoc-lines", **files)["metrics"]
    assert (metrics["lines_correct"], metrics["lines_extra"], metrics["lines_missed"]) == correct_extra_missed
    assert metrics["line_iu"] == correct_extra_missed[0] / sum(correct_extra_missed)
    assert (metrics["pixel_iu"], metrics["pixel_accuracy"]) == (pixel_iu, pixel_accuracy)


def test_a_line_on_the_threshold_is_correct(files):
    write_lines(files["prediction"], BOTH)
    assert evaluate("hisdoc-lines", **files, threshold=0.5)["metrics"]["lines_correct"] == 1


def test_comment_lines_count_only_by_the_2019_rules(files):
    write_lines(files["truth"], UPPER, more=COMMENT)
    write_lines(files["prediction"], UPPER)
    reports = [evaluate("hisdoc-lines", **files, rules=rules) for rules in (2017, 2019)]
    assert [(report["metrics"]["line_iu"], report["warnings"]) for report in reports] == [(1, []), (0.5, [])]


def test_lines_in_another_region_get_a_loud_warning(files):
    write_lines(files["prediction"], UPPER, LOWER, region="r1")
    report = evaluate("hisdoc-lines", **files)
    assert report["metrics"]["line_iu"] == 0
    assert "NO LINE IS SCORED" in report["warnings"][0]
    assert "region 'r1'" in report["warnings"][0]


def test_a_placeholder_for_the_size_only_warns(files):
    write_lines(files["prediction"], UPPER, LOWER, size=(1, 1))
    report = evaluate("hisdoc-lines", **files)
    assert report["metrics"]["line_iu"] == 1
    assert "1×1 pixels" in report["warnings"][0]


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: write_lines(path, "0,0 5,0 5,1 0,1", size=(5, 3)), "5×3 pixels, but the pixel truth is 10×6"),
        (lambda path: write_lines(path, "0,0 9,6 " * 20), "cross pixel rows more than 100 times"),
        (lambda path: write_lines(path, UPPER, more="<cut"), "well-formed"),
    ],
)
def test_a_bad_prediction_is_refused_alone_and_worst_in_a_folder(files, monkeypatch, write, cause):
    monkeypatch.setattr(outlines, "MAX_ROW_CROSSINGS", 100)
    write(files["prediction"])
    with pytest.raises(BadFile, match=f"p1.xml: .*{cause}"):
        evaluate("hisdoc-lines", **files)
    metrics = evaluate("hisdoc-lines", **files | {"prediction": files["prediction"].parent})["metrics"]
    assert {name: value for name, value in metrics.items() if value != 0} == {"lines_truth": 2, "lines_missed": 2}


def test_greyscale_truth_is_refused(files):
    Image.new("L", (10, 6), 8).save(files["pixel_truth"])
    with pytest.raises(BadFile, match="greyscale"):
        evaluate("hisdoc-lines", **files | {"prediction": files["truth"]})


@pytest.fixture(scope="module")
def speckled(tmp_path_factory):
    blue, red = np.random.default_rng(0).integers(256, size=(2, 12, 128))
    path = write_labels(tmp_path_factory.mktemp("ink") / "gt.png", blue, red)
    return Ink(open_pixel_truth(path), path), (red < 128) & (blue % 2 == 0)


POLYGONS = st.lists(st.lists(st.tuples(st.integers(-9, 140), st.integers(-2, 14)), min_size=3, max_size=6), max_size=4)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(POLYGONS, POLYGONS)
@pytest.mark.slow
def test_ranges_count_as_sets_of_pixels_do(speckled, truth, prediction):
    ink, is_ink = speckled

    def pixels(polygon):
        page = np.zeros_like(is_ink)
        box, inside = polygon_fill.mask(np.array(polygon), 128, 12)
        page[box] = inside
        return set(np.flatnonzero(page & is_ink))

    true, predicted = ([ink.inside(np.array(polygon)) for polygon in lines] for lines in (truth, prediction))
    assert union_size(true) == len(set().union(*map(pixels, truth)))
    assert [set(ink.places()[line.numbers()]) for line in true] == [pixels(polygon) for polygon in truth]
    pairs = match(true, predicted)
    for pair in pairs:
        g = set() if pair.true is None else pixels(truth[pair.true])
        p = set() if pair.predicted is None else pixels(prediction[pair.predicted])
        assert (pair.tp, pair.fp, pair.fn) == (len(g & p), len(p - g), len(g - p))
    free = [pixels(truth[pair.true]) for pair in pairs if pair.predicted is None]
    assert not any(g & pixels(prediction[pair.predicted]) for pair in pairs if pair.true is None for g in free)


def test_compat_logs_appends_and_draws(files, capsys):
    prediction = write_lines(files["prediction"], BOTH, "")
    flags = ["-igt", files["pixel_truth"], "-xgt", files["truth"], "-xp", prediction, "-overlap", files["pixel_truth"]]
    for _ in range(2):
        assert cli.main(["compat", "hisdoc-lines", *map(str, flags), "-csv", "-c"]) == 0
    assert " pixel IU = 0.3333333333333333\n" in capsys.readouterr().out
    header, *rows = prediction.with_name("results.csv").read_text().splitlines()
    assert header.startswith("filename,NbLinesTruth,NbLinesProposed,NbLinesCorrect,LinesIU,")
    assert (
        rows == ["p1,2.0000,2.0000,0.0000,0.0000,0.0000,0.0000,0.0000,NaN,NaN,NaN,NaN,0.3333,0.5000,0.5000,0.5000"] * 2
    )
    with Image.open(prediction.with_name("p1-visualization.png")) as picture:
        assert np.array(picture)[:, 5].tobytes().hex(" ", 3) == "ff0000 007f00 000000 000000 ffff00 000000"
    assert prediction.with_name("p1-overlap.png").exists()
