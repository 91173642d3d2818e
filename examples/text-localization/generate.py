"""Writes a small synthetic word localization competition: python generate.py DIR"""

import argparse
import random
import zipfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter, ImageFont

SPLITS = {"training": 3, "test": 4}
WIDTH, HEIGHT, MARGIN = 900, 640, 50
VOCABULARY = "a bridge by evening harbour in letter market monsoon of paper river school station the village 1,200"

Word = tuple[tuple[int, ...], str]


def draw_page(rng: random.Random) -> tuple[Image.Image, list[Word]]:
    """Some words stand too close to part easily, and some are smudged and marked as don't-care."""
    image = Image.new("L", (WIDTH, HEIGHT), 235)
    draw = ImageDraw.Draw(image)
    size = rng.randint(22, 30)
    font = ImageFont.load_default(size)
    words = []
    for y in range(MARGIN, HEIGHT - MARGIN, 2 * size):
        x = MARGIN
        while x < WIDTH - MARGIN - 5 * size:
            text = rng.choice(VOCABULARY.split())
            draw.text((x, y), text, font=font, fill=rng.randint(10, 70))
            box = left, top, right, bottom = tuple(map(int, draw.textbbox((x, y), text, font=font)))
            if rng.random() < 0.06:
                image.paste(image.crop((left, top, right, bottom)).filter(ImageFilter.GaussianBlur(3)), (left, top))
                text = "###"
            words.append((box, text))
            x = right + (1 if rng.random() < 0.05 else size // 2)
    return image, words


def sample_detections(rng: random.Random, words: list[Word]) -> str:
    """The truth with words lost and edges moved; the further moved, the lower the score."""
    lines = []
    for box, _ in rng.sample(words, len(words) * 9 // 10):
        error = rng.randint(0, 6)
        x0, y0, x1, y1 = (edge + rng.randint(-error, error) for edge in box)
        lines.append(f"{min(x0, x1)},{min(y0, y1)},{max(x0, x1)},{max(y0, y1)},{rng.uniform(0.6, 1) - error / 15:.3f}")
    return "\r\n".join(lines) + "\r\n"


def generate(folder: Path) -> None:
    (folder / "sample-results").mkdir(parents=True, exist_ok=True)
    for number, (split, count) in enumerate(SPLITS.items(), 1):
        rng = random.Random(split)
        images, truth = folder / "data" / split / "images", folder / "data" / split / "gt"
        images.mkdir(parents=True, exist_ok=True)
        truth.mkdir(exist_ok=True)
        with zipfile.ZipFile(folder / "sample-results" / f"{split}.zip", "w") as results:
            for name in (f"Printed_synthetic_{100 * number + index}" for index in range(count)):
                image, words = draw_page(rng)
                image.save(images / f"{name}.jpg", quality=85)
                (truth / f"{name}.txt").write_text("".join('{},{},{},{},"{}"\r\n'.format(*b, t) for b, t in words))
                results.writestr(f"detections/{name}.txt", sample_detections(rng, words))
    (folder / "competition.yaml").write_bytes(Path(__file__).with_name("competition.yaml").read_bytes())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    generate(parser.parse_args().folder)
