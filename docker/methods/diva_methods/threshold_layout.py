"""Labels every pixel that is darker than one threshold for the whole image as main text."""

import cv2
import numpy as np

from diva_methods.manuscript import layout_task
from diva_methods.manuscript.images import Label, read_image, write_labels


def main() -> None:
    arguments = layout_task.parser(__doc__).parse_args()
    grey = cv2.cvtColor(read_image(arguments.image), cv2.COLOR_BGR2GRAY)
    _, light = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)
    write_labels(np.where(light, np.uint8(Label.BACKGROUND), np.uint8(Label.MAIN_TEXT)), arguments.layout)


if __name__ == "__main__":
    main()
