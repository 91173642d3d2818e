"""Tells which lines of a truth file have four corners, where a transcription may itself be numbers with commas."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from diva_evaluators.text_localization.polygons import rectangularity

# Corners that fill this share of a rectangle have the shape of a word, which chance numbers seldom have.
_WORD_SHAPED = 0.7
_RECTANGULAR = 0.85
THOUSANDS = re.compile(r"[+-]?\d{1,3}(?:,\d{3})++(?!,?\d).*")
_LEADING_ZERO = re.compile(r"0\d")
_QUOTE = "put the transcription in double quotes"
_BOTH_WAYS = f"may have four corners, or two and a transcription of numbers. To tell which, {_QUOTE}"


class Unclear(ValueError):
    """The arguments are a line's number, and what is wrong with it."""


@dataclass
class NumericLine:
    """A line that starts with eight numbers or more."""

    number: int
    # The leading numbers as written, and their values.
    fields: list[str]
    values: list[float]
    # What follows the fourth number, the eighth, and the last.
    after_four: str
    after_eight: str
    after_all: str

    @property
    def has_word(self) -> bool:
        """Whether the numbers end at a text that does not continue them."""
        return bool(self.after_all.strip(",;\t ")) and not self.after_all.lstrip()[0].isdigit()

    @property
    def can_be_box(self) -> bool:
        left, top, right, bottom = self.values[:4]
        return left < right and top < bottom

    @cached_property
    def rectangularity(self) -> float:
        return rectangularity(self.values[:8])

    @property
    def is_word_shaped(self) -> bool:
        return not self.is_text_from(4, 8) and self.rectangularity >= _WORD_SHAPED

    def is_text_from(self, start: int, stop: int | None) -> bool:
        """Whether those numbers hold one like the 000 of 1,000, while the coordinates before them do not."""
        before, within = (
            any(map(_LEADING_ZERO.match, part)) for part in (self.fields[:start], self.fields[start:stop])
        )
        return within and not before


def with_four_corners(lines: Sequence[NumericLine], *, has_boxes: bool) -> list[NumericLine]:
    """Returns those of a file's lines that have four corners. `has_boxes` tells whether it has any other line."""
    if has_boxes:
        sure = {line.number for line in lines if not line.can_be_box or (line.has_word and line.is_word_shaped)}
        chosen = [line for line in lines if line.number in sure or _among_boxes(line, is_mixed=bool(sure))]
    elif any(map(_sets_four_corners, lines)):
        chosen = list(lines)
    else:
        chosen = []
        for line in lines:
            if line.is_word_shaped or not (THOUSANDS.fullmatch(line.after_four) or line.is_text_from(4, 8)):
                raise Unclear(line.number, _BOTH_WAYS)
    for line in chosen:
        if _has_more_corners(line):
            raise Unclear(
                line.number,
                f"starts with {len(line.values)} numbers, like a polygon of more than four corners, which is not "
                f"scored. Give the four corners of a box around it. If it has four, {_QUOTE}",
            )
    return chosen


def _sets_four_corners(line: NumericLine) -> bool:
    """Whether the line decides for a file in which every line starts with eight numbers."""
    if not line.can_be_box or line.has_word:
        return True
    # Without a transcription of its own, `1,234,567,890` needs more than a passing likeness to two corners.
    is_one_number = not line.after_eight and THOUSANDS.fullmatch(line.after_four)
    return line.is_word_shaped and not (is_one_number and line.rectangularity < _RECTANGULAR)


def _among_boxes(line: NumericLine, *, is_mixed: bool) -> bool:
    """Whether a line that can be read both ways has four corners. `is_mixed` means that the file may have such."""
    if line.is_word_shaped or line.has_word:
        if is_mixed:
            return True
    elif not is_mixed or THOUSANDS.fullmatch(line.after_four):
        return False
    raise Unclear(line.number, _BOTH_WAYS)


def _has_more_corners(line: NumericLine) -> bool:
    """No one sign is enough: `12,50` as a transcription may well be a point near its word."""
    if len(line.values) < 10 or line.is_text_from(8, None if THOUSANDS.fullmatch(line.after_eight) else 10):
        return False
    xs, ys, (x, y) = line.values[0:8:2], line.values[1:8:2], line.values[8:10]
    reach = max(max(xs) - min(xs), max(ys) - min(ys))
    is_near = min(xs) - reach <= x <= max(xs) + reach and min(ys) - reach <= y <= max(ys) + reach
    return is_near + line.has_word + (line.rectangularity < _RECTANGULAR) + (len(line.values) >= 14) >= 2
