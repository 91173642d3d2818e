"""Puts the writing on parchment, and notes exactly where each piece of it went."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from diva_evaluators.page_xml import Points, as_points
from diva_platform.demo.manuscripts import pen
from diva_platform.demo.manuscripts.layout import Kind, Writing
from diva_platform.demo.manuscripts.styles import HEIGHT, WIDTH, Style

_OUTLINE_STEP, _OUTLINE_MARGIN = 6, 2


@dataclass(frozen=True)
class Mark:
    kind: Kind
    polygon: Points
    baseline: Points


@dataclass(frozen=True)
class Painting:
    rgb: NDArray[np.uint8]
    ink: NDArray[np.bool_]
    marks: list[Mark]


def paint(random: np.random.Generator, style: Style, writings: list[Writing]) -> Painting:
    page = _parchment(random, style)
    flow = np.clip(0.88 + 0.07 * _clouds(random, 25), 0.6, 1)
    ink = np.zeros((HEIGHT, WIDTH), bool)
    slope = random.uniform(-0.012, 0.012)
    marks = []
    for writing in writings:
        canvas = np.zeros((HEIGHT, WIDTH), np.uint8)
        pen.draw(canvas, [stroke @ [[1, slope], [0, 1]] for stroke in writing.strokes], writing.hand.nib)
        x, y, width, height = cv2.boundingRect(canvas)
        box = np.s_[y : y + height, x : x + width]
        page[box] += (writing.hand.colour - page[box]) * (canvas[box] / 255 * flow[box])[..., None]
        covered = canvas[box] > 127
        ink[box] |= covered
        ends = [(end, writing.baseline + slope * end + writing.hand.nib / 3) for end in (x, x + width)]
        marks.append(Mark(writing.kind, _outline(covered) + np.array([x, y]), as_points(ends)))
    return Painting(np.clip(page, 0, 255).astype(np.uint8), ink, marks)


def _parchment(random: np.random.Generator, style: Style) -> NDArray[np.float32]:
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    to_edge = np.minimum(np.minimum(x, WIDTH - x), np.minimum(y, HEIGHT - y)).astype(np.float32)
    dirt = 0.2 * np.exp(-to_edge / 28) + 0.015 * _clouds(random, 170) + 0.008 * _clouds(random, 24)
    dirt += 0.008 * _clouds(random, 2)
    for _ in range(style.stains):
        radius = random.uniform(25, 90)
        down, across = (np.exp(-(((axis - random.uniform(0, axis.size)) / radius) ** 2)) for axis in (y, x))
        dirt += random.uniform(0.1, 0.3) * down * across
    # Dirt is brown: it takes away more blue than red.
    channels = [level * (1 - share * dirt) for level, share in zip(style.parchment, (0.8, 1.0, 1.35), strict=True)]
    return np.dstack(channels).astype(np.float32)


def _clouds(random: np.random.Generator, size: int) -> NDArray[np.float32]:
    """Smooth noise whose blotches are about `size` pixels wide."""
    coarse = random.standard_normal((HEIGHT // size, WIDTH // size), dtype=np.float32)
    return np.asarray(cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC), np.float32)


def _outline(ink: NDArray[np.bool_]) -> Points:
    """Follows the top of the ink to the right, and its bottom back, never touching it."""
    reach = _OUTLINE_STEP + _OUTLINE_MARGIN
    upper, lower = [], []
    for x in range(-_OUTLINE_MARGIN, ink.shape[1] + reach, _OUTLINE_STEP):
        if (rows := np.flatnonzero(ink[:, max(0, x - reach) : x + reach].any(axis=1))).size:
            upper.append((x, rows[0] - _OUTLINE_MARGIN))
            lower.append((x, rows[-1] + _OUTLINE_MARGIN))
    return as_points(upper + lower[::-1])
