"""Labels red pixels as decoration and other dark ones as main text. It needs a colour scan."""

import numpy as np
from PIL import Image

from diva_methods.manuscript import layout_task
from diva_methods.manuscript.images import Label, write_labels


def main() -> None:
    arguments = layout_task.parser(__doc__).parse_args()
    with Image.open(arguments.image) as scan:
        if scan.mode != "RGB":
            raise SystemExit(f"This method tells inks apart by colour, and needs an RGB scan, not mode {scan.mode}.")
        red, green, _ = map(np.asarray, scan.split())
    dark = green < 0.65 * np.percentile(green, 75)
    labels = np.full(green.shape, Label.BACKGROUND, np.uint8)
    labels[dark] = Label.MAIN_TEXT
    labels[dark & (red // 2 > green) & (red > 100)] = Label.DECORATION
    write_labels(labels, arguments.layout)


if __name__ == "__main__":
    main()
