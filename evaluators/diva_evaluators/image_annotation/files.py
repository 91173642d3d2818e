"""Lists of images and confidence files, whole or cut into one item's line."""

import math
from dataclasses import dataclass
from pathlib import Path

from diva_evaluators.errors import BadFile
from diva_evaluators.text_files import word_lines


@dataclass(frozen=True)
class Run:
    # The class of each image that has a usable line, in the file's order.
    predictions: dict[str, int]
    # The reason for each skipped line, by its number.
    skipped: dict[int, str]


def read_list(path: Path, classes: int) -> dict[str, int | None]:
    """Each image's class, which is None throughout in the public list."""
    listed: dict[str, int | None] = {}
    width = 0
    for number, words in word_lines(path):
        image, width = words[0], width or len(words)
        if len(words) > 2:
            raise BadFile(path, f"Line {number} has {len(words)} fields. Write IMAGENO, or IMAGENO CLASS.")
        if len(words) != width:
            raise BadFile(path, f"Line {number} differs from those before it: give every image a class, or none.")
        if image in listed:
            raise BadFile(path, f"Line {number} lists the image {image[:80]} a second time.")
        listed[image] = _true_class(path, number, words[1], classes) if width == 2 else None
    if not listed:
        raise BadFile(path, "It lists no image.")
    return listed


def read_run(path: Path, classes: int) -> Run:
    run = Run({}, {})
    for number, (image, *confidences) in word_lines(path):
        try:
            predicted = _best_class(confidences, classes)
            if image in run.predictions:
                raise ValueError(f"an earlier line names the image {image[:80]}")
            run.predictions[image] = predicted
        except ValueError as error:
            run.skipped[number] = str(error)
    return run


def read_item_class(path: Path, classes: int) -> int:
    match list(word_lines(path)):
        case [(number, [word])]:
            return _true_class(path, number, word, classes)
    raise BadFile(path, "It must hold the image's class and nothing else.")


def read_item_prediction(path: Path, classes: int) -> int:
    """The class on the first usable line. The image's number, after which the file is named, may stand in front."""
    reasons = []
    for _, words in word_lines(path):
        try:
            return _best_class(words[1:] if len(words) == classes + 1 and words[0] == path.stem else words, classes)
        except ValueError as error:
            reasons.append(str(error))
    raise BadFile(path, f"Its line cannot be used: {reasons[0]}." if reasons else "It holds no confidences.")


def _true_class(path: Path, number: int, word: str, classes: int) -> int:
    if word.isdecimal() and len(word) < 20 and 1 <= int(word) <= classes:
        return int(word)
    raise BadFile(path, f"Line {number} has the class {word[:80]!r}, but classes run from 1 to {classes}.")


def _best_class(words: list[str], classes: int) -> int:
    """Counts from 1, and the lowest class wins a tie."""
    if len(words) != classes:
        raise ValueError(f"it has {len(words)} confidences instead of {classes}, between spaces or tabs")
    confidences = list(map(_confidence, words))
    return confidences.index(max(confidences)) + 1


def _confidence(word: str) -> float:
    try:
        # Python would also take 1_0, and digits of other scripts.
        if math.isfinite(value := float(word)) and word.isascii() and "_" not in word:
            return value
    except ValueError:
        pass
    raise ValueError(f"{word[:80]!r} is not a finite number such as 0.9")
