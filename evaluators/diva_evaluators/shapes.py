"""The boxes, outlines and lines by which a measure shows what it found right and wrong on a page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from diva_evaluators.report import Metrics

# The viewer shows no more than these.
MAX_SHAPES_PER_ITEM = 20_000
MAX_POINTS_PER_ITEM = 500_000

# Any two of these stay apart under each kind of colour blindness. In every measure, blue stands for a correct
# prediction, red for something missed, and pink for a false alarm.
BLUE, RED, PINK, YELLOW = "#0050c8", "#d62000", "#ff4fb0", "#f0c000"
CYAN, PLUM, GREEN, BLACK = "#00d0ff", "#6a0066", "#00a060", "#000000"


@dataclass(frozen=True)
class Verdict:
    # The legend's text, for a participant.
    meaning: str
    colour: str
    # Whether the list of errors holds such a shape.
    error: bool = True


@dataclass(frozen=True)
class Shape:
    type: Literal["box", "polygon", "line"]
    # Pairs of x and y, in the page's pixels. A box has two opposite corners.
    points: Sequence[Sequence[float]]
    # A key of the measure's `verdicts`.
    verdict: str
    label: str
    figures: Metrics


@dataclass(frozen=True)
class PageShapes:
    shapes: Iterable[Shape]
    # The page's width and height, where the files tell them.
    size: tuple[int, int] | None = None


def line_name(line_id: str | None, position: int) -> str:
    """How labels and details name a line: by its id, or else by its place among the scored lines, from 1."""
    return line_id[:60] if line_id else f"no. {position}"


def box(edges: Sequence[float], verdict: str, label: str, figures: Metrics) -> Shape:
    """`edges` are left, top, right and bottom."""
    return Shape("box", [edges[:2], edges[2:]], verdict, label, figures)
