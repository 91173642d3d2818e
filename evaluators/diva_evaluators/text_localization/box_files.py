"""Text files with a box on each line."""

import re
from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np

from diva_evaluators.errors import BadFile
from diva_evaluators.text_files import read_text
from diva_evaluators.text_localization.matching import Detections, FlagParser, Numbers, Truth

MAX_LINES = 500_000
MAX_COORDINATE = 10**9


def _line_pattern(separator: str, decimal_sign: str, *, scored: bool) -> re.Pattern[str]:
    number = rf"[+-]?+(?:\d++{decimal_sign}?+\d*+|{decimal_sign}\d++)(?:[eE][+-]?+\d++)?+"
    space = rf"[^\S{separator}]*+"
    value = rf'{space}"?+({number})"?+{space}'
    return re.compile(separator.join([value] * 4 + [rf"{value}[\s{separator}]*+" if scored else "(.*)"]))


# A spreadsheet may quote values, pad rows, or part values with semicolons or tabs and then write decimal commas.
_DIALECTS = ((",", r"\."), (";", "[.,]"), (r"\t", "[.,]"))
_DETECTION = [_line_pattern(*dialect, scored=True) for dialect in _DIALECTS]
_WORD = [_line_pattern(*dialect, scored=False) for dialect in _DIALECTS]
_BLANK_OR_HEADER = re.compile(r"[\s,;]*+|\W*+left\W++top\W++right\W++bottom\W++\w++\W*+", re.IGNORECASE)
_DONT_CARE = re.compile(r'\s*+(?:###|"\s*+###\s*+")\s*+')
_PADDED_DONT_CARE = re.compile(rf"{_DONT_CARE.pattern}[,;][\s,;]*+")


def read_detections(path: Path) -> Detections:
    lines, boxes, scores = _read(path, _DETECTION, "five finite numbers: left,top,right,bottom,score")
    detections = Detections(boxes, np.array([_number(score) for score in scores]), lines)
    _refuse_first(path, lines, ~np.isfinite(detections.scores), "has a score that is not finite")
    return detections


def read_truth(path: Path) -> Truth:
    lines, boxes, transcriptions = _read(path, _WORD, "four numbers and a text: left,top,right,bottom,transcription")
    padded = np.array([bool(_PADDED_DONT_CARE.fullmatch(text)) for text in transcriptions], bool)
    _refuse_first(path, lines, padded, "has a separator after ###. Remove it, or quote the text if it is a word")
    dont_care = np.array([bool(_DONT_CARE.fullmatch(text)) for text in transcriptions], bool)
    return Truth(boxes[~dont_care], boxes[dont_care], list(compress(transcriptions, ~dont_care)))


def _read(path: Path, patterns: list[re.Pattern[str]], wanted: str) -> tuple[list[int], Numbers, list[str]]:
    """Each box's line number, the boxes, and what follows each."""
    lines, edges, rests = [], list[float](), []
    for line, match in _matches(path, patterns, wanted):
        lines.append(line)
        edges += map(_number, match.group(1, 2, 3, 4))
        rests.append(match[5])
    boxes = np.array(edges).reshape(-1, 4)
    _refuse_first(path, lines, abs(boxes) > MAX_COORDINATE, f"has a coordinate past {MAX_COORDINATE:,}")
    reversed_ = boxes[:, 2:] < boxes[:, :2]
    _refuse_first(path, lines, reversed_, "has right < left or bottom < top. Give corners, not width and height")
    return lines, boxes, rests


def _matches(path: Path, patterns: list[re.Pattern[str]], wanted: str) -> Iterator[tuple[int, re.Match[str]]]:
    text = read_text(path)
    if text.count("\n") > MAX_LINES:
        raise BadFile(path, f"It has more than the limit of {MAX_LINES:,} lines.")
    for line, row in enumerate(text.split("\n"), 1):
        for pattern in patterns:
            if match := pattern.fullmatch(row):
                yield line, match
                break
        else:
            if not _BLANK_OR_HEADER.fullmatch(row):
                raise BadFile(path, f"Line {line} is {row[:60]!r}. Write {wanted}.")


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _refuse_first(path: Path, lines: list[int], wrong: FlagParser, problem: str) -> None:
    if wrong.any():
        raise BadFile(path, f"Line {lines[wrong.nonzero()[0][0]]} {problem}.")
