"""Finds tables by white space alone: a run of text lines with wide gaps is a table, and its gaps part the columns."""

import argparse
import itertools
import statistics
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from diva_evaluators.errors import BadFile
from diva_evaluators.table_structure.xml_files import MAX_POSITIONS, Box, GridCell, read_words, write_tables

# These sizes are in word heights.
WRAP_GAP = 1
COLUMN_GAP = 1.2
TABLE_GAP = 5

Span = tuple[int, int]
Line = list[Box]


def find_tables(words: Sequence[Box]) -> list[list[GridCell]]:
    """It finds no spanning cells, and takes text set in two columns for a table."""
    words = [word for word in words if word.right > word.left and word.bottom > word.top]
    if not words:
        return []
    height = statistics.median(word.bottom - word.top for word in words)
    tables = (_grid(lines, COLUMN_GAP * height) for lines in _runs(_lines(words), height) if len(lines) > 1)
    return [cells for cells in tables if cells][:MAX_POSITIONS]


def _lines(words: Sequence[Box]) -> list[Line]:
    lines: list[Line] = []
    bottom = 0
    for word in sorted(words, key=lambda word: word.top + word.bottom):
        if not lines or (word.top + word.bottom) / 2 > bottom:
            lines.append([])
            bottom = word.bottom
        lines[-1].append(word)
    return lines


def _runs(lines: Iterable[Line], height: float) -> Iterator[list[Line]]:
    """Lines with wide gaps that follow each other closely. A short line just below one carries on its row."""
    run: list[Line] = []
    for line in lines:
        has_gap = len(_phrases(line, COLUMN_GAP * height)) > 1
        distance = (_extent(line)[0] - _extent(run[-1])[1]) / height if run else 0
        if run and not has_gap and distance < WRAP_GAP and 2 * _width(line) < _width(run[-1]):
            run[-1] = run[-1] + line
            continue
        if not has_gap or distance > TABLE_GAP:
            yield run
            run = []
        if has_gap:
            run.append(line)
    yield run


def _grid(lines: list[Line], gap: float) -> list[GridCell]:
    # A heading over several columns would close the gaps between them, so only the fuller lines are used.
    counts = [len(_phrases(line, gap)) for line in lines]
    usual = statistics.median(counts)
    columns = _phrases(
        [word for line, count in zip(lines, counts, strict=True) if count >= usual for word in line], gap
    )
    if len(columns) < 2:
        return []
    xs, ys = _borders(columns[:MAX_POSITIONS]), _borders([_extent(line) for line in lines[:MAX_POSITIONS]])
    return [
        GridCell(Box(left, top, right, bottom), row, row, column, column)
        for row, (top, bottom) in enumerate(itertools.pairwise(ys))
        for column, (left, right) in enumerate(itertools.pairwise(xs))
    ]


def _phrases(words: Iterable[Box], gap: float) -> list[Span]:
    """The stretches of x that the words cover, joined across gaps up to `gap`."""
    spans: list[Span] = []
    for word in sorted(words):
        if spans and word.left - spans[-1][1] <= gap:
            spans[-1] = spans[-1][0], max(spans[-1][1], word.right)
        else:
            spans.append((word.left, word.right))
    return spans


def _extent(line: Line) -> Span:
    return min(word.top for word in line), max(word.bottom for word in line)


def _width(line: Line) -> int:
    return max(word.right for word in line) - min(word.left for word in line)


def _borders(spans: list[Span]) -> list[int]:
    return [spans[0][0], *((before[1] + after[0]) // 2 for before, after in itertools.pairwise(spans)), spans[-1][1]]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path, help="the page, of which only the name is used")
    parser.add_argument("words", type=Path, help="its word boxes")
    parser.add_argument("output", type=Path, help="the T-Truth file to write")
    arguments = parser.parse_args(argv)
    try:
        words = read_words(arguments.words)
    except BadFile as error:
        sys.exit(str(error))
    write_tables(arguments.output, arguments.image.name, find_tables(words))


if __name__ == "__main__":
    main()
