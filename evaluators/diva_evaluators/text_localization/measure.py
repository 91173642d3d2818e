"""The evaluator `text-localization`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import ClassVar

from diva_evaluators import coordinates
from diva_evaluators.errors import BadFile
from diva_evaluators.file_sets import FileSet
from diva_evaluators.measure import PAGE, PAGE_INPUT, PREDICTION, TRUTH, Files, Input, Measure, Resampler
from diva_evaluators.options import Option
from diva_evaluators.pairing import item_name
from diva_evaluators.report import Details, Metrics
from diva_evaluators.shapes import PageShapes
from diva_evaluators.text_localization import metrics
from diva_evaluators.text_localization.box_files import read_detections, read_truth
from diva_evaluators.text_localization.matching import (
    NO_DETECTIONS,
    Detections,
    Matching,
    TooCrowded,
    Truth,
    assign,
    match,
)
from diva_evaluators.text_localization.verdicts import VERDICTS, shapes_of

_FOLDER = "detections"
_NO_SCORES = "Detections without a score all count as 1, so ap depends on their order. Add a score to each line."


@dataclass(frozen=True)
class ImageScore:
    # The name decides the order of equal scores in different images.
    name: str
    matching: Matching
    failed: bool = False
    has_scores: bool = True
    warnings: Sequence[str] = ()


class TextLocalization(Measure[ImageScore]):
    description = (
        "Scores word boxes by average precision, with don't-care boxes, by the rules of the ICDAR 2017 Robust Reading "
        "challenge on COCO-Text."
    )
    inputs: ClassVar = {
        TRUTH: Input((".txt",), "Lines of left,top,right,bottom,transcription, or with four corners."),
        PREDICTION: Input((".txt",), "Lines of left,top,right,bottom,score, or with four corners."),
        PAGE: PAGE_INPUT,
    }
    ranking_metric = "ap"
    verdicts = VERDICTS
    refuses_faulty_zip = True
    iou_threshold = Option("number", 0.5, "The intersection over union that a hit must exceed.", min=0, max=1)

    def score(self, files: Files) -> ImageScore:
        truth, detections = _read(files)
        try:
            matching = match(truth, detections, self.iou_threshold, self.dont_care_share())
        except TooCrowded as error:
            raise BadFile(files[PREDICTION], str(error)) from None
        is_poor = matching.hits.sum() < coordinates.POOR_SCORE * len(matching.hits)
        warnings = _scale_warnings(truth, detections) if is_poor else []
        return ImageScore(item_name(files[TRUTH].name), matching, has_scores=detections.has_scores, warnings=warnings)

    def dont_care_share(self) -> float:
        return 0.5

    def absent(self, files: Files) -> ImageScore:
        return self.score(files)

    def worst(self, files: Files) -> ImageScore:
        return replace(self.score(files), failed=True)

    def check(self, prediction: Path) -> Sequence[str]:
        detections = read_detections(prediction)
        return [
            *coordinates.fraction_warnings(detections.boxes, PREDICTION),
            *[_NO_SCORES] * (not detections.has_scores),
        ]

    def check_size(self, prediction: Path, size: tuple[int, int]) -> Sequence[str]:
        boxes = read_detections(prediction).boxes
        if coordinates.overflows(boxes, size):
            page = "the page of {}×{} pixels".format(*size)
            return [f"The detections reach far beyond {page}. If they are for another size, scale them."]
        return ()

    def score_sets(self, sets: Mapping[str, FileSet]) -> None:
        """Only checks a ZIP's layout. One with no folder at all is taken too, as the RRC script's users pack it."""
        submission = sets[PREDICTION]
        if submission.kind == "zip" and any("/" in name for name in submission.files):
            for name, path in submission.files.items():
                if _FOLDER not in PurePosixPath(name.lower()).parts[:-1]:
                    raise BadFile(path, f"It lies outside the folder {_FOLDER}/. Move it there, or leave it out.")

    def aggregate(self, scores: Sequence[ImageScore]) -> Metrics:
        return {**metrics.overall_metrics(_pool(scores))}

    def item_metrics(self, score: ImageScore) -> Metrics:
        return {**(metrics.plain_metrics if score.failed else metrics.image_metrics)(score.matching)}

    def item_details(self, score: ImageScore) -> Details:
        words, hits = score.matching.words, score.matching.hits
        return {"missed_words": words - int(hits.sum()), "wrong_detections": int((~hits).sum())}

    def item_warnings(self, score: ImageScore) -> Sequence[str]:
        return score.warnings

    def warnings(self, scores: Sequence[ImageScore]) -> Sequence[str]:
        unscored = sum(not score.has_scores for score in scores)
        # Where every detection is right, their order changes nothing.
        if not unscored or all(score.matching.hits.all() for score in scores):
            return ()
        return [f"{unscored} of the {len(scores)} images have no scores. {_NO_SCORES}"]

    def details(self, scores: Sequence[ImageScore]) -> Details:
        return {"precision_recall_curve": metrics.curve(_pool(scores))}

    def resampler(self, scores: Sequence[ImageScore], metric: str) -> Resampler:
        if metric != "ap":
            return super().resampler(scores, metric)
        return metrics.ap_resampler([score.matching for score in scores], [score.name for score in scores])

    def shapes(self, files: Files) -> PageShapes:
        truth, detections = _read(files)
        assignment = assign(truth, detections, self.iou_threshold, self.dont_care_share())
        return PageShapes(shapes_of(truth, detections, assignment, self.iou_threshold))


def _read(files: Files) -> tuple[Truth, Detections]:
    return read_truth(files[TRUTH]), read_detections(files[PREDICTION]) if PREDICTION in files else NO_DETECTIONS


def _scale_warnings(truth: Truth, detections: Detections) -> list[str]:
    """Overlaps are the same at any scale, so fractions of the page are right if both sides have them."""
    sides = {"truth": truth.words, "prediction": detections.boxes}
    if coordinates.are_fractions(truth.words) != coordinates.are_fractions(detections.boxes) and len(truth.words):
        return [text for role, boxes in sides.items() for text in coordinates.fraction_warnings(boxes, role)]
    return coordinates.scale_warnings(*sides.values())


def _pool(scores: Sequence[ImageScore]) -> Matching:
    return metrics.pool([score.matching for score in sorted(scores, key=lambda score: score.name)])


MEASURE = TextLocalization
