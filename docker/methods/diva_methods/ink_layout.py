"""Labels each pixel of a manuscript page as background, main text, comment or decoration.

To start a method of your own, copy this file and rewrite `label`.
"""

import cv2
import numpy as np

from diva_methods.manuscript import layout_task
from diva_methods.manuscript.column import find_column
from diva_methods.manuscript.images import Label, Raster, read_image, write_labels
from diva_methods.manuscript.ink import DEFAULT_WINDOW, find_ink
from diva_methods.manuscript.lines import find_lines
from diva_methods.manuscript.ornaments import find_ornaments

# These sizes are in pixels of the page at its working size.
_LETTER_GAP, _SHORTEST_GLOSS = 21, 60
_ACCENT_REACH = 25
_SHORTEST_FOLD = 121


def label(scan: Raster, window: int) -> Raster:
    """One `Label` for each pixel of the scan."""
    ink = find_ink(scan, window)
    ornaments = find_ornaments(ink)
    main_text = np.zeros_like(ink.mask)
    for line in find_lines(ink, find_column(ink, ~ornaments)):
        main_text[line.ys, line.xs] = True
    rest = ink.mask & ~main_text & ~ornaments
    comments = _words(rest)
    main_text |= rest & ~comments & _widen(main_text, _ACCENT_REACH, _ACCENT_REACH)
    decoration = ink.mask & ornaments | ink.red & (main_text | comments)

    labels = np.zeros(ink.mask.shape, np.uint8)
    for kind, mask in (Label.COMMENT, comments), (Label.DECORATION, decoration), (Label.MAIN_TEXT, main_text):
        # A stroke's pale rim belongs to it, though it is too light to pass for ink.
        labels[_widen(mask, 3, 3)] |= np.uint8(kind)
    labels[labels == 0] = Label.BACKGROUND
    height, width = scan.shape[:2]
    return cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def _words(marks: Raster) -> Raster:
    """Keeps the marks that stand side by side like letters, and drops accents, blots and the fold's shadow."""
    fold = cv2.erode(_widen(marks, 3, 3).astype(np.uint8), np.ones((_SHORTEST_FOLD, 1), np.uint8))
    marks = marks & ~_widen(fold, _LETTER_GAP, _SHORTEST_FOLD)
    count, groups, stats, _ = cv2.connectedComponentsWithStats(_widen(marks, _LETTER_GAP, 3).astype(np.uint8))
    width, height = stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT]
    stroke_starts = marks & ~np.roll(marks, 1, axis=1)
    strokes_in_a_row = np.bincount(groups[stroke_starts], minlength=count) / height
    return np.asarray(marks & ((width > _SHORTEST_GLOSS) & (strokes_in_a_row > 2.5))[groups.astype(np.intp)])


def _widen(mask: Raster, width: int, height: int) -> Raster:
    return cv2.dilate(mask.astype(np.uint8), np.ones((height, width), np.uint8)) > 0


def main() -> None:
    parser = layout_task.parser(__doc__)
    parser.add_argument("--window", type=int, default=DEFAULT_WINDOW, help="a width that no pen stroke reaches")
    arguments = parser.parse_args()
    write_labels(label(read_image(arguments.image), arguments.window), arguments.layout)


if __name__ == "__main__":
    main()
