"""Text files with a box on each line, given by two corners or by four."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from diva_evaluators.errors import BadFile
from diva_evaluators.text_files import read_text
from diva_evaluators.text_localization.four_corners import THOUSANDS, NumericLine, Unclear, with_four_corners
from diva_evaluators.text_localization.matching import Detections, FlagParser, Truth
from diva_evaluators.text_localization.polygons import CORNERS, Numbers

MAX_LINES = 500_000
MAX_COORDINATE = 10**9
# Fourteen already mark a polygon, and no transcription needs its further numbers parsed.
_MAX_LEADING_NUMBERS = 100


class _Dialect:
    def __init__(self, separator: str, decimal_sign: str) -> None:
        number = rf"[+-]?+(?:\d++{decimal_sign}?+\d*+|{decimal_sign}\d++)(?:[eE][+-]?+\d++)?+"
        space, end = rf"[^\S{separator}]*+", rf"[\s{separator}]*+"
        value = rf'{space}"?+({number})"?+{space}'
        self.word = re.compile(separator.join([value] * 4 + ["(.*)"]))
        self.detection = re.compile(separator.join([value] * 5) + end)
        self.four_corners = re.compile(separator.join([value] * 8) + f"(?:{separator}{value})?{end}")
        # A further number. Quotation marks make it a transcription, unless the line's first number has them too.
        self.bare, self.quoted = (
            re.compile(rf"{space}{mark}({number}){mark}{space}(?:{separator}|$)") for mark in ("", '"')
        )


# A spreadsheet may quote values, pad rows, or part values with semicolons or tabs and then write decimal commas.
_DIALECTS = [_Dialect(",", r"\."), _Dialect(";", "[.,]"), _Dialect(r"\t", "[.,]")]
_DETECTIONS = [dialect.detection for dialect in _DIALECTS] + [dialect.four_corners for dialect in _DIALECTS]
_WORDS = {dialect.word: dialect for dialect in _DIALECTS}
_BLANK_OR_HEADER = re.compile(
    r"[\s,;]*+|\W*+(?:left\W++top\W++right\W++bottom\W++\w++|x1\W++y1(?:\W++[xy][234]){6}(?:\W++\w++){0,2})\W*+",
    re.IGNORECASE,
)
_NUMERIC_START = re.compile(r'[\s"]*+[-+.\d][^,;\t]*+[,;\t]')
_TEN_NUMBERS = re.compile(r"(?:[-\d. ]++,){9}[- ]*+\d")
_DONT_CARE = re.compile(r'\s*+(?:###|"\s*+###\s*+")\s*+')
_PADDED_DONT_CARE = re.compile(rf"{_DONT_CARE.pattern}[,;][\s,;]*+")
# MLT writes a word's script before it. Before ### any such column is passed over, such as RCTW's 0 or 1.
_SCRIPT = re.compile(
    r'\s*+"?(?:(?:Arabic|Bangla|Chinese|Hindi|Japanese|Korean|Latin|Mixed|None|Symbols)"?\s*+[,;\t]'
    rf'|[\w -]*+"?[,;\t](?={_DONT_CARE.pattern}[\s,;]*+$))'
)


def read_detections(path: Path) -> Detections:
    """Detections of four corners may all lack a score, which is then 1."""
    wanted = "five finite numbers: left,top,right,bottom,score, or four corners: x1,y1,x2,y2,x3,y3,x4,y4,score"
    lines, edges, scores, corners = list[int](), list[float](), [], {}
    for line, match in _matches(path, _DETECTIONS, wanted):
        fields = match.groups()
        if len(fields) > 5:
            corners[len(lines)] = [_number(field) for field in fields[:8]]
        lines.append(line)
        edges += map(_number, fields[:4])
        scores.append(fields[-1])
    if (unscored := None in scores) and any(scores):
        _refuse_first(path, lines, np.array([not score for score in scores]), "has no score, but other lines have one")
    values = np.ones(len(lines)) if unscored else np.array([_number(score) for score in scores])
    boxes = _boxes(path, lines, edges, corners)
    _refuse_first(path, lines, ~np.isfinite(values), "has a score that is not finite")
    return Detections(boxes, values, lines, has_scores=not unscored)


def read_truth(path: Path) -> Truth:
    wanted = "four numbers and a text: left,top,right,bottom,transcription, or eight: x1,y1,...,x4,y4,transcription"
    lines, edges, texts, numeric = [], list[float](), [], []
    for line, match in _matches(path, list(_WORDS), wanted):
        lines.append(line)
        edges += map(_number, match.group(1, 2, 3, 4))
        texts.append(match[5])
        if _NUMERIC_START.match(match[5]) and len((parsed := _numeric_line(line, match)).values) >= 8:
            numeric.append(parsed)
    corners = {}
    try:
        chosen = with_four_corners(numeric, has_boxes=len(numeric) < len(lines))
    except Unclear as error:
        raise BadFile(path, "Line {} {}.".format(*error.args)) from None
    for one in chosen:
        position, script = bisect_left(lines, one.number), _SCRIPT.match(one.after_eight)
        corners[position], texts[position] = one.values[:8], one.after_eight[script.end() if script else 0 :]
    if corners:
        garbled = [position not in corners and _is_garbled(text) for position, text in enumerate(texts)]
        problem = "has neither four corners, as other lines have, nor clearly two. Check its eight numbers"
        _refuse_first(path, lines, np.array(garbled), f"{problem}, or put its transcription in double quotes")
    boxes = _boxes(path, lines, edges, corners)
    padded = np.array(["###" in text and bool(_PADDED_DONT_CARE.fullmatch(text)) for text in texts], bool)
    _refuse_first(path, lines, padded, "has a separator after ###. Remove it, or quote the text if it is a word")
    dont_care = np.array(["###" in text and bool(_DONT_CARE.fullmatch(text)) for text in texts], bool)
    return Truth(boxes[~dont_care], boxes[dont_care], list(compress(texts, ~dont_care)))


def _is_garbled(text: str) -> bool:
    """Whether what follows two corners looks like two more, of which one number is lost or mistyped."""
    *fields, _ = re.split("[,;\t]", text, maxsplit=4)
    numbers = sum(field.strip().lstrip("-").replace(".", "", 1).isdecimal() for field in fields)
    return numbers in (2, 3) and not text.lstrip().startswith('"') and not THOUSANDS.fullmatch(text)


def _numeric_line(line: int, match: re.Match[str]) -> NumericLine:
    dialect, rest = _WORDS[match.re], match[5]
    pattern = dialect.quoted if match.string.lstrip().startswith('"') else dialect.bare
    fields, position, eighth = list(match.group(1, 2, 3, 4)), 0, 0
    while len(fields) < _MAX_LEADING_NUMBERS and (further := pattern.match(rest, position)):
        fields.append(further[1])
        position = further.end()
        if len(fields) == 8:
            eighth = position
    return NumericLine(line, fields, [_number(field) for field in fields], rest, rest[eighth:], rest[position:])


def _boxes(path: Path, lines: list[int], edges: list[float], corners: dict[int, list[float]]) -> Numbers:
    """`edges` are the first four numbers of each line. If any line has `corners`, by its position, all get four."""
    boxes = np.array(edges).reshape(-1, 4)
    reversed_ = boxes[:, 2:] < boxes[:, :2]
    if corners:
        boxes = boxes[:, CORNERS]
        boxes[list(corners)], reversed_[list(corners)] = list(corners.values()), False
    _refuse_first(path, lines, abs(boxes) > MAX_COORDINATE, f"has a coordinate past {MAX_COORDINATE:,}")
    advice = "Give the top left corner and then the bottom right one, not a width and a height"
    _refuse_first(path, lines, reversed_, f"has right < left or bottom < top. {advice}")
    return boxes


def _matches(path: Path, patterns: Sequence[re.Pattern[str]], wanted: str) -> Iterator[tuple[int, re.Match[str]]]:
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
                polygon = " Polygons of more than four corners are not scored." if _TEN_NUMBERS.match(row) else ""
                raise BadFile(path, f"Line {line} is {row[:60]!r}. Write {wanted}.{polygon}")


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _refuse_first(path: Path, lines: list[int], wrong: FlagParser, problem: str) -> None:
    if wrong.any():
        raise BadFile(path, f"Line {lines[wrong.nonzero()[0][0]]} {problem}.")
