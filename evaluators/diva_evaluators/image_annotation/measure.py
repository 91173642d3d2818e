"""The evaluator `image-annotation`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from diva_evaluators.errors import BadFile
from diva_evaluators.file_sets import FileSet
from diva_evaluators.image_annotation import scoring
from diva_evaluators.image_annotation.files import Run, read_item_class, read_item_prediction, read_list, read_run
from diva_evaluators.image_annotation.scoring import Answer
from diva_evaluators.items import nothing_fits
from diva_evaluators.measure import (
    PREDICTION,
    TRUTH,
    Files,
    Input,
    Measure,
    Resampler,
    mean_resampler,
)
from diva_evaluators.options import Option
from diva_evaluators.report import Details, Metrics, Report
from diva_evaluators.scoring import Outcome, build_report
from diva_evaluators.text_files import read_text


class ImageAnnotation(Measure[Answer]):
    description = (
        "Scores image classification by its error rate, from the confidence files of ImageCLEF 2005's automatic "
        "annotation task. It was checked only against the task's description."
    )
    cpus = 1
    inputs: ClassVar = {
        TRUTH: Input((".txt",), "A line for each image with its number and its class."),
        PREDICTION: Input((".txt",), "A line for each image with its number and confidences."),
    }
    ranking_metric = "error_rate"
    classes = Option("integer", scoring.DEFAULT_CLASSES, "The number of classes.", min=1)

    def score(self, files: Files) -> Answer:
        return Answer(
            read_item_class(files[TRUTH], self.classes), read_item_prediction(files[PREDICTION], self.classes)
        )

    def worst(self, files: Files) -> Answer:
        return Answer(read_item_class(files[TRUTH], self.classes), None)

    def check(self, prediction: Path) -> None:
        read_item_prediction(prediction, self.classes)

    def aggregate(self, scores: Sequence[Answer]) -> Metrics:
        return scoring.metrics(scores)

    def item_metrics(self, score: Answer) -> Metrics:
        return {"error_rate": None if score.truth is None else float(score.truth != score.predicted)}

    def item_details(self, score: Answer) -> Details:
        return {"truth": score.truth, "prediction": score.predicted}

    def details(self, scores: Sequence[Answer]) -> Details:
        return {"classes": scoring.metrics_by_class(scores), "most_confused": scoring.most_confused(scores)}

    def resampler(self, scores: Sequence[Answer], metric: str) -> Resampler:
        if metric != "error_rate":
            return super().resampler(scores, metric)
        return mean_resampler([self.item_metrics(score)[metric] for score in scores])

    def score_sets(self, sets: Mapping[str, FileSet]) -> Report | None:
        truth, runs = list(sets[TRUTH].files.values()), list(sets[PREDICTION].files.values())
        if len(truth) != 1:
            return None
        if len(runs) != 1:
            raise BadFile(
                sets[PREDICTION].origin, f"It holds {len(runs)} files. Give one confidence file for the list."
            )
        listed, run = read_list(truth[0], self.classes), read_run(runs[0], self.classes)
        # The task's rules score a run of comments alone, with every image missing.
        if listed.keys().isdisjoint(run.predictions) and (
            run.predictions or run.skipped or not read_text(runs[0]).strip()
        ):
            raise self._refusal(runs[0], listed, run)
        return self._score_run(listed, run)

    def _refusal(self, path: Path, listed: Mapping[str, int | None], run: Run) -> BadFile:
        if run.predictions or not run.skipped:
            cause = nothing_fits(path, [image[:80] for image in run.predictions], list(listed), "line").cause
            return BadFile(path, " ".join([cause, *scoring.spelling_advice(listed, run)]))
        # The first line may be a header, whose fault says little of the others.
        number, reason = list(run.skipped.items())[:2][-1]
        is_other_count = reason.endswith("or tabs") and not reason.startswith("it has 0 ")
        advice = " For another number of classes, set the option classes." if is_other_count else ""
        return BadFile(path, f"None of its lines can be used. In line {number}, {reason}.{advice}")

    def _score_run(self, listed: Mapping[str, int | None], run: Run) -> Report:
        answers = scoring.answers_of(listed, run)
        outcomes = [
            Outcome(image, answer, error=None if answer.predicted else "It has no usable line.")
            for image, answer in answers.items()
        ]
        report = build_report(self, outcomes)
        # Illegal and skipped lines belong to no item.
        report["metrics"] = scoring.metrics(list(answers.values()), len(scoring.illegal_images(listed, run)))
        report["details"]["skipped_lines"] = list(run.skipped)
        report["warnings"] = scoring.find_warnings(listed, run)
        return report

    @classmethod
    def add_file_arguments(cls, parser: ArgumentParser) -> None:
        parser.add_argument("-c", dest="list", type=Path, required=True, help="lines of IMAGENO, or of IMAGENO CLASS")
        parser.add_argument(
            "confidences", metavar="CONFIDENCES", type=Path, help="lines of IMAGENO and its confidences"
        )

    def run_command(self, arguments: Namespace) -> int:
        """Prints what the task's description shows of its checker. Returns 1 if there is any warning."""
        listed, run = read_list(arguments.list, self.classes), read_run(arguments.confidences, self.classes)
        for image, predicted in run.predictions.items():
            print(image, predicted)
        # Where both streams go to one file, the summary must still come last.
        sys.stdout.flush()
        report = self._score_run(listed, run)
        for warning in report["warnings"]:
            print(warning, file=sys.stderr)
        metrics = report["metrics"]
        counts = (f"{name}: {metrics[name]}" for name in ("classified", "wrong", "correct", "illegal", "missing"))
        print("ER:", metrics["error_rate"] or 0.0, *counts)
        return 1 if report["warnings"] else 0


MEASURE = ImageAnnotation
