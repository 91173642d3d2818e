"""Lists of images and confidence files, whole or cut into one item's line."""

import math
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from diva_evaluators.errors import BadFile
from diva_evaluators.pairing import name_key
from diva_evaluators.text_files import word_lines

_SEPARATOR = re.compile("[,;]")
_CSV_START = re.compile(r"[^,;]+[,;](?:[\d.]*|(?i:class|label))")
_NOT_CSV = "it is written as CSV. Put a space or a tab between the fields, in place of each comma or semicolon"
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?")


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
        image, width = unicodedata.normalize("NFC", words[0]), width or len(words)
        if _CSV_START.fullmatch(words[0]):
            raise BadFile(
                path, f"Line {number} is {' '.join(words)[:80]!r}. Put a space between the fields, as it is not CSV."
            )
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
    for number, (written, *confidences) in word_lines(path):
        image = unicodedata.normalize("NFC", written)
        try:
            if len(confidences) != classes and _SEPARATOR.search(written):
                raise ValueError(_NOT_CSV)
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
            is_named = len(words) == classes + 1 and name_key(words[0]) == name_key(path.stem)
            return _best_class(words[1:] if is_named else words, classes)
        except ValueError as error:
            reasons.append(str(error))
    raise BadFile(path, f"Its line cannot be used: {reasons[0]}." if reasons else "It holds no confidences.")


def _true_class(path: Path, number: int, word: str, classes: int) -> int:
    try:
        # pandas writes 12.0, and NumPy 1.2e+01.
        value = _confidence(word)
    except ValueError:
        advice = "Write its number, or start the line with # if it is a header."
    else:
        if value.is_integer() and 1 <= value <= classes:
            return int(value)
        advice = "If there are more, set the option classes." if value > classes else "Count them from 1."
    raise BadFile(path, f"Line {number} has the class {word[:80]!r}, but classes run from 1 to {classes}. {advice}")


def _best_class(words: list[str], classes: int) -> int:
    """Counts from 1, and the lowest class wins a tie."""
    if len(words) != classes:
        if len(words) == 1 and _SEPARATOR.search(words[0]):
            raise ValueError(_NOT_CSV)
        advice = ". For a class alone, write 1 in its place and 0 for each other" if len(words) == 1 else ""
        raise ValueError(f"it has {len(words)} confidences instead of {classes}, between spaces or tabs{advice}")
    confidences = list(map(_confidence, words))
    return confidences.index(max(confidences)) + 1


def _confidence(word: str) -> float:
    try:
        # Python would also take 1_0, and digits of other scripts.
        if math.isfinite(value := float(word)) and word.isascii() and "_" not in word:
            return value
    except ValueError:
        pass
    if _DECIMAL_COMMA.fullmatch(word):
        raise ValueError(f"{word[:80]!r} has a decimal comma. Write a point, as in 0.9")
    if word.endswith((",", ";")):
        raise ValueError(_NOT_CSV)
    raise ValueError(f"{word[:80]!r} is not a finite number such as 0.9")
