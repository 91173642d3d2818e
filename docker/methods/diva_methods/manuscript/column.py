"""Finds the columns of main text on a page that comes without a region."""

from itertools import pairwise

import cv2
import numpy as np

from diva_methods.manuscript.hands import stems
from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.masks import Box, narrow, pieces, widen
from diva_methods.manuscript.profiles import best_stretch, smooth
from diva_methods.manuscript.spacing import find_spacing

# Lines change slowly from left to right, so they are looked at in strips of this width.
_STRIP = 8


def find_columns(strokes: Raster) -> tuple[list[Box], int]:
    """A box for each column, or for columns that stand very close, and the spacing of their lines."""
    columns, spacing = _columns_in_one_hand(strokes)
    if not columns:
        return columns, spacing
    # The facing page, or the next column, may be in a finer hand. Commentary is narrower, or more closely written.
    narrowest = 0.7 * min(span.stop - span.start for _, span in columns)
    for left, right in (0, columns[0][1].start), (columns[-1][1].stop, strokes.shape[1]):
        if strokes[:, left:right].any(axis=0).sum() > narrowest:
            others, other_spacing = _columns_in_one_hand(strokes[:, left:right])
            for rows, span in others:
                if span.stop - span.start > narrowest and other_spacing > 0.87 * spacing:
                    columns.append((rows, slice(left + span.start, left + span.stop)))
    return columns, spacing


def _columns_in_one_hand(strokes: Raster) -> tuple[list[Box], int]:
    """The boxes in which large letters repeat at the main text's spacing, as glosses do not."""
    weight = stems(strokes)
    spacing = find_spacing(weight)
    if not strokes.any():
        return [], spacing
    starts = np.arange(0, strokes.shape[1], _STRIP)
    weights, amounts = (np.add.reduceat(page, starts, axis=1, dtype=np.float32) for page in (weight, strokes))
    likeness = _likeness_to_next_line(weights, spacing)
    ruled = _blocks(likeness > 0.2, spacing)
    if ruled.any(axis=1).sum() < 1.5 * spacing:
        # A line or two repeat nothing.
        return [np.s_[0 : len(strokes), 0 : strokes.shape[1]]], spacing
    spans = [slice(*ends) for ends in np.flatnonzero(np.diff(ruled.any(axis=0), prepend=0, append=0)).reshape(-1, 2)]
    gutters = [(one.stop + other.start) * _STRIP // 2 for one, other in pairwise(spans)]
    columns = []
    for span, (first, last) in zip(spans, pairwise([0, *gutters, strokes.shape[1]]), strict=True):
        top, bottom = _rows(ruled[:, span], likeness[:, span], weights[:, span], amounts[:, span], spacing)
        # The likeness fades towards the right, where some lines have ended.
        fading = likeness[top:bottom, span.stop : last // _STRIP].mean(axis=0) - 0.1
        # Capitals stand out on the left and long lines on the right, up to the margin's emptiest strip.
        crowding = smooth(strokes[top:bottom].sum(axis=0, dtype=np.float32), spacing / 8)
        left, right = span.start * _STRIP, (span.stop + _best_start(fading)) * _STRIP
        left -= _emptiest(crowding[first:left][::-1][: spacing * 2])
        right += _emptiest(crowding[right:last][: spacing * 4])
        # That strip may be a mere gap between the words of the longest line.
        columns.append(np.s_[top:bottom, left : min(right + spacing, last)])
    return columns, spacing


def _likeness_to_next_line(weights: Raster, spacing: int) -> Raster:
    """About 1 between two lines of the main text, where ink lies above ink and parchment above parchment."""
    # Glosses written two lines to one repeat at the spacing too, but vanish in this blur.
    along = cv2.blur(weights, (round(2 * spacing / _STRIP), spacing // 2))
    ripple = along - cv2.blur(along, (1, spacing))
    likeness = cv2.blur(np.roll(ripple, spacing // 2, axis=0) * np.roll(ripple, -spacing // 2, axis=0), (1, spacing))
    return np.asarray(likeness / max(np.percentile(likeness[weights > 0], 90), 1e-3))


def _blocks(strong: Raster, spacing: int) -> Raster:
    """Keeps the blocks that are wide enough for a column."""
    step = spacing / _STRIP
    size = round(3 * step) | 1, spacing // 2 | 1
    blocks = list(pieces(widen(narrow(strong, *size), *size)))
    widest = max((block.shape[1] for _, block in blocks), default=0)
    kept = np.zeros_like(strong)
    for box, block in blocks:
        # The columns of a page are about equally wide, and its margins are narrower.
        if block.shape[1] >= min(widest / 2, 9 * step):
            kept[box] |= block
    return kept


def _rows(ruled: Raster, likeness: Raster, weights: Raster, amounts: Raster, spacing: int) -> tuple[int, int]:
    """The top and bottom of a column, which goes on beyond its clearly ruled part."""
    top, bottom = np.flatnonzero(ruled.any(axis=1))[[0, -1]].tolist()
    # Glosses between the lines weaken the likeness.
    alike = likeness.mean(axis=1) - 0.05
    # A heading, or a line that stands alone, is not at the spacing, but its letters are no smaller.
    large = (weights / weights[ruled].mean() - 0.85 * amounts / amounts[ruled].mean()).mean(axis=1) - 0.005
    for gains, lines in (alike, 8), (large, 4):
        top = max(0, top - _reach(gains[:top][::-1][: lines * spacing], spacing))
        bottom += _reach(gains[bottom:][: lines * spacing], spacing)
    return top, bottom


def _reach(gains: Raster, spacing: int) -> int:
    """How many rows to add, so as to take in the best of these lines if it is good enough."""
    start, end = best_stretch(gains)
    is_worth_it = gains[start:end].sum() > 0.04 * spacing + 0.3 * max(0, -gains[:start].sum())
    return spacing // 2 + (end if is_worth_it else _best_start(gains[:spacing]))


def _best_start(gains: Raster) -> int:
    """How many of the first gains have the greatest sum."""
    return int(np.r_[0, gains.cumsum()].argmax())


def _emptiest(crowding: Raster) -> int:
    """The nearest place that is about as bare as any."""
    return int((crowding <= crowding.min() + 0.05 * np.ptp(crowding)).argmax()) if crowding.size else 0
