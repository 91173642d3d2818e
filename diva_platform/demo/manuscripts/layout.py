"""Decides what is written where on a page."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from diva_platform.demo.manuscripts import pen
from diva_platform.demo.manuscripts.pen import Stroke
from diva_platform.demo.manuscripts.styles import HEIGHT, RED, WIDTH, Hand, Style

_TOP, _BOTTOM = 150, HEIGHT - 190
_EDGE, _GUTTER = 55, 28


class Kind(IntEnum):
    """Each value is the class's bit in the blue channel of DIVA-HisDB's pixel labels."""

    COMMENT = 2
    DECORATION = 4
    MAIN_TEXT = 8


@dataclass(frozen=True)
class Writing:
    """A line of text, or an initial."""

    kind: Kind
    hand: Hand
    strokes: list[Stroke]
    baseline: float


def compose(random: np.random.Generator, style: Style) -> list[Writing]:
    left = (WIDTH - style.column_width) / 2 + random.uniform(-25, 25)
    right = left + style.column_width
    margins = [(_EDGE, left - _GUTTER), (right + _GUTTER, WIDTH - _EDGE)]
    return [*_column(random, style, left, right), *_marginal_glosses(random, style, margins)]


def _column(random: np.random.Generator, style: Style, left: float, right: float) -> list[Writing]:
    baselines = range(_TOP + int(random.integers(30)), _BOTTOM, style.line_spacing)
    initial_rows = {0, int(random.integers(6, len(baselines) - 3))}
    initial_size = style.line_spacing + style.text.x_height
    writings = []
    for row, baseline in enumerate(baselines):
        start = left + (initial_size + 26 if {row, row - 1} & initial_rows else 0)
        end = left + (right - left) * random.uniform(style.shortest_line, 1)
        writings.append(_line(random, Kind.MAIN_TEXT, style.text, start, end, baseline))
        if row in initial_rows:
            writings.append(_initial(random, left, baseline + style.line_spacing, initial_size))
        elif random.random() < style.interlinear_share:
            start += random.uniform(0, 220)
            end = min(right, start + random.uniform(70, 300))
            above = baseline - style.line_spacing / 2 - style.text.x_height / 3
            writings.append(_line(random, Kind.COMMENT, style.gloss, start, end, above))
    return writings


def _marginal_glosses(random: np.random.Generator, style: Style, margins: list[tuple[float, float]]) -> list[Writing]:
    slot_height = (_BOTTOM - _TOP) / 5
    spacing = style.gloss.x_height * 3
    slots = [(left, right, _TOP + row * slot_height) for left, right in margins for row in range(5)]
    writings = []
    for left, right, top in random.permutation(np.array(slots))[: style.marginal_glosses]:
        for row in range(random.integers(3, int(slot_height / spacing))):
            end = right - random.uniform(0, 20)
            writings.append(_line(random, Kind.COMMENT, style.gloss, left, end, top + row * spacing))
    return writings


def _line(random: np.random.Generator, kind: Kind, hand: Hand, left: float, right: float, baseline: float) -> Writing:
    return Writing(kind, hand, pen.words(random, hand, left, right, baseline), baseline)


def _initial(random: np.random.Generator, left: float, baseline: float, size: float) -> Writing:
    hand = Hand(size, size / 6, RED, rounding=3)
    return Writing(Kind.DECORATION, hand, pen.letter(random.choice(pen.CAPITALS), hand, left, baseline), baseline)
