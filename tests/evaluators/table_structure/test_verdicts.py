"""The cells' verdicts add up to the counts behind the scores."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from diva_evaluators import evaluate
from diva_evaluators.table_structure.xml_files import Box, GridCell, write_tables
from tests.evaluators.table_structure.test_measure import inputs
from tests.support import shared_cases, shared_data

COUNTS = {name: name for name in ("correct", "partial", "over_segmented", "under_segmented", "missed")}
COUNTS["false"] = "false_alarms"


def assert_agrees(item):
    counts = Counter(shape["verdict"] for shape in item["shapes"])
    assert {verdict: counts[verdict] for verdict in COUNTS} == {
        verdict: item["metrics"][f"cell_{name}"] for verdict, name in COUNTS.items()
    }
    if item["metrics"]["cell_f_measure"] < 1 and item["shapes"]:
        assert counts.keys() - {"correct"}


def scored(folder, truth, prediction):
    """Cells are a left edge, a right edge and a column, on a black strip."""
    files = {name: folder / f"{name}.xml" for name in ("words", "truth", "prediction")}
    Image.new("1", (80, 2)).save(folder / "page.png")
    files["words"].write_text('<d><docinfo height="2"/><word left="0" top="2" right="80" bottom="0"/></d>')
    for port, spans in (("truth", truth), ("prediction", prediction)):
        cells = [GridCell(Box(left, -5, right, 99), 0, 1, column, column) for left, right, column in spans]
        write_tables(files[port], "page.png", [cells] if cells else [])
    return evaluate("table-structure", image=folder / "page.png", **files, shapes=True)["items"][0]


def test_each_verdict_has_its_cell(tmp_path):
    truth = [(0, 10, 0), (10, 20, 1), (20, 30, 2), (30, 40, 3), (40, 50, 4), (60, 70, 5)]
    item = scored(
        tmp_path, truth, [(0, 4, 0), (4, 10, 0), (10, 15, 1), (15, 20, 2), (20, 40, 3), (50, 60, 4), (60, 65, 5)]
    )
    assert [(one["verdict"], one["label"].split()[0], *one["points"], one["figures"]) for one in item["shapes"]] == [
        ("partial", "Predicted", [60, 0], [65, 2], {"precision": 1, "recall": 0.5}),
        ("missed", "True", [40, 0], [50, 2], {}),
        ("over_segmented", "True", [10, 0], [20, 2], {"pieces": 2}),
        ("false", "Predicted", [50, 0], [60, 2], {}),
        ("under_segmented", "Predicted", [20, 0], [40, 2], {"pieces": 2}),
        ("unmatched", "True", [20, 0], [30, 2], {}),
        ("unmatched", "True", [30, 0], [40, 2], {}),
        ("unmatched", "Predicted", [10, 0], [15, 2], {}),
        ("unmatched", "Predicted", [15, 0], [20, 2], {}),
        ("correct", "Predicted", [0, 0], [10, 2], {"precision": 1, "recall": 1}),
    ]
    assert (item["shapes"][1]["label"], item["size"]) == ("True cell in table 1, rows 1 to 2, column 5", [80, 2])
    levels = item["details"]["levels"]
    assert list(levels) == ["cell", "table", "col", "rowspan"]
    assert levels["cell"] == {"f_measure": 1 / 6, "true": 6, "predicted": 6} | dict.fromkeys(COUNTS.values(), 1)


@pytest.mark.parametrize("name", shared_cases("table-structure", "0*"))
def test_reference_case(name):
    for item in evaluate("table-structure", **inputs(shared_data(f"table-structure/{name}")), shapes=True)["items"]:
        assert_agrees(item)


cells = st.lists(st.tuples(st.integers(0, 80), st.integers(0, 80), st.integers(0, 4)), max_size=6)


@given(cells, cells)
def test_any_cells(tmp_path_factory, truth, prediction):
    assert_agrees(scored(tmp_path_factory.mktemp("cells"), truth, prediction))
