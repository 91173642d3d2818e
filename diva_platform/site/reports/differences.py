"""Finds the difference of two texts in a detail, and lays it out line by line."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, ClassVar, NamedTuple

import regex

from diva_platform.runs.drawings import is_difference
from diva_platform.store.models import Json

# For each value that a detail may show, a difference shows an error, the right text after it, and so many characters.
CHARACTERS_PER_VALUE = 25
# A longer text is shown without the lines that are right and have only right neighbours.
MAX_WHOLE_LINES = 100
MAX_LISTED = 100
# Of a longer part only both ends are shown.
MAX_PART_CHARACTERS = 2000
_LINE = regex.compile(r"[^\n]*\n|[^\n]+")


class Part(NamedTuple):
    truth: str
    prediction: str

    @property
    def kind(self) -> str:
        if self.truth == self.prediction:
            return "right"
        return "replaced" if self.truth and self.prediction else "missing" if self.truth else "extra"


class Line(NamedTuple):
    # Its place in the truth, from 1. The prediction's extra lines share that of a true line beside them.
    number: int
    parts: list[Part]

    @property
    def has_truth(self) -> bool:
        return any(part.truth for part in self.parts)

    @property
    def errors(self) -> list[Part]:
        return [part for part in self.parts if part.kind != "right"]


@dataclass(frozen=True)
class Difference:
    kind: ClassVar = "difference"
    # Each with its direction, "ltr" or "rtl".
    lines: list[tuple[Line, str]]
    # How many places of each kind the whole text has.
    counts: Counter[str]
    # The first errors, each with its line's number.
    listed: list[tuple[int, Part]]
    cut: str


def find_difference(name: str, value: Any, room: int) -> Difference | None:
    if not is_difference(name, value):
        return None
    whole = list(islice(_lines(value), MAX_WHOLE_LINES + 1))
    is_long = len(whole) > MAX_WHOLE_LINES
    notes = ["Right lines are shown only next to an error."] * is_long
    shown, is_whole = _within(_near_errors(_lines(value)) if is_long else iter(whole), room)
    if not is_whole:
        notes.append(f"The text is shown as far as line {shown[-1].number:,}.")
    if any(len(text) > MAX_PART_CHARACTERS for line in shown for part in line.parts for text in part):
        notes.append("The middle of a long passage is left out, at […].")
        shown = [Line(line.number, [Part(*map(_both_ends, part)) for part in line.parts]) for line in shown]
    usual = _direction([part for line in shown for part in line.parts]) or "ltr"
    return Difference(
        [(line, _direction(line.parts) or usual) for line in shown],
        Counter(kind for part in value if (kind := Part(**part).kind) != "right"),
        [(line.number, part) for line in shown for part in line.errors][:MAX_LISTED],
        " ".join(notes),
    )


def _lines(parts: Sequence[Json]) -> Iterator[Line]:
    """Lines end where the truth's do, as on the page, and around a line of text that only the prediction has."""
    line = Line(1, [])
    for part in parts:
        true_lines, read_lines = (((found[0] for found in _LINE.finditer(text))) for text in Part(**part))
        has_words = bool(part["prediction"].strip())
        for truth, prediction in zip_longest(true_lines, read_lines, fillvalue=""):
            line.parts.append(Part(truth, prediction))
            if (is_true_end := truth.endswith("\n")) or (prediction.endswith("\n") and has_words):
                yield line
                line = Line(line.number + is_true_end, [])
    if line.parts:
        yield line


def _near_errors(lines: Iterator[Line]) -> Iterator[Line]:
    held, follows_error = None, False
    for line in lines:
        is_wrong = bool(line.errors)
        if is_wrong and held:
            yield held
        if is_wrong or follows_error:
            yield line
        held, follows_error = None if is_wrong or follows_error else line, is_wrong


def _within(lines: Iterator[Line], room: int) -> tuple[list[Line], bool]:
    """Returns the first lines, the last of them perhaps in part, and whether that is all."""
    shown: list[Line] = []
    values = characters = 0
    for line in lines:
        shown.append(Line(line.number, []))
        for part in line.parts:
            if values >= 2 * room or characters >= CHARACTERS_PER_VALUE * room:
                return shown, False
            shown[-1].parts.append(part)
            values += 1
            characters += sum(min(len(text), MAX_PART_CHARACTERS) for text in set(part))
    return shown, True


def _both_ends(text: str) -> str:
    half = MAX_PART_CHARACTERS // 2
    return text if len(text) <= MAX_PART_CHARACTERS else f"{text[:half]}[…]{text[-half:]}"


def _direction(parts: Sequence[Part]) -> str | None:
    """That of most of the truth's letters, so that no stray letter of a prediction can turn a line around."""
    for side in zip(*parts, strict=True):
        classes = Counter(map(unicodedata.bidirectional, "".join(side)))
        if (leftward := classes["R"] + classes["AL"]) or classes["L"]:
            return "rtl" if leftward >= classes["L"] else "ltr"
    return None
