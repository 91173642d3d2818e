"""The error rate, and where the errors lie."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from diva_evaluators.image_annotation.files import Run

DEFAULT_CLASSES = 57
SHOWN_CONFUSIONS = 20


@dataclass(frozen=True)
class Outcome:
    """One listed image."""

    # None where the list has no classes.
    truth: int | None
    # None where the image has no usable line.
    predicted: int | None


def outcomes_of(listed: Mapping[str, int | None], run: Run) -> dict[str, Outcome]:
    return {image: Outcome(truth, run.predictions.get(image)) for image, truth in listed.items()}


def illegal_images(listed: Mapping[str, int | None], run: Run) -> list[str]:
    return [image for image in run.predictions if image not in listed]


def complaints(listed: Mapping[str, int | None], run: Run) -> list[str]:
    """Empty for a clean run."""
    found = [f"Line {number} is skipped: {reason}." for number, reason in run.skipped.items()]
    found += [f"The image {image[:80]} is not on the list." for image in illegal_images(listed, run)]
    if missing := [image for image in listed if image not in run.predictions]:
        more = f" and {len(missing) - 10} more" if len(missing) > 10 else ""
        found.append(f"There is no usable line for {', '.join(missing[:10])}{more}.")
    return found


def figures(outcomes: Sequence[Outcome], illegal: int = 0) -> dict[str, float | None]:
    has_classes = all(one.truth is not None for one in outcomes)
    answered = sum(one.predicted is not None for one in outcomes)
    correct = sum(one.predicted == one.truth for one in outcomes) if has_classes else 0
    return {
        "error_rate": (len(outcomes) - correct) / len(outcomes) if has_classes else None,
        "classified": answered + illegal,
        "wrong": answered - correct if has_classes else 0,
        "correct": correct,
        "illegal": illegal,
        "missing": len(outcomes) - answered,
    }


def figures_by_class(outcomes: Sequence[Outcome]) -> dict[str, dict[str, float | None]]:
    members = defaultdict(list)
    for one in outcomes:
        if one.truth is not None:
            members[one.truth].append(one)
    return {str(truth): figures(members[truth]) for truth in sorted(members)}


def most_confused(outcomes: Sequence[Outcome]) -> list[dict[str, int]]:
    counts = Counter((one.truth, one.predicted) for one in outcomes if one.truth and one.predicted)
    ranked = sorted((-count, truth, predicted) for (truth, predicted), count in counts.items() if truth != predicted)
    return [
        {"truth": truth, "prediction": predicted, "count": -count}
        for count, truth, predicted in ranked[:SHOWN_CONFUSIONS]
    ]
