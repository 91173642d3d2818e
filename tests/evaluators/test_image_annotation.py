import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators import compat
from diva_evaluators.errors import BadFile, EvaluationError
from diva_evaluators.image_annotation import files
from diva_methods import nearest_neighbour
from diva_platform.manifests.model import Table
from tests.evaluators.whole_sets import bundled, cut_results, cut_truth, example, run_items, run_whole, write
from tests.support import shared_cases, shared_data

NAME = "image-annotation"
COUNTS = ("classified", "wrong", "correct", "illegal", "missing")


def score_cut(truth, prediction, scratch, classes):
    items = cut_truth(truth, Table("lines"), scratch)
    outputs, _ = cut_results(NAME, {"run.txt": prediction}, dict.fromkeys(items), scratch)
    return run_items(NAME, scratch, truth=items, prediction=outputs, classes=classes)


@pytest.mark.parametrize("case", shared_cases(NAME, "0*"))
@pytest.mark.slow
def test_reference_cases(case, tmp_path, capsys):
    folder = shared_data(f"{NAME}/{case}")
    truth, prediction = folder / "truth.txt", folder / "confidences.txt"
    expected = json.loads((folder / "expected.json").read_text())
    report = run_whole(NAME, truth, prediction, classes=expected["classes"])
    assert report["metrics"] == {name: pytest.approx(expected[name], abs=1e-9) for name in ("error_rate", *COUNTS)}
    assert report["details"]["skipped_lines"] == expected["skipped_lines"]

    status = compat.main("image-annotation", ["-c", str(truth), str(prediction), "--classes", str(expected["classes"])])
    *lines, summary = capsys.readouterr().out.splitlines()
    assert summary == expected["summary"]
    assert status == bool(expected["illegal"] or expected["missing"] or expected["skipped_lines"])
    if "predictions" in expected:
        assert sorted(lines) == sorted(f"{image} {label}" for image, label in expected["predictions"].items())
    if expected["error_rate"] is not None:
        cut = score_cut(truth, prediction, tmp_path, expected["classes"])
        assert cut["metrics"]["error_rate"] == report["metrics"]["error_rate"]


def test_a_run_with_every_kind_of_line(tmp_path, capsys):
    truth = write(tmp_path / "truth.txt", "a 1\nb 2\nc 02\nd 3\ne 3\n")
    run = "\ufeff # me@example.org\r\na 0 0 0\r\nb\t-3 -2e0 -1\r\n\r\nc 0 0 1\nc 0 1 0\nd 1 2\nd.png 0 0 1\ne 0 1_0 0\n"
    prediction = write(tmp_path / "run.txt", run)
    report = run_whole(NAME, truth, prediction, classes=3)
    assert report["metrics"] == {"error_rate": 0.8} | dict(zip(COUNTS, (4, 2, 1, 1, 2), strict=True))
    assert report["details"]["skipped_lines"] == [6, 7, 9]
    assert report["details"]["most_confused"] == [{"truth": 2, "prediction": 3, "count": 2}]
    assert report["details"]["classes"]["1"]["error_rate"] == 0
    assert [item["id"] for item in report["items"] if "error" in item] == ["d", "e"]
    assert "example.org" not in json.dumps(report)

    assert compat.main("image-annotation", ["-c", str(truth), str(prediction), "--classes", "3"]) == 1
    printed = capsys.readouterr()
    assert printed.out == "a 1\nb 3\nc 3\nd.png 3\nER: 0.8 classified: 4 wrong: 2 correct: 1 illegal: 1 missing: 2\n"
    assert "Line 7 is skipped: it has 2 confidences instead of 3" in printed.err
    assert "The image d.png is not on the list." in printed.err


def test_the_public_list_checks_a_run_without_scoring_it(tmp_path, capsys):
    truth, prediction = write(tmp_path / "list.txt", "7\n"), write(tmp_path / "run.txt", "7" + " 0" * 57)
    assert run_whole(NAME, truth, prediction)["metrics"]["error_rate"] is None
    assert compat.main("image-annotation", ["-c", str(truth), str(prediction)]) == 0
    assert capsys.readouterr().out.endswith("ER: 0.0 classified: 1 wrong: 0 correct: 0 illegal: 0 missing: 0\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# none\n", "lists no image"),
        ("a 1\na 2\n", "Line 2 lists the image a a second time"),
        ("a 1\nb\n", "Line 2 differs"),
        ("a 1 2\n", "Line 1 has 3 fields"),
        ("a 0\n", "class '0', but classes run from 1 to 57"),
        ("a 58\n", "class '58'"),
        ("a 1.5\n", "class '1.5'"),
        ("image class\na 1\n", "start the line with # if it is a header"),
        ("a,1\nb,2\n", "Put a space between the fields"),
    ],
)
def test_a_broken_list_is_refused(tmp_path, text, cause):
    with pytest.raises(BadFile, match=cause):
        files.read_list(write(tmp_path / "list.txt", text), 57)


def test_classes_with_decimals_and_decomposed_names_are_read(tmp_path):
    truth = write(tmp_path / "truth.txt", "\u00e9 2.0\nb 1.000000000000000000e+00\n")
    report = run_whole(NAME, truth, write(tmp_path / "run.txt", "b 1 0\ne\u0301 0 1\n"), classes=2)
    assert (report["metrics"]["error_rate"], report["warnings"]) == (0, [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "It is empty. Expected a line for each item, named like 12, 13"),
        ("7 0 1\n", "No line of it fits an item of the truth: it has 7"),
        *((f"{image} 0 1\n", "is not 12. Write them as") for image in ("12.0", "012", "12.png", "1.20e+01")),
        ("id a b\n12 0,1 0,9\n", "In line 2, '0,1' has a decimal comma"),
        *((line, "written as CSV") for line in ("12,0.1,0.9", "12;0,1;0,9", "12, 0.1, 0.9")),
        ("12 2\n", "For a class alone, write 1 in its place"),
        ("12 0 0 1\n", "set the option classes"),
    ],
)
def test_a_run_that_answers_no_image_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(BadFile, match=cause):
        run_whole(NAME, write(tmp_path / "truth.txt", "12 2\n13 1\n"), write(tmp_path / "run.txt", text), classes=2)


WORDS = st.sampled_from(["0", "1", "-2.5", "1e3", "0.5", "nan", "0,9"])
LINES = st.lists(st.tuples(st.sampled_from("abcx"), st.lists(WORDS, min_size=1, max_size=3)), max_size=8)


@given(LINES)
def test_whole_files_and_cut_items_score_alike(tmp_path_factory, lines):
    scratch = tmp_path_factory.mktemp("run")
    truth = write(scratch / "truth.txt", "a 1\nb 2\nc 2\n")
    text = "".join(f"{image} {' '.join(words)}\n" for image, words in lines)
    prediction = write(scratch / "run.txt", text + "c 0 1\n")
    whole, cut = run_whole(NAME, truth, prediction, classes=2), score_cut(truth, prediction, scratch, 2)
    for name in ("error_rate", "wrong", "correct", "missing"):
        assert whole["metrics"][name] == cut["metrics"][name]
    assert whole["details"]["most_confused"] == cut["details"]["most_confused"]


def test_items_as_a_method_writes_them(tmp_path):
    truth = {item: write(tmp_path / f"{item}.class", "02") for item in "abcd"}
    texts = {"a": "0 1", "b": "b 0 1", "c": "0 0 1"}
    outputs = {item: write(tmp_path / f"{item}.txt", text) for item, text in texts.items()}
    report = run_items(NAME, tmp_path, truth=truth, prediction=outputs, resamples=["0 0 1 1", "0 2 3 3"], classes=2)
    assert (report["metrics"]["error_rate"], report["resamples"]) == (0.5, [0, 0.75])
    checked = run_items(NAME, tmp_path, prediction=outputs, classes=2)
    [malformed] = [item for item in checked["items"] if item.get("error")]
    assert malformed["id"] == "c"
    assert "3 confidences instead of 2" in malformed["error"]
    with pytest.raises(EvaluationError, match="classes run from 1 to 1"):
        run_items(NAME, tmp_path, truth=truth, prediction=outputs, classes=1)


def test_the_example_loads_and_the_baseline_learns_from_it(tmp_path):
    splits = example(NAME, tmp_path)
    assert {name: len(items) for name, items in splits.items()} == {"training": 114, "practice": 12, "test": 12}
    truth = {item.name: item.files["class"] for item in splits["test"]}
    sample = tmp_path / "example/results/test.txt"
    outputs, problems = cut_results(NAME, {"test.txt": sample}, dict.fromkeys(truth), tmp_path)
    assert problems == []
    assert run_items(NAME, tmp_path, truth=truth, prediction=outputs)["metrics"]["error_rate"] == 0.25

    for item in splits[bundled("tasks", NAME).mounts["training"]]:
        for name, path in item.files.items():
            (tmp_path / "training" / name).mkdir(parents=True, exist_ok=True)
            (tmp_path / "training" / name / f"{item.name}{path.suffix}").symlink_to(path)
    nearest_neighbour.main([str(tmp_path / name) for name in ("example/test", "training", "out")])
    outputs = {path.stem: path for path in (tmp_path / "out").iterdir()}
    assert run_items(NAME, tmp_path, truth=truth, prediction=outputs)["metrics"]["error_rate"] <= 0.5


def test_a_folder_of_several_runs_is_refused(tmp_path):
    for name in ("first", "second"):
        write(tmp_path / "runs" / f"{name}.txt", "")
    with pytest.raises(BadFile, match="It holds 2 files"):
        run_whole(NAME, write(tmp_path / "truth.txt", "a 1\n"), tmp_path / "runs")
