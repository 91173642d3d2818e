"""Checks a COCO `segmentation`, and turns it into the run lengths that pycocotools works with.

That library's C code trusts its input: it loops forever on runs that do not fill the page, and reads past a cut text.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from diva_evaluators.region_detection.coco_files import Box, Malformed

MAX_PIXELS = 160_000_000
MAX_POLYGONS = 1000
# In pixels. pycocotools needs 80 bytes for each pixel of an outline.
MAX_OUTLINE = 1_000_000
MAX_OUTLINES_PER_PAGE = 50_000_000
# pycocotools writes one byte too far if every run takes 6 characters, which runs of this length do.
_LONG_RUN = 2**24

Size = tuple[int, int]
# {"size": [height, width], "counts": compressed text}
Mask = Any


class MaskReader:
    """Reads the masks of one file for a page of this width and height. Without a size it can only `check`."""

    def __init__(self, size: Size | None) -> None:
        self._size, self._outlines = size, 0.0

    def check(self, segmentation: Any) -> list[NDArray[np.float64]] | NDArray[np.int64]:
        """Returns the polygons, or else the runs. Raises `Malformed`."""
        if not isinstance(segmentation, dict):
            return self._polygons(segmentation)
        match segmentation.get("size"):
            case [int(height), int(width)] if min(height, width) > 0 and height * width <= MAX_PIXELS:
                if self._size not in (None, (width, height)):
                    raise Malformed(
                        f"has a mask of the size [{height}, {width}], but the page's [height, width] is "
                        f"{list(self._size or ())[::-1]}. Scale the mask to the page before encoding it."
                    )
            case _:
                raise Malformed(f"has a mask whose `size` is not [height, width], of at most {MAX_PIXELS:,} pixels.")
        runs = _runs(segmentation.get("counts"))
        if runs.min() < 0 or runs.max() > MAX_PIXELS or runs.sum() != height * width:
            raise Malformed("has a mask whose `counts` do not add up to its height times its width.")
        return runs

    def read(self, segmentation: Any) -> Mask:
        parts = self.check(segmentation)
        if not isinstance(parts, list):
            if isinstance(segmentation["counts"], str):
                return segmentation
            # Empty runs at the end take few characters, and change nothing.
            padded: Any = {"size": segmentation["size"], "counts": parts.tolist() + [0] * 4}
            return coco_mask.frPyObjects(padded, *segmentation["size"])
        if self._size is None or self._size[0] * self._size[1] > MAX_PIXELS:
            raise Malformed(f"has a polygon, so its image needs a width and height, of at most {MAX_PIXELS:,} pixels.")
        width, height = self._size
        if width * height > 3 * _LONG_RUN and parts and _spans_to_last_pixel(np.concatenate(parts), self._size):
            raise Malformed("has polygons as tall as a page that is too large for those. Write the mask as RLE.")
        polygons: Any = [part.ravel() for part in parts] or [[0.0] * 6]
        return coco_mask.merge(coco_mask.frPyObjects(polygons, height, width))

    def _polygons(self, segmentation: Any) -> list[NDArray[np.float64]]:
        if not isinstance(segmentation, list):
            raise Malformed("has a `segmentation` that is neither a list of polygons nor an RLE object.")
        listed = segmentation if isinstance(segmentation[0], list) else [segmentation]
        if len(listed) > MAX_POLYGONS:
            raise Malformed(f"has more than the limit of {MAX_POLYGONS} polygons. Write the mask as RLE.")
        try:
            flat = [np.array(part, dtype=float) for part in listed]
            if any(part.ndim != 1 or not (np.abs(part) <= MAX_OUTLINE).all() for part in flat):
                raise ValueError
            parts = [part.reshape(-1, 2) for part in flat]
        except (TypeError, ValueError, OverflowError):
            raise Malformed("has a polygon that is not [x1, y1, x2, y2, ...], in finite numbers of pixels.") from None
        if len(parts) > 2 and all(len(part) == 1 for part in parts):
            raise Malformed("has a list of points as its `segmentation`. Write [[x1, y1, x2, y2, ...]].")
        # Fewer than three points cover nothing.
        parts = [part for part in parts if len(part) > 2]
        outline = sum(np.abs(np.diff(part, axis=0, append=part[:1])).max(axis=1).sum() for part in parts)
        self._outlines += outline
        if outline > MAX_OUTLINE or self._outlines > MAX_OUTLINES_PER_PAGE:
            raise Malformed(
                f"passes the limit for the length of outlines, {MAX_OUTLINE:,} pixels for a mask and "
                f"{MAX_OUTLINES_PER_PAGE:,} for a page. Write the masks as RLE."
            )
        return parts


def polygon_of(box: Box) -> list[list[float]]:
    left, top, width, height = box
    return [[left, top, left, top + height, left + width, top + height, left + width, top]]


def box_and_area(mask: Mask) -> tuple[Box, float]:
    area = float(coco_mask.area(mask))
    return coco_mask.toBbox(mask).tolist() if area else [0.0] * 4, area


def outlines(mask: Mask) -> list[list[list[int]]]:
    """The outer edge of each part. Only the columns that the mask touches are decoded."""
    import cv2

    height, runs = (
        mask["size"][0],
        _runs(mask["counts"] if isinstance(mask["counts"], str) else mask["counts"].decode()),
    )
    left, runs[0] = divmod(int(runs[0]), height)
    runs = runs[: np.flatnonzero(runs[1::2]).max(initial=-1) * 2 + 2]
    if not len(runs):
        return []
    runs = np.append(runs, -runs.sum() % height)
    columns = np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), runs).reshape(-1, height)
    contours, _ = cv2.findContours(columns, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(0, left))
    return [contour[:, 0, ::-1].tolist() for contour in contours]


def _spans_to_last_pixel(points: NDArray[np.float64], size: Size) -> bool:
    """Only such a mask can consist of four long runs, and a rectangle never does."""
    return bool(len(points) > 5 and points[:, 1].min() <= 1 and (points.max(axis=0) >= np.subtract(size, 1)).all())


def _runs(counts: Any) -> NDArray[np.int64]:
    if counts and isinstance(counts, list) and all(type(run) is int and abs(run) <= MAX_PIXELS for run in counts):
        return np.array(counts, dtype=np.int64)
    if not (counts and isinstance(counts, str) and counts.isascii()):
        raise Malformed("has a mask whose `counts` are neither a text nor a list of run lengths.")
    # Each character holds five bits of a signed number, and a sixth that says whether the number goes on.
    codes = np.frombuffer(counts.encode(), dtype=np.uint8) - np.uint8(48)
    ends = np.flatnonzero(codes < 32)
    lengths = ends - np.concatenate(([-1], ends[:-1]))
    if codes.max() > 63 or codes[-1] >= 32 or lengths.max() > 6:
        advice = " Decode the bytes with .decode(), not str()." if counts.startswith("b'") else ""
        raise Malformed(f"has a mask whose `counts` are not COCO's compressed RLE.{advice}")
    starts = ends - lengths + 1
    shifts = 5 * (np.arange(len(codes)) - np.repeat(starts, lengths))
    runs: NDArray[np.int64] = np.add.reduceat((codes & 31) << shifts, starts) - ((codes[ends] >= 16) << 5 * lengths)
    # From the fourth on, a number is the difference from the run before the last.
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs
