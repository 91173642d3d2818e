"""Herbarium tables as they come back from pandas and spreadsheets: sorted, decomposed, and with numbers changed."""

import unicodedata

import pytest

from diva_evaluators.errors import BadFile
from diva_evaluators.herbarium_labels.files import FIELDS
from diva_evaluators.herbarium_labels.measure import HerbariumLabels
from diva_evaluators.row_names import named_items
from diva_evaluators.table_formats.base import Reading
from diva_evaluators.table_formats.csv_rows import CsvRows
from diva_platform.manifests.model import Table
from tests.evaluators.test_herbarium_labels import NAME, table
from tests.evaluators.whole_sets import cut_results, cut_truth, run_items, run_whole, write

COLUMNS = ("url", *FIELDS)
SHEETS = [
    {"url": "https://example.org/a/S%C3%A9-1.jpg", "genus": "Carex", "collector": "Müller", "year": "1989"},
    {"url": "https://example.org/a/S2.jpg", "genus": "Poa", "year": "1977", "month": "03"},
    {"url": "https://example.org/a/S3.jpg", "genus": "Bellis", "locality": "NA"},
]


@pytest.fixture
def score(tmp_path):
    def score(rows, columns=COLUMNS, truth=SHEETS):
        truth = write(tmp_path / "truth.csv", table(truth, COLUMNS))
        return run_whole(NAME, truth, write(tmp_path / "results.csv", table(rows, columns)))

    return score


@pytest.mark.parametrize(
    "names",
    [
        [sheet["url"] for sheet in SHEETS],
        ["Se\u0301-1.jpg", "S2.jpg", "S3.jpg"],
        ["C:\\scans\\sé-1.TIF", "scans/s2.png", " S3"],
        ["crops/Sé-1.primary_label.jpg", "crops/S2_label.jpg", "crops/S3.label.png"],
    ],
)
def test_rows_in_another_order_find_their_sheets_here_and_in_an_upload(score, tmp_path, names):
    rows = [sheet | {"file": name} for sheet, name in zip(SHEETS, names, strict=True)][::-1]
    report = score([{}, *rows], (*FIELDS, "file"))
    assert (report["metrics"]["mean_similarity"], report["warnings"]) == (1, [])
    truth = cut_truth(tmp_path / "truth.csv", Table("csv", key="1"), tmp_path)
    outputs, problems = cut_results(NAME, {"results.csv": tmp_path / "results.csv"}, dict.fromkeys(truth), tmp_path)
    assert problems == []
    assert run_items(NAME, tmp_path, truth=truth, prediction=outputs)["metrics"] == report["metrics"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([SHEETS[2], SHEETS[0]], r"It has 2 rows, and the truth has 3\. No row names S2\."),
        ([*SHEETS, {"url": "S9.jpg"}], r"It has 4 rows, and the truth has 3\. .* no sheet of the truth: row 4 \(S9\)"),
        ([SHEETS[2], {"url": "S9.jpg"}, SHEETS[1]], r"No row names Sé-1\. .* row 2 \(S9\)"),
    ],
)
def test_a_missing_or_extra_row_is_refused_by_its_name(score, rows, cause):
    with pytest.raises(BadFile, match=cause):
        score(rows)


@pytest.mark.parametrize("pattern", ["https://example.org/{}/default.jpg", "https://example.org/view?id={}", "{}7"])
def test_a_column_that_holds_the_same_cells_in_both_files_pairs_the_rows(score, pattern):
    rows = [sheet | {"url": pattern.format(number)} for number, sheet in enumerate(SHEETS, 1)]
    report = score(rows[::-1], (*FIELDS, "url"), truth=rows)
    assert (report["metrics"]["mean_similarity"], report["warnings"]) == (1, [])


@pytest.mark.parametrize(
    ("true", "predicted", "warnings"), [("a b c", "a a c", 1), ("a b a", "b b x", 0), ("a b c", "1 2 3", 0)]
)
def test_rows_in_order_keep_their_score_whatever_the_first_column_holds(score, true, predicted, warnings):
    truth, rows = (
        [one | {"url": cell} for one, cell in zip(SHEETS, cells.split(), strict=True)] for cells in (true, predicted)
    )
    report = score(rows, truth=truth)
    assert (report["metrics"]["mean_similarity"], len(report["warnings"])) == (1, warnings)


def test_a_sheet_that_is_named_twice_is_refused(score):
    with pytest.raises(BadFile, match=r"Rows 2 and 4 both name .*S2"):
        score([*SHEETS, SHEETS[1]])


def test_an_open_quotation_mark_is_not_taken_for_missing_rows(tmp_path):
    text = table(SHEETS, COLUMNS)
    with pytest.raises(BadFile, match="Row 1 runs on into the next"):
        run_whole(NAME, write(tmp_path / "t.csv", text), write(tmp_path / "p.csv", text.replace("Carex", '"Carex')))


def test_names_that_cannot_pair_the_rows_earn_a_warning(score):
    [warning] = score([sheet | {"url": f"T{number}.jpg"} for number, sheet in enumerate(SHEETS)])["warnings"]
    assert "names another sheet than the truth" in warning


@pytest.mark.parametrize(
    ("title", "cells", "items", "names"),
    [
        ("id", "3 1 2", "1 2 3", "3 1 2"),
        ("id", "30.0 7", "007 020 030", "030 007"),
        ("id", "0 1 2", "1 2 3", None),
        ("crop", "a/0.jpg a/1.jpg a/2.jpg", "001 002 003", None),
        ("file", "7.jpg 20.jpg 9.jpg", "020 007 030", "007 020 9"),
        ("id", "1 2", "2 1 5", None),
        ("", "2 0 1", "0 1 2", None),
        ("day", "3 1 2", "1 2 3", None),
    ],
)
def test_numbers_name_items_only_where_they_cannot_be_days_or_row_numbers(title, cells, items, names):
    found = named_items(["genus", title], [["Poa", cell] for cell in cells.split()], items.split())
    assert found == (names and names.split())


def test_decomposed_accents_score_as_composed_ones_on_either_side(score):
    apart = [SHEETS[0] | {"collector": unicodedata.normalize("NFD", "Müller")}]
    for report in (score(apart, truth=SHEETS[:1]), score(SHEETS[:1], truth=apart)):
        assert (report["metrics"]["mean_similarity"], report["items"][0]["details"]["as_written"]) == (1, {})


@pytest.mark.parametrize(
    ("column", "cell", "what"),
    [
        ("year", "1989.0", "a whole number with decimals"),
        ("year", "1.989E+03", "a number with an exponent"),
        ("collector_number", "12-Mar", "what looks like a date"),
        *(("family", word, "a word for a missing value") for word in ("nan", "NA", "None")),
    ],
)
def test_a_changed_cell_earns_one_warning_for_its_column(score, tmp_path, column, cell, what):
    changed = [sheet | {column: cell} for sheet in SHEETS]
    for side, report in (("prediction", score(changed)), ("truth", score(SHEETS, truth=changed))):
        [warning] = report["warnings"]
        assert warning.startswith(f"The {side}'s column {column} has {what} in 3 rows, such as {cell},")
    assert score(changed, truth=changed)["warnings"] == []
    [warning] = HerbariumLabels().check(write(tmp_path / "one.csv", table(changed[:1])))
    assert f"The column {column} has {what}" in warning


def test_lost_zeros_earn_a_warning(score):
    [warning] = score([sheet | {"month": sheet.get("month", "").lstrip("0")} for sheet in SHEETS])["warnings"]
    assert "column month has a number without the other file's leading zeros in 1 row, such as 3," in warning


def test_row_numbers_earn_a_warning_only_if_they_show_that_the_table_was_sorted(score, tmp_path):
    rows = [sheet | {"": number} for number, sheet in enumerate(SHEETS)]
    assert score(rows, ("", *FIELDS))["warnings"] == score(rows[::-1], ("", *COLUMNS))["warnings"] == []
    warning = score(rows[::-1], ("", *FIELDS))["warnings"][0]
    assert "sort_index()" in warning
    of_upload = []
    list(CsvRows().rows(tmp_path / "results.csv", Reading("results.csv", items=["a", "b", "c"], warn=of_upload.append)))
    assert of_upload == [f"results.csv: {warning}"]
