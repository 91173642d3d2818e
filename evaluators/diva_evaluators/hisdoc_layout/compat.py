"""The DIVA Layout Analysis Evaluator's flags, printed lines and files."""

import base64
import json
import math
import sys
from pathlib import Path

from diva_evaluators.hisdoc_layout.measure import Layout
from diva_evaluators.hisdoc_layout.metrics import PageMetrics
from diva_evaluators.official_flags import FlagParser, output_folder
from diva_evaluators.rounding import half_up

_JSON_NAMES = {
    "exactmatch": "exact_match",
    "hammingscore": "hamming_score",
    "meanjaccardindex": "mean_iu",
    "jaccardindex": "weighted_iu",
    "meanf1score": "mean_f1",
    "meanprecision": "mean_precision",
    "meanrecall": "mean_recall",
    "f1score": "weighted_f1",
    "precision": "weighted_precision",
    "recall": "weighted_recall",
}
_PRINTED_NAMES = {"IU": "iu", "F1": "f1", "P": "precision", "R": "recall"}


def main(argv: list[str]) -> int:
    flags = _flags().parse_args(argv)
    measure = Layout(rules=flags.rules)
    files = {"truth": flags.groundTruth, "prediction": flags.prediction}
    stem = output_folder(flags.prediction, flags.outputPath) / flags.prediction.stem
    score = measure.score(files)
    print(_printed(score.page))
    for warning in score.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    page = {"image": flags.overlap} if flags.overlap else {}
    drawn = [] if flags.disableVisualization else measure.draw(files | page, stem)
    if flags.json:
        flags.json.write_text(
            json.dumps(_json(score.page, flags.rules, drawn), separators=(",", ":")), encoding="utf-8"
        )
    return 0


def _flags() -> FlagParser:
    flags = FlagParser("diva compat hisdoc-layout")
    flags.add_argument("-gt", "--groundTruth", type=Path, required=True, metavar="FILE", help="the true labels")
    flags.add_argument("-p", "--prediction", type=Path, required=True, metavar="FILE", help="the predicted labels")
    flags.add_argument("-out", "--outputPath", type=Path, metavar="DIR", help="relative to the prediction's folder")
    flags.add_argument("-o", "--overlap", type=Path, metavar="FILE", help="the page, to draw the picture on")
    flags.add_argument("-dv", "--disableVisualization", action="store_true", help="write no pictures")
    flags.add_argument("-j", "--json", type=Path, metavar="FILE", help="write the ten figures as JSON")
    flags.add_argument("--rules", choices=("2017", "2019"), default="2019", help="the tool's version (default: 2019)")
    return flags


def _printed(page: PageMetrics) -> str:
    def overall(name: str) -> str:
        return half_up(page.overall[name], 2)

    def by_class(name: str) -> str:
        return f"[{'|'.join(half_up(metrics[name], 2) for metrics in page.classes.values())}]"

    groups = " ".join(
        f"{label}={overall(f'mean_{name}')},{overall(f'weighted_{name}')}{by_class(name)}"
        for label, name in _PRINTED_NAMES.items()
    )
    return (
        f"Mean IU (Jaccard index) = {half_up(page.overall['mean_iu'], 5)}\n"
        f"EM={overall('exact_match')} HS={overall('hamming_score')} {groups}Freq:{by_class('frequency')}"
    )


def _json(page: PageMetrics, rules: str, drawn: list[Path]) -> object:
    values = {official: page.overall[name] for official, name in _JSON_NAMES.items()}
    entries = [
        {"number": {"name": name, "value": math.nan if value is None else value, "mime-type": "text/plain"}}
        for name, value in values.items()
    ]
    if rules == "2019":
        return entries
    for path in drawn[:1]:
        content = base64.b64encode(path.read_bytes()).decode()
        entries.append({"file": {"name": path.name, "mime-type": "image/png", "content": content}})
    return {"output": entries}
