"""The outlines' verdicts add up to the counts behind the scores."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators import evaluate
from tests.evaluators.hisdoc_lines.test_reference_cases import CASES, load
from tests.evaluators.label_pages import write_labels, write_lines


def assert_agrees(item):
    shapes, metrics, rows = item["shapes"], item["metrics"], item["details"]["lines"]
    counts = Counter(shape["verdict"] for shape in shapes)
    assert counts["correct"] == metrics["lines_correct"]
    assert counts["missed"] + counts["partial"] + counts["misplaced"] == metrics["lines_missed"]
    assert counts["extra"] + counts["too_large"] + counts["misplaced"] == metrics["lines_extra"]
    sides = Counter(shape["label"].split()[0] for shape in shapes)
    assert (sides["Predicted"], sides["True"] + counts["correct"]) == (
        metrics["lines_proposed"],
        metrics["lines_truth"],
    )
    del counts["truth"]
    assert Counter(row["verdict"].replace(" ", "_") for row in rows) == counts
    assert sorted((row["iu"] for row in rows if row["iu"]), reverse=True) == item["details"]["match_scores"]


def scored(folder, truth, prediction, **options):
    """Lines are spans of a page that is one row high, and is ink up to x = 60."""
    files = {
        port: write_lines(folder / f"{port}.xml", *(f"{a},0 {b},0 {b},1 {a},1" for a, b in spans), size=(70, 1))
        for port, spans in (("truth", truth), ("prediction", prediction))
    }
    ink = write_labels(folder / "ink.png", [[8] * 60 + [1] * 10])
    return evaluate("hisdoc-lines", pixel_truth=ink, **files, **options, shapes=True)["items"][0]


def test_each_verdict_has_its_line_and_figures(tmp_path):
    truth = [(0, 10), (10, 20), (20, 25), (30, 40), (50, 55)]
    item = scored(tmp_path, truth, [(62, 66), (56, 60), (35, 45), (20, 30), (10, 15), (0, 10)])
    assert item["size"] == [70, 1]
    assert [
        (one["verdict"], one["label"], one["points"][0][0], *one["figures"].values()) for one in item["shapes"]
    ] == [
        ("partial", "Predicted line l4", 10, 1, 0.5, 0.5),
        ("too_large", "Predicted line l3", 20, 0.5, 1, 0.5),
        ("misplaced", "Predicted line l2", 35, 0.5, 0.5, 1 / 3),
        ("missed", "True line l4", 50, None, 0, 0),
        ("extra", "Predicted line l1", 56, 0, None, 0),
        ("correct", "Predicted line l5", 0, 1, 1, 1),
        ("truth", "True line l1", 10, 1, 0.5, 0.5),
        ("truth", "True line l2", 20, 0.5, 1, 0.5),
        ("truth", "True line l3", 30, 0.5, 0.5, 1 / 3),
        ("not_counted", "Predicted line l0", 62, None, None, None),
    ]
    row = {"true_line": "l1", "predicted_line": "l4", "verdict": "partial", "precision": 1, "recall": 0.5, "iu": 0.5}
    assert item["details"]["lines"][1] == row


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_reference_case(name):
    files, threshold, _ = load(name, 2017)
    assert_agrees(evaluate("hisdoc-lines", **files, threshold=threshold, shapes=True)["items"][0])


spans = st.lists(st.tuples(st.integers(0, 70), st.integers(0, 70)), max_size=5)


@given(spans, spans, st.sampled_from([0, 0.5, 0.75, 1]))
def test_any_lines(tmp_path_factory, truth, prediction, threshold):
    assert_agrees(scored(tmp_path_factory.mktemp("lines"), truth, prediction, threshold=threshold))
