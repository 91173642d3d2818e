"""The official tool's figures and CSV rows on the reference cases."""

import json
import shutil

import pytest

from diva_evaluators import cli, evaluate
from tests.support import shared_cases, shared_data

pytestmark = pytest.mark.slow

NAMES = {
    "NbLinesTruth": "lines_truth",
    "NbLinesProposed": "lines_proposed",
    "NbLinesCorrect": "lines_correct",
    **{
        f"{official}{figure}": f"{ours}_{name}"
        for official, ours in {"Lines": "line", "MatchedPixel": "matched_pixel", "Pixel": "pixel"}.items()
        for figure, name in {"IU": "iu", "FMeasure": "f_measure", "Precision": "precision", "Recall": "recall"}.items()
    },
}
# The official tool gives t7 no score, so it is among the project's own cases.
CASES = [name for name in shared_cases("hisdoc/lines") if not name.startswith("t7")]


def load(name, rules):
    folder = shared_data("hisdoc/lines") / name
    case = json.loads((folder / "expected.json").read_text())
    keys = {"pixel_truth": "gt_image", "truth": "gt_xml", "prediction": "prediction"}
    files = {port: folder / case[key] for port, key in keys.items()}
    return files, case["threshold"], case.get("outside_is_background") or case[f"rules_{rules}"]


@pytest.mark.parametrize("rules", [2017, 2019])
@pytest.mark.parametrize("name", CASES)
def test_figures(name, rules):
    files, threshold, expected = load(name, rules)
    report = evaluate("hisdoc-lines", **files, threshold=threshold, rules=rules)
    metrics, details = report["metrics"], report["items"][0]["details"]
    assert {official: metrics[ours] for official, ours in NAMES.items()} == expected["scores"]
    assert details["match_scores"] == expected["match_scores"]
    assert expected["counts"] == {
        "matches": len(details["match_scores"]),
        "extra": metrics["lines_extra"],
        "missed": metrics["lines_missed"],
        **{key.upper(): details[key] for key in ("tp", "fp", "fn")},
    }


@pytest.mark.parametrize("name", [name for name in CASES if not name[0].isdigit()])
def test_csv_row(name, tmp_path):
    files, threshold, expected = load(name, 2017)
    prediction = shutil.copy(files["prediction"], tmp_path)
    flags = ["-igt", files["pixel_truth"], "-xgt", files["truth"], "-xp", prediction, "-mt", threshold, "-csv"]
    assert cli.main(["compat", "hisdoc-lines", *map(str, flags)]) == 0
    assert (tmp_path / "results.csv").read_text().splitlines()[1:] == [expected["csv_row"]]
