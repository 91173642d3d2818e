"""Decides where each line begins and ends, and whether a rule bears a line at all."""

import cv2
import numpy as np

from diva_methods.manuscript.bends import along
from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.masks import widen
from diva_methods.manuscript.profiles import best_stretch
from diva_methods.manuscript.ruling import Ruling

# What bare parchment costs a line, as a share of what writing gains: anywhere, and in a wide gap in the margin.
_BLANK_COST, _MARGIN_COST = 0.1, 0.5
_CROWDING_COST = 0.6
# How much a line trusts the other lines' ends. On the left they keep to one margin, and on the right they are ragged.
_LEFT_TRUST, _RIGHT_TRUST = 1.4, 0.7
_USUAL_SHARE = 0.4
# The least writing that makes a line, in spacings: at the left margin, and elsewhere, where it may well be a stain.
_SHORTEST_LINE, _SHORTEST_INDENTED_LINE = 0.35, 1.0
_SPARSEST_LINE = 0.12


def find_spans(votes: Raster, darkness: Raster, paths: Raster, ruling: Ruling) -> list[slice]:
    """The columns that the line on each path takes up, which may be none. `votes` come from `Hands`."""
    reach = ruling.x_height * 3 // 2
    votes = along(votes, paths, reach)
    distance = np.abs(np.arange(-reach, reach + 1)) / ruling.x_height
    bodies, flanks = votes[:, distance <= 0.5], votes[:, distance > 0.7]
    inked, ours = (bodies != 0).mean(axis=1, dtype=np.float32), bodies.mean(axis=1)
    usual = inked.sum() / max(1, np.count_nonzero(inked)) + 1e-6
    # A gloss in the margin has more of its kind close above and below it.
    crowding = np.maximum(-flanks, 0).sum(axis=1) / (2 * reach)
    gains = ours - _CROWDING_COST * crowding - _BLANK_COST * usual
    share = _share_of_lines(gains)

    # Doubtful writing belongs to a line where most lines have words, and to the margin where few have.
    is_left = (share.cumsum() < share.sum() / 2) & (share > _USUAL_SHARE)
    gains += np.where(is_left, _LEFT_TRUST, _RIGHT_TRUST) * (share - _USUAL_SHARE) * inked
    gains += share * (_CROWDING_COST * crowding / 2 + _BLANK_COST * usual * (inked > 0))
    gains -= _MARGIN_COST * usual * (1 - share) * ~widen(inked > 0, ruling.x_height, 1)
    # Within the column and far from any gloss, pale writing that looks like another hand is only faded.
    is_alone = cv2.blur(crowding, (2 * ruling.spacing, 1)) < 0.01
    gains += _RIGHT_TRUST * share**2 * np.maximum(-ours, 0) * (is_alone & _is_pale(darkness, paths, inked, ruling))

    # Letters fill the middle of their band and little beside it, unlike stains and the feet of a heading.
    middles = votes[:, distance <= 0.25].mean(axis=1) + 0.15 * inked
    substance = share * (middles - np.maximum(flanks, 0).mean(axis=1) / 2) / usual
    margin = (share > _USUAL_SHARE).argmax() + ruling.spacing
    spans = []
    for number, (left, right) in enumerate(map(best_stretch, gains)):
        shortest = ruling.spacing * (_SHORTEST_LINE if left < margin else _SHORTEST_INDENTED_LINE)
        least = max(shortest, _SPARSEST_LINE * (right - left))
        is_line = right - left >= ruling.x_height and substance[number, left:right].sum() > least
        spans.append(_with_stops(inked[number], ours[number], left, right, ruling.x_height) if is_line else slice(0, 0))
    return spans


def _is_pale(darkness: Raster, paths: Raster, inked: Raster, ruling: Ruling) -> Raster:
    darkest = cv2.dilate(along(darkness, paths, 1).max(axis=1), np.ones((1, ruling.x_height), np.uint8))
    return np.asarray(darkest < np.median(darkest[inked > 0] if inked.any() else 0))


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
