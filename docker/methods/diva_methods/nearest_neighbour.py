"""The ImageCLEF 2005 baseline: each image takes the class of the nearest training image, at 32×32 pixels."""

import argparse
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIDE = 32


def thumbnail(path: Path) -> NDArray[np.float64]:
    """Grey values from 0 to 1, whatever the image's shape and depth."""
    with Image.open(path) as image:
        white = 65535 if image.mode.startswith("I") else 255
        small = image.convert("F").resize((SIDE, SIDE), Image.Resampling.BOX)
    return np.asarray(small, dtype=np.float64).ravel() / white


class Classifier:
    def __init__(self, training: Path, classes: int) -> None:
        """`training` holds image/ITEM.png and class/ITEM.txt."""
        paths = sorted((training / "image").iterdir())
        self.classes = classes
        self.labels = np.array([int((training / "class" / f"{path.stem}.txt").read_text()) for path in paths])
        if not set(self.labels) <= set(range(1, classes + 1)):
            raise ValueError(f"its classes run from {self.labels.min()} to {self.labels.max()}, not 1 to {classes}")
        self.images = np.stack([thumbnail(path) for path in paths])
        self.squares = np.einsum("ij,ij->i", self.images, self.images)

    def confidences(self, image: NDArray[np.float64]) -> NDArray[np.float64]:
        """Falls with the distance to each class's nearest image, and is 0 for a class that has none."""
        distances = np.sqrt(np.maximum(self.squares - 2 * (self.images @ image) + image @ image, 0))
        confidences = np.zeros(self.classes)
        np.maximum.at(confidences, self.labels - 1, 1 / (1 + distances))
        return confidences


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="a folder of images to classify")
    parser.add_argument("training", type=Path, help="a folder with image/ITEM.png and class/ITEM.txt")
    parser.add_argument("output", type=Path, help="a folder that gets ITEM.txt for each image")
    parser.add_argument("--classes", type=int, default=57)
    arguments = parser.parse_args(argv)
    try:
        classifier = Classifier(arguments.training, arguments.classes)
    except (OSError, ValueError) as error:
        sys.exit(f"The training split cannot be used: {error}")
    arguments.output.mkdir(exist_ok=True)
    for path in sorted(arguments.images.iterdir()):
        try:
            confidences = classifier.confidences(thumbnail(path))
        except (OSError, Image.DecompressionBombError) as error:
            # This item gets no output and fails, and the others go on.
            print(f"{path.name} cannot be read: {error}", file=sys.stderr)
        else:
            (arguments.output / f"{path.stem}.txt").write_text(" ".join(map(str, confidences.tolist())) + "\n")


if __name__ == "__main__":
    main()
