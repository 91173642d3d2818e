"""What all evaluators share, shown on hisdoc-layout: folders, ZIPs, failures, the command and the protocol."""

import json
import subprocess
import sys

import pytest

from diva_evaluators import EVALUATORS, BadFile, cli, evaluate
from tests.evaluators.label_pages import write_labels, write_zip

TRUTH = [[1, 1, 8, 8]]
# Background has an IU of 1/2, and main text one of 2/3.
GUESS = [[1, 8, 8, 8]]
GUESS_IU = (1 / 2 + 2 / 3) / 2


@pytest.fixture(autouse=True)
def pages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a/p1", "a/p2", "b/p10"):
        write_labels(tmp_path / f"truth/{name}_gt.png", TRUTH)
    write_labels(tmp_path / "out/p1_output.png", TRUTH)
    write_labels(tmp_path / "out/P2.png", GUESS)
    (tmp_path / "out/p10.png").write_text("broken")
    (tmp_path / "pages.lst").write_text("p1.xml")


def scores(report):
    return {item["id"]: item["metrics"]["mean_iu"] for item in report["items"]}


def test_a_bad_prediction_fails_its_item_alone(tmp_path):
    write_labels(tmp_path / "out/p3.png", TRUTH)
    report = evaluate("hisdoc-layout", truth="truth", prediction="out")
    assert scores(report) == {"p1": 1, "p2": GUESS_IU, "p10": 0}
    assert report["metrics"]["mean_iu"] == (1 + GUESS_IU) / 3
    assert {name: group["mean_iu"] for name, group in report["groups"].items()} == {"a": (1 + GUESS_IU) / 2, "b": 0}
    assert report["items"][2]["error"].startswith("p10.png: It is not a PNG")
    assert "p3.png belongs to no item of the truth." in report["warnings"]


def test_missing_and_contested_predictions_score_the_worst(tmp_path):
    (tmp_path / "out/P2.png").unlink()
    write_labels(tmp_path / "out/p1_second.png", TRUTH)
    report = evaluate("hisdoc-layout", truth="truth", prediction="out")
    assert report["metrics"]["mean_iu"] == 0
    assert [item["error"] for item in report["items"][:2]] == ["Several predictions fit it.", "There is no prediction."]


def test_a_zip_scores_as_its_folder(tmp_path):
    members = {f"My Run/{path.name}": path.read_bytes() for path in (tmp_path / "out").iterdir()}
    archive = write_zip(tmp_path / "out.zip", members | {"__MACOSX/._P2.png": ""})
    from_folder = evaluate("hisdoc-layout", truth="truth", prediction="out")
    assert evaluate("hisdoc-layout", truth="truth", prediction=archive) == from_folder


@pytest.mark.parametrize(
    ("truth", "predictions", "items"),
    [
        (["p1_labels", "p2_labels"], ["p1_out", "p2_out"], ["p1", "p2"]),
        (["a/p", "b/p"], ["run/a/p", "run/b/p"], ["a/p", "b/p"]),
        (["gt_only", "other"], ["gt_only", "other"], ["gt_only", "other"]),
    ],
)
def test_items_are_named_after_the_truth(tmp_path, truth, predictions, items):
    for folder, names in (("t", truth), ("p", predictions)):
        for name in names:
            write_labels(tmp_path / folder / f"{name}.png", TRUTH)
    assert scores(evaluate("hisdoc-layout", truth="t", prediction="p")) == dict.fromkeys(items, 1)


@pytest.mark.parametrize("item", ["p2", "p10", "absent"])
def test_broken_truth_gives_no_score_whatever_the_prediction(tmp_path, item):
    sound = (tmp_path / "truth/a/p1_gt.png").read_bytes()
    archive = write_zip(tmp_path / "truth.zip", {f"{item}.png": "broken", "p1.png": sound})
    with pytest.raises(BadFile, match=f"truth.zip/{item}.png: It is not a PNG"):
        evaluate("hisdoc-layout", truth=archive, prediction="out")


def test_the_command_scores_a_folder_in_a_process_of_its_own():
    command = [sys.executable, "-m", "diva_evaluators", "evaluate", "hisdoc-layout", "truth=truth", "prediction=out"]
    done = subprocess.run([*command, "--json"], capture_output=True, check=True)
    assert json.loads(done.stdout) == evaluate("hisdoc-layout", truth="truth", prediction="out")


def test_the_command_prints_figures_and_draws(tmp_path, capsys):
    assert cli.main(["evaluate", "hisdoc-layout", "truth=truth", "prediction=out", "--pictures", "drawn"]) == 0
    printed = capsys.readouterr()
    assert printed.out.split()[:2] == ["mean_iu", "0.527778"]
    assert "Warning: p10 scores the worst" in printed.err
    assert {path.name for path in (tmp_path / "drawn").iterdir()} == {"p1.visualization.png", "p2.visualization.png"}


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("evaluate hisdoc", 2, "The evaluators are: hisdoc-layout"),
        ("evaluate hisdoc-layout truth=truth", 2, "Add prediction=PATH"),
        ("evaluate hisdoc-layout truth out", 2, "not of the form PORT=VALUE"),
        ("evaluate hisdoc-layout truth=truth prediction=out rule=1", 2, "takes: truth, prediction, image, rules"),
        ("evaluate hisdoc-layout truth=truth prediction=out rules=2018", 2, "one of 2017, 2019"),
        ("evaluate hisdoc-lines threshold=75", 2, "above the maximum, 1"),
        ("evaluate hisdoc-layout truth=nowhere prediction=out", 1, "nowhere: It cannot be read"),
        ("evaluate hisdoc-layout truth=truth/b/p10_gt.png prediction=out/p10.png", 1, "out/p10.png: It is not a PNG"),
        ("compat hisdoc-layout -gt truth", 1, "required: -p"),
        *((f"compat {name} --unknown", 1, f"usage: diva compat {name}") for name in EVALUATORS),
        ("evaluate hisdoc-baselines truth=pages.lst prediction=pages.lst", 1, "pages.lst: It is a list of files"),
        ("run hisdoc-layout", 2, "Use `evaluate`"),
    ],
)
def test_a_refusal_is_one_message(capsys, words, status, message):
    assert cli.main(words.split()) == status
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(purpose, items, *words):
        listed = [{"id": name, "group": None, "files": files, "error": error} for name, files, error in items]
        (tmp_path / "items.json").write_text(json.dumps({"purpose": purpose, "metric": "mean_iu", "items": listed}))
        (tmp_path / "resamples.txt").write_text("0 0 0\n1 2 1\n")
        monkeypatch.setenv("DIVA_ITEMS", "items.json")
        monkeypatch.setenv("DIVA_RESAMPLES", "resamples.txt")
        ports = ["truth=truth/a", "prediction=out", "image=", "report=report.json", "pictures=drawn"]
        status = cli.main(["run", "hisdoc-layout", *ports, *words])
        return None if status else json.loads((tmp_path / "report.json").read_text())

    return run


def test_the_platform_gets_failures_resamples_and_pictures(run):
    items = [
        ("late", {"truth": "p1_gt.png"}, "timeout"),
        ("p1", {"truth": "p1_gt.png", "prediction": "p1_output.png"}, None),
        ("broken", {"truth": "p2_gt.png", "prediction": "p10.png"}, None),
    ]
    report = run("score", items, "draw=true")
    assert scores(report) == {"late": 0, "p1": 1, "broken": 0}
    assert report["items"][0]["error"] == "timeout"
    assert report["resamples"] == [0, 2 / 3]
    assert report["items"][1]["pictures"] == ["p1.visualization.png"]
    assert {"colour": "#007f00", "meaning": "Foreground, predicted rightly"} in report["details"]["legend"]


def test_a_check_needs_no_truth(run):
    report = run("check", [("p2", {"prediction": "P2.png"}, None), ("p10", {"prediction": "p10.png"}, None)])
    assert ["error" in item for item in report["items"]] == [False, True]


def test_a_call_is_scored_or_refused_by_the_file_s_own_name(run, capsys):
    assert scores(run("call", [("x", {"truth": "p2_gt.png", "prediction": "P2.png"}, None)])) == {"p2": GUESS_IU}
    assert run("call", [("x", {"truth": "p2_gt.png", "prediction": "p10.png"}, None)]) is None
    assert capsys.readouterr().err.startswith("Error: prediction/p10.png: It is not a PNG")
