import json

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from diva_evaluators.table_structure.xml_files import Box, GridCell, write_tables
from diva_platform.files import shapes

VERDICTS = {"found": {"meaning": "Found", "colour": "#0072B2", "error": False}, "missed": {}}
BOX = {"type": "box", "points": [[1, 2], [3, 4.5]], "verdict": "missed"}
PAGE = """<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15"><Page>
<TextRegion id="main"><Coords points="0,0 90,0 90,40"/><TextLine id="first"><Coords points="{}"/>
<Baseline points="5,18 80,19"/></TextLine></TextRegion></Page></PcGts>"""


def test_errors_come_first_and_each_verdict_gets_a_colour_of_its_own():
    labelled = BOX | {"label": "Word 2", "figures": {"iou": 0.25, "undefined": None, "text": "no"}}
    found = shapes.checked([BOX | {"verdict": "found"}, labelled], VERDICTS, [100, 50])
    assert found.shapes == [
        labelled | {"figures": {"iou": 0.25, "undefined": None}},
        BOX | {"verdict": "found", "label": "", "figures": {}},
    ]
    assert found.verdicts == [
        {"name": "found", "meaning": "Found", "colour": "#0072b2", "error": False, "count": 1},
        {"name": "missed", "meaning": "missed", "colour": "#d62000", "error": True, "count": 1},
    ]
    assert (found.size, found.notes) == ([100, 50], [])


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        (None, "is not an object"),
        (BOX | {"type": "circle"}, "needs one of the types"),
        (BOX | {"verdict": ["missed"]}, "needs a verdict"),
        (BOX | {"verdict": "unknown"}, "needs a verdict"),
        (BOX | {"points": []}, "needs `points`"),
        (BOX | {"points": [[1, None], [3, 4]]}, "needs `points`"),
        (BOX | {"points": [[1, 10**400], [3, 4]]}, "needs `points`"),
        (BOX | {"points": [[1, 2]] * 3}, "is a box"),
    ],
)
def test_a_malformed_shape_is_left_out_with_its_cause(shape, cause):
    found = shapes.checked([BOX, shape], VERDICTS)
    assert len(found.shapes) == 1
    assert found.notes[0].startswith(f"1 of 2 shapes cannot be shown. Shape 2 {cause}")


@pytest.mark.parametrize(("limit", "value"), [("MAX_SHAPES_PER_ITEM", 3), ("MAX_POINTS_PER_ITEM", 7)])
def test_a_limit_cuts_what_is_correct_before_any_error(monkeypatch, limit, value):
    monkeypatch.setattr(shapes, limit, value)
    found = shapes.checked([BOX | {"verdict": "found"}] * 3 + [BOX] * 2, VERDICTS)
    assert [shape["verdict"] for shape in found.shapes] == ["missed", "missed", "found"]
    assert [verdict["count"] for verdict in found.verdicts] == [3, 2]
    assert found.notes[0].startswith("Only 3 of 5 shapes")


_KEYS = st.sampled_from([*BOX, "label", "figures", "meaning", "colour", "error", "missed", "\ud800"])
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e12, 1e12) | _KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=6,
)


@seed(1)
@settings(max_examples=100, deadline=None, database=None)
@given(changes=st.dictionaries(_KEYS, _JSON, max_size=2), verdict=_JSON, anything=_JSON)
def test_any_json_gives_shapes_or_a_note(changes, verdict, anything):
    for arguments in [([BOX | changes], {"missed": verdict}, anything), ([anything], verdict)]:
        found = shapes.checked(*arguments)
        assert found.shapes or found.notes
        json.dumps(vars(found), ensure_ascii=False, allow_nan=False).encode()


@pytest.fixture
def outlined(tmp_path):
    def read(name, text):
        (tmp_path / "stored").write_text(text)
        return shapes.of_output(tmp_path / "stored", name)

    return read


def test_a_page_file_gives_regions_lines_and_baselines(outlined):
    found = outlined("out.XML", PAGE.format("5,5 80,5 80,20"))
    assert [(shape["type"], shape["label"], shape["points"][0]) for shape in found.shapes] == [
        ("polygon", "main", [0, 0]),
        ("polygon", "Line 1 (first)", [5, 5]),
        ("line", "Line 1 (first)", [5, 18]),
    ]
    assert [verdict["meaning"] for verdict in found.verdicts] == ["Text line", "Baseline", "Text region"]


def test_boxes_and_table_cells_are_read(outlined, tmp_path):
    [word] = outlined("out.txt", "1,2,30,40,0.5\n").shapes
    assert (word["points"], word["figures"]) == ([[1, 2], [30, 40]], {"score": 0.5})
    write_tables(tmp_path / "cells.xml", "page.png", [[GridCell(Box(1, 2, 30, 40), 0, 0, 0, 0)]])
    assert [cell["points"] for cell in shapes.of_output(tmp_path / "cells.xml", "out.xml").shapes] == [word["points"]]


@pytest.mark.parametrize(("name", "text"), [("out.txt", "INK"), ("out.txt", ""), ("out.xml", "<alto/>")])
def test_other_files_give_nothing(outlined, name, text):
    assert outlined(name, text) is None


def test_a_faulty_or_large_output_gives_a_note(outlined, monkeypatch):
    assert "out.xml cannot be drawn. The Coords of line 'first'" in outlined("out.xml", PAGE.format("5,x")).notes[0]
    monkeypatch.setattr(shapes, "MAX_OUTPUT_BYTES", 10)
    assert "larger than" in outlined("out.txt", "1,2,30,40,0.5\n").notes[0]
