"""The error rate, and where the errors lie."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from diva_evaluators.image_annotation.files import Run
from diva_evaluators.pairing import first_few
from diva_evaluators.report import Metrics
from diva_evaluators.row_names import ItemFinder

DEFAULT_CLASSES = 57
SHOWN_CONFUSIONS = 20
_WITH_EXPONENT = re.compile(r"\d\.\d+[eE]\+\d\d")


@dataclass(frozen=True)
class Answer:
    """One listed image."""

    # None where the list has no classes.
    truth: int | None
    # None where the image has no usable line.
    predicted: int | None


def answers_of(listed: Mapping[str, int | None], run: Run) -> dict[str, Answer]:
    return {image: Answer(truth, run.predictions.get(image)) for image, truth in listed.items()}


def illegal_images(listed: Mapping[str, int | None], run: Run) -> list[str]:
    return [image for image in run.predictions if image not in listed]


def find_warnings(listed: Mapping[str, int | None], run: Run) -> list[str]:
    """Returns a warning for each skipped line and illegal image, and one for all the missing images."""
    found = [f"Line {number} is skipped: {reason}." for number, reason in run.skipped.items()]
    found += spelling_advice(listed, run)
    found += [f"The image {image[:80]} is not on the list." for image in illegal_images(listed, run)]
    if missing := [image for image in listed if image not in run.predictions]:
        found.append(f"There is no usable line for {first_few(missing)}.")
    return found


def spelling_advice(listed: Mapping[str, int | None], run: Run) -> list[str]:
    """Tells of lines that would fit a missing image but for a spelling such as 1876.0, 01876 or 1876.png."""
    finder = ItemFinder([image for image in listed if image not in run.predictions])
    near = [(image, meant) for image in illegal_images(listed, run) if (meant := finder.find(_plain(image)))]
    return [
        f"Image numbers are compared as text, so {image[:80]} is not {meant[:80]}. "
        f"Write them as the list does (lines of this kind: {len(near)})."
        for image, meant in near[:1]
    ]


def _plain(image: str) -> str:
    """Undoes the exponent with which NumPy saves every number."""
    return f"{float(image):.0f}" if _WITH_EXPONENT.fullmatch(image) else image


def metrics(answers: Sequence[Answer], illegal: int = 0) -> Metrics:
    has_classes = all(one.truth is not None for one in answers)
    answered = sum(one.predicted is not None for one in answers)
    correct = sum(one.predicted == one.truth for one in answers) if has_classes else 0
    return {
        "error_rate": (len(answers) - correct) / len(answers) if has_classes else None,
        "classified": answered + illegal,
        "wrong": answered - correct if has_classes else 0,
        "correct": correct,
        "illegal": illegal,
        "missing": len(answers) - answered,
    }


def metrics_by_class(answers: Sequence[Answer]) -> dict[str, Metrics]:
    members = defaultdict(list)
    for one in answers:
        if one.truth is not None:
            members[one.truth].append(one)
    return {str(truth): metrics(members[truth]) for truth in sorted(members)}


def most_confused(answers: Sequence[Answer]) -> list[dict[str, int]]:
    counts = Counter((one.truth, one.predicted) for one in answers if one.truth and one.predicted)
    ranked = sorted((-count, truth, predicted) for (truth, predicted), count in counts.items() if truth != predicted)
    return [
        {"truth": truth, "prediction": predicted, "count": -count}
        for count, truth, predicted in ranked[:SHOWN_CONFUSIONS]
    ]
