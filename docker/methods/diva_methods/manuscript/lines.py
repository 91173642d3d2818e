"""Finds the main text's lines, and the ink that belongs to each."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import cv2
import numpy as np

from diva_methods.manuscript.bends import along, bands, follow
from diva_methods.manuscript.ends import find_spans
from diva_methods.manuscript.gutters import left_of_gutter
from diva_methods.manuscript.hands import Hands, stems
from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.ink import WORKING_SIZE, Ink, find_ink
from diva_methods.manuscript.letters import body_rows, own_ink
from diva_methods.manuscript.masks import pieces_with, widen
from diva_methods.manuscript.ornaments import find_ornaments
from diva_methods.manuscript.ruling import Ruling, find_ruling

_LONGEST_STEM, _LONGEST_DASH = WORKING_SIZE // 20 + 1, WORKING_SIZE // 8 + 1


@dataclass(frozen=True)
class Line:
    """All coordinates are in pixels of the page at its working size."""

    baseline: Raster
    # The coordinates of the line's ink.
    xs: Raster
    ys: Raster
    # The band of the small letters, as a row (x, top, bottom) for each x. It also holds ink too pale to be found.
    body: Raster


def find_lines_within(scan: Raster, regions: list[Raster]) -> Iterator[tuple[list[Line], Raster]]:
    """The lines inside each outline, and the factors that take their x and y back to the scan's pixels."""
    ink = find_ink(scan)
    scale = np.divide(scan.shape[1::-1], ink.mask.shape[::-1])
    writing = ink.mask & ~find_ornaments(ink)
    for region in regions:
        inside = cv2.fillPoly(np.zeros(ink.mask.shape, np.uint8), [np.rint(region / scale).astype(np.int32)], (1,))
        # The ends of strokes that reach in from outside are not the region's writing.
        yield find_lines(ink, (inside > 0) & pieces_with(writing, inside > 0, share=1 / 3)), scale


def find_lines(ink: Ink, area: Raster) -> list[Line]:
    """Column by column, and from top to bottom. `area` marks where to look."""
    left, top, width, height = cv2.boundingRect((area & ink.mask).astype(np.uint8))
    if not width:
        return []
    box = np.s_[top : top + height, left : left + width]
    part = Ink(*(getattr(ink, field.name)[box] for field in fields(ink)))
    mask = _without_bars(part.mask & area[box])
    weight = stems(mask & (part.thickness > 0))
    ruling = find_ruling(weight)
    if (half := left_of_gutter(weight, ruling)) is not None:
        is_left = np.zeros_like(area)
        is_left[box] = half
        return find_lines(ink, area & is_left) + find_lines(ink, area & ~is_left)
    return _joined(list(_column(part, mask, weight, ruling, (left, top))), ink.mask)


def _without_bars(mask: Raster) -> Raster:
    """Drops straight strokes too long for a letter: a frame, the fold's shadow, or the shaft of an initial."""
    for marks, size in (widen(mask, 3, 1), (_LONGEST_STEM, 1)), (mask, (1, _LONGEST_DASH)):
        bars = cv2.morphologyEx(marks.astype(np.uint8), cv2.MORPH_OPEN, np.ones(size, np.uint8), borderValue=(0,))
        mask = mask & (bars == 0)
    return mask


def _column(ink: Ink, mask: Raster, weight: Raster, ruling: Ruling, corner: tuple[int, int]) -> Iterator[Line]:
    """A first guess at the lines shows what the main hand is like, and that hand shows where the lines are."""
    if not ruling.rules:
        return
    count, pieces = cv2.connectedComponents(mask.astype(np.uint8))

    def samples(paths: Raster, spans: list[slice]) -> tuple[Raster, Raster]:
        """The lines' bands, and the ink that touches none of them."""
        on_lines = bands(paths, spans, ruling.x_height // 2, len(mask))
        return on_lines, mask & (np.bincount(pieces[on_lines], minlength=count) == 0).take(pieces)

    on_lines, loose = samples(follow(weight, ruling), [slice(None)] * len(ruling.rules))
    hands = Hands(ink, weight, on_lines, ruling)
    votes = hands.votes(on_lines, loose)
    weight = np.sqrt(weight) * np.maximum(votes + 0.5, 0)
    ruling = find_ruling(weight)
    if not ruling.rules:
        return
    paths = follow(weight, ruling)
    on_lines, loose = samples(paths, find_spans(votes, ink.darkness, paths, ruling))
    votes = hands.votes(on_lines, loose)
    reach = max(ruling.x_height, int(ruling.spacing * 0.6))
    layers = [along(layer, paths, reach) for layer in (mask, votes, loose)]
    for number, span in enumerate(find_spans(votes, ink.darkness, paths, ruling)):
        if span.stop:
            xs, path = np.arange(span.start, span.stop) + corner[0], paths[number, span] + corner[1]
            yield _line(xs, path, [layer[number, :, span] for layer in layers], ruling.x_height)


def _line(xs: Raster, path: Raster, layers: list[Raster], x_height: int) -> Line:
    band, votes, loose = layers
    top, bottom = body_rows(votes, x_height)
    rows, columns = np.nonzero(own_ink(band, votes, loose, top, bottom))
    first_row = np.rint(path).astype(int) - len(band) // 2
    body = np.column_stack([xs, first_row + top, first_row + bottom])
    return Line(_baseline(body, x_height), xs[columns], first_row[columns] + rows, body)


def _baseline(body: Raster, x_height: int) -> Raster:
    """Two points for a line that is nearly straight, and more for one that is not."""
    xs, ys = body[:, 0], body[:, 2] + 1
    straight = np.polyval(np.polyfit(xs, ys, 1), xs)
    if np.abs(straight - ys).max() <= x_height / 4:
        return np.column_stack([xs, straight])[[0, -1]]
    return np.asarray(cv2.approxPolyDP(np.column_stack([xs, ys]).astype(np.int32), x_height / 8, closed=False)[:, 0])


def _joined(lines: list[Line], mask: Raster) -> list[Line]:
    """A heading in large letters may lie across two rules. Its stems then run from the one line into the other."""
    joined = lines[:1]
    for lower in lines[1:]:
        upper = joined[-1]
        xs, above, below = np.intersect1d(upper.body[:, 0], lower.body[:, 0], assume_unique=True, return_indices=True)
        ys = np.linspace(upper.body[above, 1:].mean(axis=1), lower.body[below, 1:].mean(axis=1), 12)
        inked = mask[ys.astype(int).clip(0, len(mask) - 1), xs]
        is_most = 2 * len(xs) > max(len(upper.body), len(lower.body))
        if is_most and inked.all(axis=0).sum() > 0.25 * max(inked[0].sum(), inked[-1].sum()):
            xs = np.union1d(upper.body[:, 0], lower.body[:, 0])
            tops, bottoms = np.interp(xs, *upper.body.T[:2]), np.interp(xs, *lower.body.T[::2])
            body = np.column_stack([xs, tops, bottoms]).astype(int)
            baseline = _baseline(body, int(np.mean(bottoms - tops)))
            joined[-1] = Line(baseline, np.append(upper.xs, lower.xs), np.append(upper.ys, lower.ys), body)
        else:
            joined.append(lower)
    return joined
