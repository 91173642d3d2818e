"""Labels each pixel of a manuscript page as background, main text, comment or decoration.

To start a method of your own, copy this file and rewrite `label`.
"""

import cv2
import numpy as np

from diva_methods.manuscript import layout_task
from diva_methods.manuscript.blemishes import find_blemishes
from diva_methods.manuscript.column import find_columns
from diva_methods.manuscript.comments import LETTER_GAP, THIN_INK, find_additions, find_comments, pale_strokes
from diva_methods.manuscript.images import Label, Raster, read_image, write_labels
from diva_methods.manuscript.ink import DEFAULT_WINDOW, Ink, find_ink
from diva_methods.manuscript.lines import Line, find_lines
from diva_methods.manuscript.masks import pieces_with, widen
from diva_methods.manuscript.ornaments import find_ornaments

# These sizes are in pixels of the page at its working size.
_WIDEST_RIM, _SURROUNDINGS = 3, (29, 29)


def label(scan: Raster, window: int) -> Raster:
    """One `Label` for each pixel of the scan."""
    ink = find_ink(scan, window)
    ornaments = find_ornaments(ink)
    blemishes = find_blemishes(ink)
    writing = ink.mask & ~ornaments & ~blemishes
    columns, spacing = find_columns(writing & (ink.thickness > 0))
    lines = []
    for box in columns:
        column = np.zeros_like(writing)
        column[box] = True
        lines += find_lines(ink, pieces_with(writing, column, share=0.5))
    main_text = _main_text(ink, writing, lines, spacing)

    labels = np.zeros(writing.shape, np.uint8)
    labels[main_text] = Label.MAIN_TEXT
    # Beside a black main text, a pale gloss is too light to pass for ink.
    pale = pale_strokes(ink.darkness, THIN_INK) & ~blemishes & ~widen(main_text | ornaments | ink.red, 9)
    labels[find_comments(ink, writing & ~main_text | pale, main_text)] = Label.COMMENT
    # Accents and stops go with the nearest writing.
    labels |= _spread(labels, spacing // 4) * writing
    labels[ink.red | ornaments] |= np.uint8(Label.DECORATION)
    for line in lines:
        if _is_touched_with_red(ink, line, spacing):
            labels[line.ys, line.xs] |= np.uint8(Label.DECORATION)
    return _on_strokes(labels, ink, scan.shape[1::-1])


def _main_text(ink: Ink, writing: Raster, lines: list[Line], spacing: int) -> Raster:
    """The lines, with what belongs to them though it was left out of their outlines."""
    main_text, bodies = np.zeros_like(writing), np.zeros(writing.shape, np.uint8)
    for line in lines:
        main_text[line.ys, line.xs] = True
        cv2.fillPoly(bodies, [np.vstack([line.body[:, :2], line.body[::-1, ::2]]).astype(np.int32)], (1,))
    rest = writing & ~main_text
    last_letters = rest & pieces_with(widen(rest, LETTER_GAP, 9), widen(bodies, 3 * spacing, 17), share=0.7)
    red_capitals = pieces_with(writing & ink.red, widen(main_text, spacing, 5))
    return np.asarray((main_text | last_letters | red_capitals) & ~find_additions(ink, lines, spacing))


def _is_touched_with_red(ink: Ink, line: Line, spacing: int) -> bool:
    """Whether the line is a heading in dark capitals, most of which are filled with red."""
    is_red = ink.red[line.ys, line.xs]
    is_near_red = widen(np.bincount(line.xs, is_red)[None] > 0, spacing, 1)[0, line.xs]
    return bool(is_red.mean() < 0.7 and is_near_red[~is_red].mean() > 0.6)


def _on_strokes(labels: Raster, ink: Ink, size: tuple[int, ...]) -> Raster:
    """The labels at the scan's size. A stroke reaches as far as it is darker than its surroundings."""
    surroundings = cv2.blur(cv2.blur(ink.darkness, _SURROUNDINGS), _SURROUNDINGS)
    excess = np.maximum(ink.darkness - surroundings, np.where(ink.mask, np.float32(0.05), np.float32(-1)))
    is_stroke = cv2.resize(np.clip(128 + 255 * excess, 0, 255).astype(np.uint8), size) >= 128
    labels = cv2.resize(_spread(labels, _WIDEST_RIM), size, interpolation=cv2.INTER_NEAREST_EXACT)
    labels *= is_stroke
    return np.maximum(labels, np.uint8(Label.BACKGROUND), out=labels)


def _spread(labels: Raster, reach: int) -> Raster:
    """Gives each bare pixel the nearest label, if it is within reach."""
    nearest = labels.copy()
    for step in range(reach):
        # Crosses and squares in turn grow a nearly round patch.
        grown = cv2.dilate(nearest, cv2.getStructuringElement(cv2.MORPH_RECT if step % 2 else cv2.MORPH_CROSS, (3, 3)))
        nearest |= grown * (nearest == 0)
    return nearest


def main() -> None:
    parser = layout_task.parser(__doc__)
    parser.add_argument("--window", type=int, default=DEFAULT_WINDOW, help="a width that no pen stroke reaches")
    arguments = parser.parse_args()
    write_labels(label(read_image(arguments.image), arguments.window), arguments.layout)


if __name__ == "__main__":
    main()
