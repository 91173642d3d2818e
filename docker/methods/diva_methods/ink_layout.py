"""Labels each pixel of a manuscript page as background, main text, comment or decoration.

To start a method of your own, copy this file and rewrite `label`.
"""

import cv2
import numpy as np

from diva_methods.manuscript import layout_task
from diva_methods.manuscript.images import Label, Raster, read_image, write_labels
from diva_methods.manuscript.ink import DEFAULT_WINDOW, find_ink
from diva_methods.manuscript.lines import find_column, find_lines
from diva_methods.manuscript.ornaments import find_ornaments


def label(scan: Raster, window: int) -> Raster:
    """One `Label` for each pixel of the scan."""
    ink = find_ink(scan, window)
    ornaments = find_ornaments(ink)
    labels = np.full(ink.mask.shape, Label.BACKGROUND, np.uint8)
    labels[ink.mask] = Label.COMMENT
    for line in find_lines(ink, find_column(ink, ~ornaments)):
        labels[line.ys, line.xs] = Label.MAIN_TEXT
    labels[ink.red] |= np.uint8(Label.DECORATION)
    labels[ink.mask & ornaments] = Label.DECORATION
    height, width = scan.shape[:2]
    return cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def main() -> None:
    parser = layout_task.parser(__doc__)
    parser.add_argument("--window", type=int, default=DEFAULT_WINDOW, help="a width that no pen stroke reaches")
    arguments = parser.parse_args()
    write_labels(label(read_image(arguments.image), arguments.window), arguments.layout)


if __name__ == "__main__":
    main()
