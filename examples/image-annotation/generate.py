"""Writes synthetic radiographs in the layout of ImageCLEF 2005: `python generate.py DIR`."""

import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter

CLASSES = 57
TRAINING_IMAGES_PER_CLASS = 2
TEST_IMAGES = 12


def draw(label: int, chance: random.Random) -> Image.Image:
    """Each class has its own arrangement of bones, which each image shifts a little."""
    anatomy = random.Random(label)
    width, height = chance.randint(80, 128), chance.randint(80, 128)
    image = Image.new("L", (width, height), chance.randint(10, 40))
    for _ in range(3):
        ends = [(anatomy.random() + chance.gauss(0, 0.05)) * side for side in (width, height) * 2]
        ImageDraw.Draw(image).line(ends, fill=chance.randint(170, 240), width=anatomy.randint(8, 18))
    return image.filter(ImageFilter.GaussianBlur(2))


def generate(folder: Path) -> None:
    chance = random.Random(2005)
    numbers = iter(chance.sample(range(1000, 10000), 9000))
    for label in range(1, CLASSES + 1):
        (training := folder / f"Train{label:02}").mkdir(parents=True, exist_ok=True)
        for _ in range(TRAINING_IMAGES_PER_CLASS):
            draw(label, chance).save(training / f"{next(numbers)}.png")
    (folder / "results").mkdir(exist_ok=True)
    for split in ("practice", "test"):
        (folder / split).mkdir(exist_ok=True)
        truth = {next(numbers): chance.randint(1, CLASSES) for _ in range(TEST_IMAGES)}
        run = ["# A sample run, which gets every fourth image wrong."]
        for position, (number, label) in enumerate(truth.items(), 1):
            draw(label, chance).save(folder / split / f"{number}.png")
            guess = label if position % 4 else label % CLASSES + 1
            run.append(" ".join([str(number), *("1" if one == guess else "0" for one in range(1, CLASSES + 1))]))
        (folder / f"{split}-classes.txt").write_text("".join(f"{number} {label}\n" for number, label in truth.items()))
        (folder / "results" / f"{split}.txt").write_text("\n".join(run) + "\n")
    (folder / "competition.yaml").write_bytes(Path(__file__).with_name("competition.yaml").read_bytes())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    generate(Path(sys.argv[1]))
