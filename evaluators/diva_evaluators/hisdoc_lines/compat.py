"""The DIVA Line Segmentation Evaluator's flags, printed lines and files."""

import csv
import sys
import time
from pathlib import Path

from diva_evaluators import pictures
from diva_evaluators.hisdoc_lines.comparison import compare, metrics_of
from diva_evaluators.hisdoc_lines.measure import Lines
from diva_evaluators.hisdoc_lines.pictures import error_picture
from diva_evaluators.official_flags import FlagParser, output_folder
from diva_evaluators.report import Metrics
from diva_evaluators.rounding import half_up, in_full
from diva_evaluators.text_files import as_text

# Each metric's CSV column and label in the log, in the columns' order.
_NAMES = {
    "lines_truth": ("NbLinesTruth", None),
    "lines_proposed": ("NbLinesProposed", None),
    "lines_correct": ("NbLinesCorrect", None),
    "line_iu": ("LinesIU", "line IU"),
    "line_f_measure": ("LinesFMeasure", "line F1"),
    "line_recall": ("LinesRecall", "lineRecall"),
    "line_precision": ("LinesPrecision", "linePrecision"),
    "matched_pixel_iu": ("MatchedPixelIU", "matchedPixel IU"),
    "matched_pixel_f_measure": ("MatchedPixelFMeasure", "matchedPixel F1"),
    "matched_pixel_precision": ("MatchedPixelPrecision", "matchedPixelPrecision"),
    "matched_pixel_recall": ("MatchedPixelRecall", "matchedPixelRecall"),
    "pixel_iu": ("PixelIU", "pixel IU"),
    "pixel_f_measure": ("PixelFMeasure", "pixel F1"),
    "pixel_precision": ("PixelPrecision", "pixelPrecision"),
    "pixel_recall": ("PixelRecall", "pixelRecall"),
}


def main(argv: list[str]) -> int:
    flags = _flags().parse_args(argv)
    measure = Lines(threshold=flags.matchingThreshold, rules=flags.rules)
    prediction = flags.xmlPrediction
    prefix = f"{output_folder(prediction, flags.outputPath) / prediction.stem}-"
    files = {"pixel_truth": flags.imageGroundTruth, "truth": flags.xmlGroundTruth, "prediction": prediction}
    comparison = compare(files, measure.rules, any_size=True)
    metrics = metrics_of(comparison, measure.threshold)
    for name, (_, label) in _NAMES.items():
        if label:
            print(f"{time.strftime('%H:%M:%S')} INFO {label} = {in_full(metrics[name])}")
    for warning in comparison.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    if flags.csv:
        table = prediction.with_name("results.csv") if measure.rules == "2017" else Path(f"{prefix}results.csv")
        _append_row(table, prediction.stem, metrics)
    pictures.save(error_picture(comparison, measure.threshold), flags.overlap, prefix)
    return 0


def _flags() -> FlagParser:
    flags = FlagParser("diva compat hisdoc-lines")
    flags.add_argument("-igt", "--imageGroundTruth", type=Path, required=True, metavar="FILE", help="the pixel truth")
    flags.add_argument("-xgt", "--xmlGroundTruth", type=Path, required=True, metavar="FILE", help="the true lines")
    flags.add_argument("-xp", "--xmlPrediction", type=Path, required=True, metavar="FILE", help="the predicted lines")
    flags.add_argument("-mt", "--matchingThreshold", metavar="X", help="a fraction (default: 0.75)")
    flags.add_argument("-out", "--outputPath", type=Path, metavar="DIR", help="relative to the prediction's folder")
    flags.add_argument("-csv", action="store_true", help="append a row to a CSV file")
    flags.add_argument("-overlap", type=Path, metavar="FILE", help="the page, to draw the picture on")
    flags.add_argument("-c", "--comments", action="store_true", help="has no effect")
    flags.add_argument("--rules", choices=("2017", "2019"), help="the tool's version (default: 2017)")
    return flags


def _append_row(table: Path, stem: str, metrics: Metrics) -> None:
    with table.open("a", encoding="utf-8", newline="") as file:
        rows = csv.writer(file, lineterminator="\n")
        if not file.tell():
            rows.writerow(["filename", *(column for column, _ in _NAMES.values())])
        rows.writerow([as_text(stem), *(half_up(metrics[metric], 4) for metric in _NAMES)])
