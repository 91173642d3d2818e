"""The evaluator `herbarium-labels`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from diva_evaluators.errors import BadFile, BadUsage
from diva_evaluators.file_sets import FileSet
from diva_evaluators.herbarium_labels import scoring, warnings
from diva_evaluators.herbarium_labels.exports import save_pairs, save_plot
from diva_evaluators.herbarium_labels.files import OVERFLOW_WARNING, Label, read_label, read_table
from diva_evaluators.herbarium_labels.rows import pair_rows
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
        PREDICTION: Input((".csv",), "A header and a row for each sheet, by its name or in the same order."),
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

    def check(self, prediction: Path) -> Sequence[str]:
        label = read_label(prediction)
        return [*warnings.of_prediction(label), *[OVERFLOW_WARNING] * label.overflows]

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

    def warnings(self, scores: Sequence[Sheet]) -> Sequence[str]:
        return warnings.of_pairs([(sheet.truth, sheet.prediction) for sheet in scores if sheet.prediction])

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
            return build_report(self, *self._compare(truth, prediction))
        tables, unmatched = build_items(self.inputs, sets)
        outcomes = []
        for table in tables:
            own, notes = self._score_table(table)
            outcomes += own
            unmatched += [f"{table.id}: {note}" for note in notes]
        return build_report(self, outcomes, unmatched)

    @classmethod
    def add_file_arguments(cls, parser: ArgumentParser) -> None:
        parser.add_argument("truth", metavar="TRUTH.csv", type=Path)
        parser.add_argument("predictions", metavar="PREDICTIONS.csv", type=Path)
        parser.add_argument("--output", "--output-fig", metavar="FILE", type=Path, help="a plot: pdf, svg, png or jpg")
        parser.add_argument("--output-csv", metavar="FILE", type=Path, help="every compared pair, with its truth")

    def run_command(self, arguments: Namespace) -> int:
        outcomes, notes = self._compare(arguments.truth, arguments.predictions)
        sheets = [outcome.score for outcome in outcomes]
        for warning in (*notes, *self.warnings(sheets)):
            print(warning, file=sys.stderr)
        for outcome in outcomes:
            for warning in self.item_warnings(outcome.score):
                print(f"Row {outcome.id}: {warning}", file=sys.stderr)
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

    def _compare(self, truth: Path, prediction: Path) -> tuple[list[Outcome[Sheet]], list[str]]:
        """Returns each sheet's outcome, named by its row in the truth, and the warnings about their order."""
        rows = pair_rows(truth, prediction)
        outcomes = [
            Outcome(str(row), scoring.compare(true, predicted, case_sensitive=self.case_sensitive))
            for row, (true, predicted) in enumerate(rows.pairs, 1)
        ]
        return outcomes, rows.warnings

    def _failed(self, row: int, truth: Label, error: str) -> Outcome[Sheet]:
        return Outcome(str(row), scoring.worst(truth, case_sensitive=self.case_sensitive), error=error)

    def _score_table(self, table: Item) -> tuple[list[Outcome[Sheet]], list[str]]:
        truth, prediction = table.files[TRUTH], table.files.get(PREDICTION)
        labels, error = read_table(truth).labels, table.error or NO_PREDICTION
        outcomes: list[Outcome[Sheet]] = []
        notes: list[str] = []
        if prediction:
            try:
                outcomes, notes = self._compare(truth, prediction)
            except BadFile as refusal:
                error = f"{prediction.name}: {refusal.cause}"
        outcomes = outcomes or [self._failed(row, label, error) for row, label in enumerate(labels, 1)]
        if len(outcomes) == 1:
            return [replace(outcomes[0], id=table.id, group=table.group)], notes
        return [replace(one, id=f"{table.id}-{one.id}", group=table.id) for one in outcomes], notes


MEASURE = HerbariumLabels
