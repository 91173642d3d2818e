"""The evaluator `herbarium-labels`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from diva_evaluators.errors import BadFile, BadUsage
from diva_evaluators.file_sets import FileSet
from diva_evaluators.herbarium_labels import scoring
from diva_evaluators.herbarium_labels.exports import save_pairs, save_plot
from diva_evaluators.herbarium_labels.files import OVERFLOW_WARNING, read_label, read_labels, read_pairs
from diva_evaluators.herbarium_labels.scoring import Sheet
from diva_evaluators.items import build_items
from diva_evaluators.measure import PREDICTION, TRUTH, Files, Input, Measure, Resampler
from diva_evaluators.options import Option
from diva_evaluators.report import Details, Metrics, Report, ratio
from diva_evaluators.scoring import NO_PREDICTION, Item, Outcome, build_report

_PRINTED = ("mean_similarity", "median_similarity", "label_classification_accuracy", "field_presence_accuracy")


class HerbariumLabels(Measure[Sheet]):
    description = (
        "Scores transcribed herbarium labels by the Gestalt similarity of twelve fields, as for the Hespi test "
        "datasets. It was checked only against the task's description."
    )
    cpus = 1
    inputs: ClassVar = {
        TRUTH: Input((".csv",), "A header and a row for each sheet."),
        PREDICTION: Input((".csv",), "A header and a row for each sheet in the same order."),
    }
    ranking_metric = "mean_similarity"
    headings: ClassVar = {
        "as_written": "Fields that differ, as they were written",
        "differences": "Normalised text that was compared",
    }
    case_sensitive = Option("boolean", False, "Whether upper and lower case differ.")

    def score(self, files: Files) -> Sheet:
        truth, prediction = read_label(files[TRUTH]), read_label(files[PREDICTION])
        return scoring.compare(truth, prediction, case_sensitive=self.case_sensitive)

    def worst(self, files: Files) -> Sheet:
        return scoring.worst(read_label(files[TRUTH]), case_sensitive=self.case_sensitive)

    def check(self, prediction: Path) -> None:
        read_label(prediction)

    def aggregate(self, scores: Sequence[Sheet]) -> Metrics:
        return scoring.metrics(scores)

    def item_details(self, score: Sheet) -> Details:
        return {
            "as_written": scoring.as_written(score),
            "similarities": {name: one.similarity for name, one in score.compared.items()},
            "differences": {
                name: {"truth": one.truth, "prediction": one.prediction}
                for name, one in score.compared.items()
                if one.truth != one.prediction
            },
        }

    def item_warnings(self, score: Sheet) -> Sequence[str]:
        return [OVERFLOW_WARNING] if score.overflows else []

    def details(self, scores: Sequence[Sheet]) -> Details:
        fields = scoring.metrics_by_field(scores)
        # A leaderboard shows only the details under the key `classes`.
        return {"fields": fields, "classes": fields}

    def resampler(self, scores: Sequence[Sheet], metric: str) -> Resampler:
        import numpy as np

        if metric != "mean_similarity":
            return super().resampler(scores, metric)
        sums = np.array([sum(one.similarity for one in sheet.compared.values()) for sheet in scores])
        counts = np.array([len(sheet.compared) for sheet in scores])
        return lambda positions: ratio(float(sums[positions].sum()), int(counts[positions].sum()))

    def score_sets(self, sets: Mapping[str, FileSet]) -> Report:
        """Several tables pair up by name, and each is a group."""
        if all(len(one.files) == 1 for one in sets.values()):
            [truth], [prediction] = sets[TRUTH].files.values(), sets[PREDICTION].files.values()
            sheets = self._compare(truth, prediction)
            return build_report(self, [Outcome(str(row), sheet) for row, sheet in enumerate(sheets, 1)])
        tables, unmatched = build_items(self.inputs, sets)
        return build_report(self, [outcome for table in tables for outcome in self._score_table(table)], unmatched)

    @classmethod
    def add_file_arguments(cls, parser: ArgumentParser) -> None:
        parser.add_argument("truth", metavar="TRUTH.csv", type=Path)
        parser.add_argument("predictions", metavar="PREDICTIONS.csv", type=Path)
        parser.add_argument("--output", "--output-fig", metavar="FILE", type=Path, help="a plot: pdf, svg, png or jpg")
        parser.add_argument("--output-csv", metavar="FILE", type=Path, help="every compared pair, with its truth")

    def run_command(self, arguments: Namespace) -> int:
        sheets = self._compare(arguments.truth, arguments.predictions)
        for number, sheet in enumerate(sheets, 1):
            for warning in self.item_warnings(sheet):
                print(f"Row {number}: {warning}", file=sys.stderr)
        metrics = self.aggregate(sheets)
        for name in _PRINTED:
            value = metrics[name]
            print(f"{name.replace('_', ' ').capitalize()}:", "n/a" if value is None else f"{value:.1%}")
        try:
            if arguments.output_csv:
                save_pairs(arguments.output_csv, sheets)
            if arguments.output:
                save_plot(arguments.output, sheets)
        except OSError as error:
            raise BadUsage(f"{error.filename} cannot be written: {error.strerror}.") from None
        return 0

    def _compare(self, truth: Path, prediction: Path) -> list[Sheet]:
        return [scoring.compare(*pair, case_sensitive=self.case_sensitive) for pair in read_pairs(truth, prediction)]

    def _score_table(self, table: Item) -> list[Outcome[Sheet]]:
        truth, prediction = table.files[TRUTH], table.files.get(PREDICTION)
        sheets = [scoring.worst(label, case_sensitive=self.case_sensitive) for label in read_labels(truth)]
        error: str | None = table.error or NO_PREDICTION
        if prediction:
            try:
                sheets, error = self._compare(truth, prediction), None
            except BadFile as refusal:
                error = f"{prediction.name}: {refusal.cause}"
        if len(sheets) == 1:
            return [Outcome(table.id, sheets[0], table.group, error)]
        return [Outcome(f"{table.id}-{row}", sheet, table.id, error) for row, sheet in enumerate(sheets, 1)]


MEASURE = HerbariumLabels
