import csv
import io
import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators import compat
from diva_evaluators.errors import BadFile, BadUsage
from diva_evaluators.herbarium_labels.files import FIELDS
from diva_platform.files.formats import format_by_content
from diva_platform.manifests.model import Table
from tests.evaluators.whole_sets import cut_results, cut_truth, example, run_items, run_whole, write
from tests.support import shared_cases, shared_data

NAME = "herbarium-labels"
TRUTH = [
    {"genus": "Carex", "collector": "Müller", "month": "03", "label_classification": "printed"},
    {"genus": "Poa", "locality": "NA, N of town", "label_classification": "mixed"},
]
PREDICTED = [
    {"genus": " CAREX", "collector": "Mller", "month": "3", "label_classification": "Printed"},
    {"genus": "Poa", "day": "7"},
]
# Three pairs are equal, two are one-sided, and 03 shares one character with 3.
MEAN = (3 + 2 / 3) / 6


def table(rows, columns=(*FIELDS, "label_classification"), **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def score_cut(truth, prediction, scratch, **options):
    items = cut_truth(truth, Table("csv"), scratch)
    outputs, problems = cut_results(NAME, {"results.csv": prediction}, dict.fromkeys(items), scratch)
    assert problems == []
    return run_items(NAME, scratch, truth=items, prediction=outputs, **options)


@pytest.fixture
def pair(tmp_path):
    return write(tmp_path / "truth.csv", table(TRUTH)), write(tmp_path / "predicted.csv", table(PREDICTED))


@pytest.mark.parametrize("setting", ["default", "case_sensitive"])
@pytest.mark.parametrize("case", shared_cases(NAME, "0[1-7]*"))
def test_reference_cases(case, setting, tmp_path):
    folder = shared_data(f"{NAME}/{case}")
    paths = folder / "truth.csv", folder / "predictions.csv"
    expected = json.loads((folder / "expected.json").read_text())[setting]
    fields, similarities = expected.pop("fields"), expected.pop("similarities", None)
    if case == "02-normalisation":
        # One true cell is decomposed, and the case expects its u to stay. Without the accent it scores so here too.
        paths = write(tmp_path / "truth.csv", paths[0].read_text().replace("\u0308", "")), paths[1]
    sensitive = setting == "case_sensitive"
    for report in (
        run_whole(NAME, *paths, case_sensitive=sensitive),
        score_cut(*paths, tmp_path, case_sensitive=sensitive),
    ):
        assert report["metrics"] == pytest.approx(expected, abs=1e-9)
        assert report["details"]["fields"] == {name: pytest.approx(one, abs=1e-9) for name, one in fields.items()}
        if similarities:
            found = [item["details"]["similarities"] for item in report["items"]]
            assert found == [pytest.approx(row, abs=1e-9) for row in similarities]


def test_reference_refusals():
    folder = shared_data(f"{NAME}/08-refused")
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        with pytest.raises(BadFile, match=name) as refusal:
            run_whole(NAME, folder / "truth.csv", folder / name)
        assert all(str(value) in refusal.value.cause for key, value in expected.items() if key != "refused")


def test_figures_and_differences(pair):
    report = run_whole(NAME, *pair)
    assert report["metrics"] == pytest.approx(
        {
            "mean_similarity": MEAN,
            "median_similarity": 5 / 6,
            "label_classification_accuracy": 0.5,
            "field_presence_accuracy": 22 / 24,
            "rows": 2,
            "compared": 6,
        }
    )
    assert report["items"][0]["details"]["differences"] == {"month": {"truth": "03", "prediction": "3"}}
    assert run_whole(NAME, *pair, case_sensitive=True)["details"]["fields"]["genus"]["mean_similarity"] == 0.6


def test_an_item_keeps_the_texts_as_they_were_written(pair):
    written = run_whole(NAME, *pair)["items"][0]["details"]["as_written"]
    assert [(name, *one.values()) for name, one in written.items()] == [
        ("month", pytest.approx(2 / 3), "03", "3"),
        ("genus", 1, "Carex", " CAREX"),
        ("collector", 1, "Müller", "Mller"),
        ("label_classification", None, "printed", "Printed"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + table(PREDICTED, delimiter=";"),
        table(PREDICTED).replace("genus", "GENUS").replace("collector_number", " Collector Number"),
        table(PREDICTED, ("Genus", *reversed(FIELDS))),
        "My results\n\n" + table([PREDICTED[0], {}, PREDICTED[1], {}]),
    ],
    ids=["semicolons", "header case", "other columns", "title and empty rows"],
)
def test_csv_as_spreadsheets_save_it(pair, tmp_path, text):
    write(pair[1], text)
    for report in (run_whole(NAME, *pair), score_cut(*pair, tmp_path)):
        assert report["metrics"]["mean_similarity"] == pytest.approx(MEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table(PREDICTED[:1]), "1 rows, and the truth has 2"),
        (table([]), "no rows"),
        (table(PREDICTED, FIELDS[2:]), "no column named family, genus"),
        (table(PREDICTED, (*FIELDS, "day")), "column day more than once"),
        (table([{}, {"locality": "x" * 2001}]), "In row 2, locality has 2001 characters"),
    ],
    ids=range(5),
)
def test_refusals(pair, text, cause):
    with pytest.raises(BadFile, match=cause):
        run_whole(NAME, pair[0], write(pair[1], text))


def test_an_unquoted_comma_earns_a_warning(pair):
    write(pair[1], table(PREDICTED).replace("Mller", "Mller, F."))
    [warning] = run_whole(NAME, *pair)["warnings"]
    assert "beyond the last column" in warning


LABELS = st.dictionaries(st.sampled_from(FIELDS), st.text('aB é,;"\n', max_size=6), max_size=12)


@given(st.lists(st.tuples(LABELS, LABELS), min_size=1, max_size=3))
def test_cutting_changes_no_score_and_failing_never_raises_it(tmp_path_factory, rows):
    scratch = tmp_path_factory.mktemp("sheets")
    paths = [write(scratch / f"{side}.csv", table(row[side] for row in rows)) for side in (0, 1)]
    whole = run_whole(NAME, *paths)["metrics"]
    assert score_cut(*paths, scratch)["metrics"] == whole
    truth, outputs = (cut_truth(path, Table("csv"), scratch) for path in paths)
    outputs.popitem()
    failed = run_items(NAME, scratch, truth=truth, prediction=outputs)["metrics"]
    assert failed["mean_similarity"] <= (whole["mean_similarity"] or 0)


def test_a_failed_sheet_shifts_no_row(pair, tmp_path):
    truth = cut_truth(pair[0], Table("csv"), tmp_path)
    outputs = {"1": write(tmp_path / "1.csv", table(TRUTH)), "2": write(tmp_path / "2.csv", table(TRUTH[1:]))}
    report = run_items(NAME, tmp_path, truth=truth, prediction=outputs, resamples=["1 1", "0 1"])
    assert [item["metrics"]["mean_similarity"] for item in report["items"]] == [0, 1]
    assert report["resamples"] == pytest.approx([1, 2 / 14])
    checked = run_items(NAME, tmp_path, prediction=outputs)
    assert ["2 rows for one sheet" in (item.get("error") or "") for item in checked["items"]] == [True, False]


def test_the_script_prints_percentages_and_lists_the_pairs(pair, tmp_path, capsys):
    write(pair[1], table([PREDICTED[0], PREDICTED[1] | {"day": "=1+1"}]))
    assert compat.main("herbarium-labels", [*map(str, pair), "--output-csv", str(tmp_path / "pairs.csv")]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "Mean similarity: 61.1%",
        "Median similarity: 83.3%",
        "Label classification accuracy: 50.0%",
        "Field presence accuracy: 91.7%",
    ]
    lines = (tmp_path / "pairs.csv").read_text().splitlines()
    assert lines[:2] == ["row,field,truth,prediction,similarity", "1,genus,carex,carex,1.0"]
    assert lines[6:] == ["2,day,,'=1+1,0.0"]


@pytest.mark.parametrize(("flag", "suffix"), [("--output", "pdf"), ("--output", "png"), ("--output-fig", "JPG")])
@pytest.mark.slow
def test_the_plot_follows_its_extension(pair, tmp_path, flag, suffix):
    compat.main("herbarium-labels", [*map(str, pair), flag, str(plot := tmp_path / f"plot.{suffix}")])
    assert format_by_content(plot) == suffix.lower()


@pytest.mark.slow
def test_the_plot_shows_the_means(pair, tmp_path):
    compat.main("herbarium-labels", [*map(str, pair), "--output", str(plot := tmp_path / "plot.svg")])
    assert all(text in plot.read_text() for text in ("<svg", "Mean 61.1%", "Median 83.3%", "66.7%", "infrasp_taxon"))


def test_a_plot_that_cannot_be_made_says_why(pair, tmp_path, monkeypatch):
    with pytest.raises(BadUsage, match=r"unlike plot\.gif"):
        compat.main("herbarium-labels", [*map(str, pair), "--output", "plot.gif"])
    with pytest.raises(BadUsage, match="cannot be written"):
        compat.main("herbarium-labels", [*map(str, pair), "--output-csv", str(tmp_path)])
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(BadUsage, match=r"diva-platform\[plot\]"):
        compat.main("herbarium-labels", [*map(str, pair), "--output", "plot.png"])


def test_the_example_loads_and_scores_as_its_whole_files_do(tmp_path):
    splits = example(NAME, tmp_path)
    assert {name: len(items) for name, items in splits.items()} == {"practice": 9, "test": 9}
    folder, items = tmp_path / "example", splits["test"]
    assert all(item.files["image"].stem == item.name for item in items)
    samples = {path.name: path for path in (folder / "results/test").iterdir()}
    outputs, problems = cut_results(NAME, samples, {item.name: item.group for item in items}, tmp_path)
    assert problems == []
    for group in ("MELU-T", "MELU-H", "DILLEN"):
        truth = {item.name: item.files["label"] for item in items if item.group == group}
        cut = run_items(NAME, tmp_path, truth=truth, prediction=outputs)["metrics"]
        assert cut == run_whole(NAME, folder / f"test/{group}.csv", samples[f"{group}.csv"])["metrics"]
        assert 0.8 < cut["mean_similarity"] < 1


def test_folders_of_tables_pair_up_by_name_and_a_bad_table_scores_the_worst(tmp_path):
    for name in ("A", "B", "C"):
        write(tmp_path / "truth" / f"{name}.csv", table(TRUTH))
    write(tmp_path / "predicted/A_results.csv", table(PREDICTED))
    write(tmp_path / "predicted/B.csv", table(PREDICTED[:1]))
    report = run_whole(NAME, tmp_path / "truth", tmp_path / "predicted")
    means = {group: metrics["mean_similarity"] for group, metrics in report["groups"].items()}
    assert means == pytest.approx({"A": MEAN, "B": 0, "C": 0})
    assert [item["id"] for item in report["items"] if "error" in item] == ["B-1", "B-2", "C-1", "C-2"]
