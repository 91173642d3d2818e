"""Labels every pixel as background: the score that any layout method must beat."""

import numpy as np

from diva_methods.manuscript import layout_task
from diva_methods.manuscript.images import Label, read_image, write_labels


def main() -> None:
    arguments = layout_task.parser(__doc__).parse_args()
    write_labels(np.full(read_image(arguments.image).shape[:2], Label.BACKGROUND, np.uint8), arguments.layout)


if __name__ == "__main__":
    main()
