"""Decides where each line begins and ends, and whether a rule bears a line at all."""

import cv2
import numpy as np

from diva_methods.manuscript.bends import along
from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.profiles import best_stretch
from diva_methods.manuscript.ruling import Ruling

# What bare parchment costs a line, as a share of what writing gains: between words, and across a gap in the margin.
_BLANK_COST, _MARGIN_COST = 0.1, 0.5
_CROWDING_COST = 0.6
# How much a line trusts the other lines' ends. On the left they keep to one margin, and on the right they are ragged.
_LEFT_TRUST, _RIGHT_TRUST = 1.4, 0.7
# The least writing that makes a line, in spacings and as a share of its length.
_SHORTEST_LINE, _SPARSEST_LINE = 0.35, 0.12


def find_spans(votes: Raster, paths: Raster, ruling: Ruling) -> list[slice]:
    """The columns that the line on each path takes up, which may be none. `votes` come from `Hands`."""
    reach = ruling.x_height * 3 // 2
    votes = along(votes, paths, reach)
    distance = np.abs(np.arange(-reach, reach + 1)) / ruling.x_height
    bodies, flanks = votes[:, distance <= 0.5], votes[:, distance > 0.7]
    inked, ours = (bodies != 0).mean(axis=1), bodies.mean(axis=1)
    usual = inked.sum() / max(1, np.count_nonzero(inked)) + 1e-6
    # A gloss in the margin has more of its kind close above and below it.
    crowding = np.maximum(-flanks, 0).sum(axis=1) / (2 * reach)
    gains = ours - _CROWDING_COST * crowding - _BLANK_COST * usual
    share = _share_of_lines(gains)
    # Doubtful writing belongs to a line where most lines have words, and to the margin where few have.
    trust = np.where((share.cumsum() < share.sum() / 2) & (share > 0.4), _LEFT_TRUST, _RIGHT_TRUST)
    gains += trust * (share - 0.4) * inked
    gains += share * (_CROWDING_COST * crowding / 2 + _BLANK_COST * usual * (inked > 0))
    is_gap = cv2.dilate(inked, np.ones((1, ruling.x_height), np.uint8)) == 0
    gains -= _MARGIN_COST * usual * (1 - share) * is_gap
    # Letters fill the middle of their band and little beside it, unlike stains and the feet of a heading.
    substance = share * (votes[:, distance <= 0.25].mean(axis=1) - np.maximum(flanks, 0).mean(axis=1) / 2) / usual
    spans = []
    for number, (left, right) in enumerate(map(best_stretch, gains)):
        least = max(_SHORTEST_LINE * ruling.spacing, _SPARSEST_LINE * (right - left))
        is_line = right - left >= ruling.x_height and substance[number, left:right].sum() > least
        spans.append(_with_stops(inked[number], ours[number], left, right, ruling.x_height) if is_line else slice(0, 0))
    return spans


def _share_of_lines(gains: Raster) -> Raster:
    """How many of the lines pass each x, from 0 to 1."""
    counts = np.zeros(gains.shape[1])
    for row in gains:
        counts[slice(*best_stretch(row))] += 1
    return np.asarray(counts / max(1, counts.max()))


def _with_stops(inked: Raster, ours: Raster, left: int, right: int, x_height: int) -> slice:
    """Adds the rest of a thin stroke at either end, and punctuation that no more writing follows."""

    def extra(beyond: Raster) -> int:
        stroke = int(np.append(ours[beyond] <= 0, True).argmax())
        marks = np.flatnonzero(inked[beyond[stroke : stroke + x_height * 5 // 2]])
        return stroke + (int(marks[-1]) + 1 if marks.size and marks[-1] < 1.5 * x_height else 0)

    return slice(left - extra(np.arange(left)[::-1]), right + extra(np.arange(right, len(ours))))
