import json
import shutil

import numpy as np
import pytest
from PIL import Image

from diva_evaluators import BadFile, evaluate
from diva_evaluators.cli import main
from diva_evaluators.table_structure.measure import TableStructure
from diva_evaluators.table_structure.pictures import LEGEND
from diva_evaluators.table_structure.segments import LEVELS
from diva_evaluators.table_structure.xml_files import Box, GridCell, write_tables
from tests.support import shared_cases, shared_data


def inputs(case):
    return {"image": case / "images", "words": case / "words", "truth": case / "gt", "prediction": case / "result"}


def files(case, name="a"):
    return {port: next(folder.glob(f"{name}.*")) for port, folder in inputs(case).items()}


def compat(*arguments):
    return main(["compat", "table-structure", *map(str, arguments)])


def out_files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.out")}


@pytest.fixture
def case(tmp_path):
    """A black strip. Result a has one cell of each class; result b is the truth."""
    truth = [(0, 10), (10, 20), (20, 30), (30, 40), (40, 50)]
    result = [(0, 10), (10, 15), (15, 20), (20, 40), (50, 60)]
    for folder in inputs(tmp_path).values():
        folder.mkdir()
    for name in "ab":
        Image.new("1", (70, 4)).save(tmp_path / f"images/{name}.png")
        words = '<d><docinfo height="4"/><word left="0" top="4" right="60" bottom="2"/></d>'
        (tmp_path / f"words/{name}.xml").write_text(words)
        for folder, spans in (("gt", truth), ("result", result if name == "a" else truth)):
            cells = [GridCell(Box(left, -5, right, 99), 0, 0, i, i) for i, (left, right) in enumerate(spans)]
            write_tables(tmp_path / folder / f"{name}.xml", f"{name}.png", [cells])
    return tmp_path


@pytest.mark.parametrize("name", shared_cases("table-structure", "0*"))
def test_reference_case(name):
    case = shared_data(f"table-structure/{name}")
    expected = json.loads((case / "expected.json").read_text())
    report = evaluate("table-structure", **inputs(case))
    assert {
        item["id"]: {level: [item["metrics"][f"{level}_{field}"] for field in expected["fields"]] for level in LEVELS}
        for item in report["items"]
    } == expected["pages"]
    totals = {f"{level}_{key}": value for level, row in expected["totals"].items() for key, value in row.items()}
    assert report["metrics"] == pytest.approx(totals | {"cell_f_measure": expected["cell_f_measure"]}, abs=1e-9)


def test_out_files_equal_t_truths_even_on_a_rerun(tmp_path):
    case = shared_data("table-structure/02-one-error-each")
    for _ in range(2):
        assert compat("segment_evaluation", case, "-o", tmp_path) == 0
    assert out_files(tmp_path) == out_files(case / "expected-out")


def test_painted_pages_give_the_same_lines_and_a_missing_one_is_skipped(case, monkeypatch, capsys):
    monkeypatch.chdir(case)
    for folder, name in (("gt", "a"), ("gt", "b"), ("result", "a")):
        (target := case / "evaluation" / folder).mkdir(parents=True, exist_ok=True)
        paths = f"images/{name}.png", target / f"{name}.png", f"{folder}/{name}.xml", f"words/{name}.xml"
        assert compat("paint_segments.sh", *paths) == 0
    (case / "result/b.xml").unlink()
    assert compat("segment_evaluation") == compat("segment_evaluation", case, "-o", "direct") == 0
    assert out_files(case) == out_files(case / "direct")
    assert out_files(case)["unlv_tables_eval_cell.out"] == b"a.png;a.png;5;5;1;1;1;1;1;1;1;1;0;\n"
    assert capsys.readouterr().err.count("b.png has no result") == 2

    shutil.copy("images/a.png", "evaluation/result/a.png")
    assert compat("segment_evaluation") == 1
    assert "16-bit RGB" in capsys.readouterr().err


def test_pictures_show_each_class(case):
    report = evaluate("table-structure", **files(case), pictures=case / "errors")
    assert report["items"][0]["pictures"] == ["a.cell.png", "a.table.png", "a.row.png", "a.col.png"]
    with Image.open(case / "errors/a.cell.png") as picture:
        colours = ["#" + bytes(pixel).hex() for pixel in np.asarray(picture.convert("RGB"))[0, 5::10]]
    meanings = "found", "over-segmented", "under-segmented", "under-segmented", "missed", "false alarm"
    assert colours == [LEGEND[meaning] for meaning in (*meanings, "ink that is not scored")]
    assert report["details"]["shares"]["cell"]["missed"] == 0.2


@pytest.mark.parametrize(
    ("mode", "ink", "paper"), [("L", 127, 128), ("I;16", 30000, 40000), ("RGB", "navy", "yellow"), ("LA", (0, 255), 0)]
)
def test_ink_in_any_mode(case, mode, ink, paper):
    for colour, cells in ((ink, 5), (paper, 0)):
        Image.new(mode, (70, 4), (0, 0) if colour == 0 else colour).save(case / "images/a.png")
        assert evaluate("table-structure", **files(case))["metrics"]["cell_gt_components"] == cells


def test_a_bad_result_fails_its_page_in_a_folder_and_refuses_a_zip(case):
    (case / "result/a.xml").write_text("<GroundTruth>")
    report = evaluate("table-structure", **inputs(case))
    assert (report["metrics"]["cell_missed"], report["metrics"]["cell_f_measure"]) == (5, pytest.approx(2 / 3))
    assert "not well-formed" in report["items"][0]["error"]
    with pytest.raises(BadFile, match="not well-formed"):
        TableStructure().check(case / "result/a.xml")
    (case / "result/a.xml").rename(case / "result/c.xml")
    with pytest.raises(BadFile, match=r"c\.xml belongs to no item"):
        evaluate(
            "table-structure", **inputs(case) | {"prediction": shutil.make_archive(case / "r", "zip", case / "result")}
        )


@pytest.mark.parametrize("broken", ["images/a.png", "words/a.xml", "gt/a.xml"])
def test_the_organizers_broken_file_yields_no_score(case, broken):
    (case / "result/a.xml").unlink()
    (case / broken).write_bytes((case / broken).read_bytes()[:45])
    with pytest.raises(BadFile, match=broken):
        evaluate("table-structure", **inputs(case))


def test_resamples_pool_the_counts(case):
    measure = TableStructure()
    resample = measure.resampler([measure.score(files(case, name)) for name in "ab"], "cell_f_measure")
    assert resample(np.array([0, 1, 1])) == pytest.approx(2 * 11 / 30)
