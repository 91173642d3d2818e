"""The evaluation script of the Hespi test datasets."""

import csv
import sys
from collections.abc import Sequence
from pathlib import Path

from diva_evaluators.errors import BadUsage
from diva_evaluators.herbarium_labels import files, scoring
from diva_evaluators.herbarium_labels.plot import save_plot
from diva_evaluators.official_flags import Flags
from diva_evaluators.text_files import as_text

_PRINTED = ("mean_similarity", "median_similarity", "label_classification_accuracy", "field_presence_accuracy")


def main(argv: Sequence[str]) -> int:
    parser = Flags("diva compat herbarium-labels", description=__doc__)
    parser.add_argument("truth", metavar="TRUTH.csv", type=Path)
    parser.add_argument("predictions", metavar="PREDICTIONS.csv", type=Path)
    parser.add_argument("--case-sensitive", action="store_true", help="tell upper from lower case")
    parser.add_argument("--output", "--output-fig", metavar="FILE", type=Path, help="a plot: pdf, svg, png or jpg")
    parser.add_argument("--output-csv", metavar="FILE", type=Path, help="every compared pair, with its truth")
    arguments = parser.parse_args(argv)
    pairs = files.read_pairs(arguments.truth, arguments.predictions)
    sheets = [scoring.compare(*pair, case_sensitive=arguments.case_sensitive) for pair in pairs]
    for number, sheet in enumerate(sheets, 1):
        if sheet.overflows:
            print(f"Row {number}: {files.OVERFLOW_WARNING}", file=sys.stderr)
    figures = scoring.figures(sheets)
    for name in _PRINTED:
        print(f"{name.replace('_', ' ').capitalize()}:", "n/a" if figures[name] is None else f"{figures[name]:.1%}")
    try:
        if arguments.output_csv:
            _save_pairs(arguments.output_csv, sheets)
        if arguments.output:
            fields = scoring.by_field(sheets)
            save_plot(arguments.output, {name: [one.similarity for one in fields[name]] for name in fields})
    except OSError as error:
        raise BadUsage(f"{error.filename} cannot be written: {error.strerror}.") from None
    return 0


def _save_pairs(path: Path, sheets: Sequence[scoring.Sheet]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["row", "field", "truth", "prediction", "similarity"])
        for number, sheet in enumerate(sheets, 1):
            for name, one in sheet.compared.items():
                writer.writerow([number, name, as_text(one.truth), as_text(one.prediction), one.similarity])
