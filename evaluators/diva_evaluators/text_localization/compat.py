"""The command line of the Robust Reading localization script."""

import json
import sys
import zipfile
from pathlib import Path
from typing import Any

from diva_evaluators.errors import BadUsage, EvaluationError
from diva_evaluators.evaluation import evaluate_paths
from diva_evaluators.measure import PREDICTION, TRUTH
from diva_evaluators.official_flags import FlagParser
from diva_evaluators.options import Option
from diva_evaluators.report import Metrics
from diva_evaluators.text_localization.measure import TextLocalization

_PARAMETERS = {"IOU_CONSTRAINT": "iou_threshold", "AREA_PRECISION_CONSTRAINT": "area_precision"}
_FIGURES = {"precision": "precision", "recall": "recall", "hmean": "hmean", "AP": "ap"}


class _Script(TextLocalization):
    area_precision = Option("number", 0.5, "The share of a detection that a don't-care box may cover.", min=0, max=1)

    def dont_care_share(self) -> float:
        return self.area_precision


def main(argv: list[str]) -> int:
    parser = FlagParser(prog="diva compat text-localization", description=__doc__)
    parser.add_argument("-g", type=Path, required=True, metavar="GT.zip", help="the truth")
    parser.add_argument("-s", type=Path, required=True, metavar="SUBMISSION.zip", help="the detections")
    parser.add_argument("-o", type=Path, metavar="DIR", help="where to write results.zip")
    parser.add_argument("-p", default="{}", metavar="JSON", help=f"an object with {' or '.join(_PARAMETERS)}")
    flags = parser.parse_args(argv)
    try:
        report = evaluate_paths(_Script(**_options(flags.p)), {TRUTH: flags.g, PREDICTION: flags.s}, may_be_empty=True)
        if refused := [item["error"] for item in report["items"] if "error" in item]:
            raise EvaluationError(refused[0])
    except EvaluationError as error:
        _write(flags.o, {"calculated": False, "Message": str(error), "method": {}}, {})
        raise
    for warning in report["warnings"]:
        print(f"Warning: {warning}", file=sys.stderr)
    method = _official_metrics(report["metrics"])
    images = {item["id"]: item["metrics"] | _official_metrics(item["metrics"]) for item in report["items"]}
    _write(flags.o, {"calculated": True, "Message": "", "method": method}, images)
    print(f"Calculated!{json.dumps(method)}")
    return 0


def _options(text: str) -> dict[str, object]:
    try:
        # On Windows the single quotes around the object reach the program.
        return {_PARAMETERS[key]: value for key, value in json.loads(text.strip("'")).items()}
    except (ValueError, AttributeError, KeyError, RecursionError):
        raise BadUsage(f"-p takes a JSON object with {' or '.join(_PARAMETERS)}, not {text[:100]!r}.") from None


def _official_metrics(metrics: Metrics) -> Metrics:
    return {theirs: metrics[ours] for theirs, ours in _FIGURES.items()}


def _write(folder: Path | None, method: dict[str, Any], images: dict[str, Metrics]) -> None:
    if folder is None:
        return
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / "results.zip", "w") as archive:
        for name, content in {**images, "method": method}.items():
            archive.writestr(f"{name}.json", json.dumps(content))
