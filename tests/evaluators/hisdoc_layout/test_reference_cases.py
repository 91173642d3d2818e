"""The official tool's figures, printed lines and pictures on the reference cases."""

import hashlib
import json

import pytest

from diva_evaluators import BadFile, cli, evaluate
from diva_evaluators.hisdoc_layout.labels import read_pair
from diva_evaluators.hisdoc_layout.pictures import error_picture
from tests.support import shared_cases, shared_data

pytestmark = pytest.mark.slow

NAMES = {
    "exactmatch": "exact_match",
    "meanjaccardindex": "mean_iu",
    "jaccardindex": "weighted_iu",
    "meanf1score": "mean_f1",
    "meanprecision": "mean_precision",
    "meanrecall": "mean_recall",
    "f1score": "weighted_f1",
    "precision": "weighted_precision",
    "recall": "weighted_recall",
}
CASES = shared_cases("hisdoc/layout")


def load(name, rules):
    folder = shared_data("hisdoc/layout") / name
    case = json.loads((folder / "expected.json").read_text())
    return folder / case["gt_image"], folder / case["prediction"], case[f"rules_{rules}"]


@pytest.mark.parametrize("rules", [2017, 2019])
@pytest.mark.parametrize("name", CASES)
def test_figures(name, rules):
    truth, prediction, expected = load(name, rules)
    if "error" in expected:
        with pytest.raises(BadFile, match="page's size"):
            evaluate("hisdoc-layout", truth=truth, prediction=prediction, rules=rules)
        return
    report = evaluate("hisdoc-layout", truth=truth, prediction=prediction, rules=rules)
    assert report["metrics"].pop("hamming_score") == pytest.approx(expected["scores"]["hammingscore"], abs=1e-12)
    assert report["metrics"] == {ours: expected["scores"][official] for official, ours in NAMES.items()}
    for figure, values in expected["per_class"].items():
        assert [metrics[figure] for metrics in report["details"]["classes"].values()] == values


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith(("t", "08", "10", "absent"))])
def test_printed_lines_and_picture(name, capsys):
    truth, prediction, expected = load(name, 2019)
    status = cli.main(["compat", "hisdoc-layout", "-gt", str(truth), "-p", str(prediction), "-dv"])
    assert status == ("error" in expected)
    assert capsys.readouterr().out.splitlines() == expected.get("stdout", [])
    if not status:
        picture = error_picture(*read_pair(truth, prediction), "2019")
        assert hashlib.sha256(picture).hexdigest() == expected["visualization"]["rgb_sha256"]
