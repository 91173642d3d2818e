"""An evaluator as the platform runs it in a container. See docs/evaluator-protocol.md."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from diva_evaluators import orientation
from diva_evaluators.checking import check_prediction
from diva_evaluators.errors import BadFile, BadUsage
from diva_evaluators.evaluation import configure_measure, evaluate_paths
from diva_evaluators.measure import PREDICTION, Measure
from diva_evaluators.options import Option
from diva_evaluators.pairing import first_few
from diva_evaluators.parallel import parallel_map
from diva_evaluators.report import ItemReport, Report
from diva_evaluators.scoring import Item, build_report, score_items
from diva_evaluators.shape_reports import add_shapes

DRAW = Option("boolean", False, "Whether to draw the errors.")


def run(name: str, values: Mapping[str, str]) -> None:
    """`values` holds the measure's inputs and options, and `report`, `draw` and `pictures`."""
    values = dict(values)
    report_path, pictures_path = values.pop("report", ""), values.pop("pictures", "")
    draw = DRAW.parse("draw", values.pop("draw", None))
    pictures = Path(pictures_path) if draw and pictures_path else None
    if not report_path or "DIVA_ITEMS" not in os.environ:
        raise BadUsage("`run` is for the platform, which gives report=PATH and DIVA_ITEMS. Use `evaluate`.")
    measure, folders = configure_measure(name, values)
    listing = json.loads(Path(os.environ["DIVA_ITEMS"]).read_bytes())
    items = [_item(listed, folders) for listed in listing["items"]]
    try:
        with orientation.as_stored(bool(listing.get("as_stored"))):
            match listing["purpose"]:
                case "call":
                    report = evaluate_paths(measure, items[0].files, pictures, shapes=draw)
                case "check":
                    report = _check(measure, items)
                case _:
                    report = _score(measure, items, listing.get("metric") or measure.ranking_metric, pictures)
                    if draw:
                        add_shapes(measure, items, report)
    except BadFile as error:
        raise BadFile(_without_folder(Path(error.path), folders), error.cause) from None
    Path(report_path).write_text(json.dumps(report, allow_nan=False), encoding="utf-8")


def _item(listed: Mapping[str, Any], folders: Mapping[str, Path]) -> Item:
    files = {port: folders[port] / name for port, name in listed["files"].items()}
    return Item(listed["id"], files, listed.get("group"), listed.get("error"))


def _check(measure: Measure[Any], items: Sequence[Item]) -> Report:
    checked = parallel_map(partial(_check_item, measure), items)
    # A fault that every item has is said once, so that it hides no other.
    warned = defaultdict(list)
    for item, own in checked:
        for warning in own:
            warned[warning].append(item["id"])
    warnings = [f"{first_few(names)}: {warning}" for warning, names in warned.items()]
    return {"metrics": {}, "items": [item for item, _ in checked], "groups": {}, "details": {}, "warnings": warnings}


def _check_item(measure: Measure[Any], item: Item) -> tuple[ItemReport, list[str]]:
    try:
        warnings = check_prediction(measure, item.files) if PREDICTION in item.files else []
    except BadFile as error:
        return {"id": item.id, "metrics": {}, "error": error.cause}, []
    return {"id": item.id, "metrics": {}}, warnings


def _score(measure: Measure[Any], items: Sequence[Item], metric: str, pictures: Path | None) -> Report:
    import numpy as np

    required = [name for name, port in measure.inputs.items() if name != PREDICTION and not port.optional]
    for item in items:
        if lacking := [name for name in required if name not in item.files]:
            raise BadUsage(f"The item {item.id} has no {lacking[0]}. Check the dataset and the task's wiring.")
    outcomes = score_items(measure, items, pictures)
    report = build_report(measure, outcomes)
    if metric not in report["metrics"]:
        raise BadUsage(f"The task ranks by {metric!r}, but the metrics are: {', '.join(report['metrics'])}.")
    if path := os.environ.get("DIVA_RESAMPLES"):
        resample = measure.resampler([outcome.score for outcome in outcomes], metric)
        with Path(path).open(encoding="utf-8") as lines:
            report["resamples"] = [resample(np.fromstring(line, dtype=np.int64, sep=" ")) for line in lines]
    return report


def _without_folder(path: Path, folders: Mapping[str, Path]) -> Path:
    """Returns the path as input/name, since the caller does not know the container's folders."""
    for port, folder in folders.items():
        if path.is_relative_to(folder):
            return port / path.relative_to(folder)
    return path
