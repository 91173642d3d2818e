"""The evaluator `image-annotation`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from diva_evaluators.errors import BadFile
from diva_evaluators.file_sets import FileSet
from diva_evaluators.image_annotation import scoring
from diva_evaluators.image_annotation.files import read_item_class, read_item_prediction, read_list, read_run
from diva_evaluators.image_annotation.scoring import Answer
from diva_evaluators.measure import PREDICTION, TRUTH, Files, Input, Measure, Resampler, mean_resampler
from diva_evaluators.options import Option
from diva_evaluators.report import Details, Metrics, Report
from diva_evaluators.scoring import Outcome, build_report


class ImageAnnotation(Measure[Answer]):
    inputs: ClassVar = {TRUTH: Input((".txt",)), PREDICTION: Input((".txt",))}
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
        return scoring.figures(scores)

    def item_metrics(self, score: Answer) -> Metrics:
        return {"error_rate": None if score.truth is None else float(score.truth != score.predicted)}

    def item_details(self, score: Answer) -> Details:
        return {"truth": score.truth, "prediction": score.predicted}

    def details(self, scores: Sequence[Answer]) -> Details:
        return {"classes": scoring.figures_by_class(scores), "most_confused": scoring.most_confused(scores)}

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
        answers = scoring.answers_of(listed, run)
        outcomes = [
            Outcome(image, answer, error=None if answer.predicted else "It has no usable line.")
            for image, answer in answers.items()
        ]
        report = build_report(self, outcomes)
        # Illegal and skipped lines belong to no item.
        report["metrics"] = scoring.figures(list(answers.values()), len(scoring.illegal_images(listed, run)))
        report["details"]["skipped_lines"] = list(run.skipped)
        report["warnings"] = scoring.complaints(listed, run)
        return report


MEASURE = ImageAnnotation
