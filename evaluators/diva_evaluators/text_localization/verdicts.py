"""A box for each detection, and for each word that none has found."""

from collections.abc import Iterator

import numpy as np
import shapely

from diva_evaluators import shapes
from diva_evaluators.report import Metrics
from diva_evaluators.shapes import Shape, Verdict, box
from diva_evaluators.text_localization.matching import NO_WORD, Assignment, Detections, Truth
from diva_evaluators.text_localization.polygons import polygons_of

VERDICTS = {
    "missed": Verdict("Missed word", shapes.RED),
    "false": Verdict("False detection: it overlaps no word enough", shapes.PINK),
    "duplicate": Verdict("Duplicate: another detection has taken its word", shapes.YELLOW),
    "matched": Verdict("Word found", shapes.BLUE, error=False),
    "ignored": Verdict("Ignored detection: it lies in a don't-care area", shapes.CYAN, error=False),
    "dont_care": Verdict("Don't-care area, which is not scored", shapes.BLACK, error=False),
}
_MAX_WORD_CHARACTERS = 60


def shapes_of(truth: Truth, detections: Detections, assignment: Assignment, iou_threshold: float) -> Iterator[Shape]:
    """`best_iou` tells how near a miss was."""
    found = set(assignment.words.tolist())
    for word, edges in enumerate(truth.words.tolist()):
        if word not in found:
            yield shape_of(edges, "missed", _word(truth, word), {"best_iou": float(assignment.best_of_word[word])})
    for rank, detection in enumerate(assignment.order.tolist()):
        edges, word = detections.boxes[detection].tolist(), int(assignment.words[rank])
        label, best_iou = f"Detection on line {detections.lines[detection]}", float(assignment.best_of_detection[rank])
        figures: Metrics = {"score": float(detections.scores[detection])} if detections.has_scores else {}
        if word != NO_WORD:
            yield shape_of(edges, "matched", _word(truth, word), figures | {"iou": float(assignment.ious[rank])})
        elif assignment.ignored[rank]:
            yield shape_of(edges, "ignored", label, figures)
        else:
            yield shape_of(
                edges, "duplicate" if best_iou > iou_threshold else "false", label, figures | {"best_iou": best_iou}
            )
    for edges in truth.dont_care.tolist():
        yield shape_of(edges, "dont_care", "Don't-care area", {})


def shape_of(coordinates: list[float], verdict: str, label: str, figures: Metrics) -> Shape:
    """Four corners are drawn as they are scored, so not with sides that cross."""
    if len(coordinates) == 4:
        return box(coordinates, verdict, label, figures)
    points = shapely.get_coordinates(polygons_of(np.array([coordinates]))).tolist()
    return Shape("polygon", points[:-1] if len(points) > 3 else points, verdict, label, figures)


def _word(truth: Truth, word: int) -> str:
    text = truth.transcriptions[word].strip()
    if len(text) > 1 and text[0] == text[-1] == '"':
        text = text[1:-1]
    return f"Word “{text[:_MAX_WORD_CHARACTERS]}”" if text else "Word"
