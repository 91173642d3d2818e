"""Each baseline carries its own figure, and their means are the page's scores."""

from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators import evaluate
from diva_evaluators.hisdoc_baselines.files import read_baselines
from tests.evaluators.hisdoc_baselines.test_evaluator import CASES, GLOSS, MAIN, line, page, region
from tests.support import shared_data


def assert_agrees(item, pointless=0):
    """A predicted line without any point counts, but has no place on the page."""
    sides = (
        ("recall", "truth_lines", "true_baselines", "missed"),
        ("precision", "predicted_lines", "predicted_baselines", "extra"),
    )
    for figure, count, rows, worst in sides:
        shapes = [shape for shape in item["shapes"] if figure in shape["figures"]]
        values = [shape["figures"][figure] for shape in shapes]
        assert [shape["verdict"] == worst for shape in shapes] == [value == 0 for value in values]
        values += [0] * pointless * (figure == "precision")
        assert len(values) == item["metrics"][count]
        assert mean(values or [1]) == pytest.approx(item["metrics"][figure])
        assert [row[figure] for row in item["details"][rows]] == item["details"][f"line_{figure}s"]


def scored(truth, prediction, **options):
    return evaluate("hisdoc-baselines", truth=truth, prediction=prediction, **options, shapes=True)["items"][0]


def test_figures_stay_with_their_lines_when_lines_are_sorted_and_filtered(tmp_path):
    found = region("r", line(340, 100, 200), line(201, 100, 500), line(99), line(60, 900, 1300), line(10), top=0)
    item = scored(
        page(tmp_path / "t.xml", MAIN),
        page(tmp_path / "p.xml", found, GLOSS),
        region_filter=True,
        min_tolerance=5,
        max_tolerance=5,
    )
    assert item["size"] == [1000, 800]
    assert {shape["label"]: (shape["verdict"], shape["points"][0][1]) for shape in item["shapes"]} == {
        "True line l100": ("found", 100),
        "True line l200": ("partly_found", 200),
        "True line l300": ("missed", 300),
        "Predicted line l10": ("not_counted", 10),
        "Predicted line l60": ("extra", 60),
        "Predicted line l99": ("correct", 99),
        "Predicted line l201": ("correct", 201),
        "Predicted line l340": ("extra", 340),
        "Predicted line l600": ("not_counted", 600),
    }
    rows = item["details"]["predicted_baselines"]
    assert {row["line"]: row["precision"] for row in rows} == {"l60": 0, "l99": 1, "l201": 1, "l340": 0}
    assert item["details"]["true_baselines"][2] == {"line": "l300", "recall": 0, "tolerance": 5}


def test_a_line_that_is_too_long_is_partly_correct_and_a_false_size_is_not_passed_on(tmp_path):
    (prediction := tmp_path / "p.txt").write_text("\n100,100;1700,100")
    item = scored(page(tmp_path / "t.xml", region("r", line(100)), size=(1, 1)), prediction)
    assert (item["shapes"][0]["verdict"], item["shapes"][0]["label"]) == ("partly_correct", "Predicted line in row 2")
    assert "size" not in item


@pytest.mark.parametrize(
    "name", [name for name, case in CASES.items() if not (case and case["truth"].endswith(".lst"))]
)
def test_reference_case(name):
    folder, case = shared_data("baselines"), CASES[name]
    item = scored(folder / case["truth"], folder / case["hypothesis"], region_filter="-r" in case["flags"])
    assert_agrees(item, pointless=sum(not len(one) for one in read_baselines(folder / case["hypothesis"]).lines))


lines = st.tuples(st.integers(0, 99), st.integers(0, 99), st.integers(100, 300), st.integers(0, 99))
rows = st.lists(lines.map(lambda ends: "{},{};{},{}".format(*ends)), max_size=5).map("\n".join)


@given(rows, rows)
def test_any_baselines(tmp_path_factory, truth, prediction):
    folder = tmp_path_factory.mktemp("baselines")
    (folder / "t.txt").write_text(truth)
    (folder / "p.txt").write_text(prediction)
    assert_agrees(scored(folder / "t.txt", folder / "p.txt"))
