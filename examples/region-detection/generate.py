"""Writes a small synthetic region detection competition, in COCO's layout: python generate.py DIR"""

import argparse
import json
import random
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont

SPLITS = {"val": 6, "test": 8}
CLASSES = {"text": 1, "title": 2, "table": 3, "figure": 4}
WIDTH, HEIGHT, MARGIN, GAP, LINE = 612, 792, 50, 24, 14
WORDS = "we measure the flow of water in each sample and compare it with an earlier model of this river"

Entry = dict[str, Any]


def draw_block(draw: ImageDraw.ImageDraw, rng: random.Random, kind: str, x: int, y: int, width: int) -> list[int]:
    """Returns the block's outline. A paragraph's last line is short, so its outline is not its box."""
    rows = 1 if kind == "title" else rng.randint(4, 9)
    right, bottom = x + width, y + rows * LINE + (6 if kind == "title" else 0)
    last = right if kind in ("table", "figure") else x + int(width * rng.uniform(0.4, 0.9))
    font = ImageFont.load_default(16 if kind == "title" else 10)
    if kind == "figure":
        draw.rectangle((x, y, right, bottom), outline=0, fill=235)
        draw.line([(step, rng.randint(y + 5, bottom - 5)) for step in range(x + 5, right, 20)], fill=40, width=2)
    for top in range(y, y + rows * LINE, LINE) if kind != "figure" else ():
        if kind == "table":
            for column in range(4):
                draw.rectangle(
                    (left := x + column * width // 4, top, x + (column + 1) * width // 4, top + LINE), outline=0
                )
                draw.text((left + 8, top + 1), f"{rng.uniform(0, 99):.2f}", font=font, fill=0)
            continue
        words = rng.choices(WORDS.split(), k=30)
        while x + draw.textlength(" ".join(words), font) > (last if top == y + (rows - 1) * LINE else right):
            words.pop()
        draw.text((x, top), " ".join(words), font=font, fill=0)
    if kind == "text":
        return [x, y, right, y, right, bottom - LINE, last, bottom - LINE, last, bottom, x, bottom]
    return [x, y, last, y, last, bottom, x, bottom]


def draw_page(rng: random.Random) -> tuple[Image.Image, list[Entry]]:
    image, regions = Image.new("L", (WIDTH, HEIGHT), 255), []
    draw, width = ImageDraw.Draw(image), (WIDTH - 2 * MARGIN - GAP) // 2
    for x in (MARGIN, MARGIN + width + GAP):
        y = MARGIN
        while y < HEIGHT - MARGIN - 9 * LINE:
            [kind] = rng.choices(list(CLASSES), weights=(5, 2, 1, 1))
            outline = draw_block(draw, rng, kind, x, y, width)
            xs, ys = outline[::2], outline[1::2]
            area = sum(xs[i - 1] * ys[i] - xs[i] * ys[i - 1] for i in range(len(xs))) / 2
            box = [x, y, max(xs) - x, max(ys) - y]
            regions.append({"category_id": CLASSES[kind], "bbox": box, "segmentation": [outline], "area": area})
            y = max(ys) + GAP
    return image, regions


def sample_results(rng: random.Random, annotations: list[Entry]) -> list[Entry]:
    """The truth with regions lost, classes confused and edges moved; the further moved, the lower the score."""
    results = []
    for region in rng.sample(annotations, len(annotations) * 9 // 10):
        error = rng.uniform(0, 10)
        results.append(
            {
                "image_id": region["image_id"],
                "category_id": region["category_id"] if rng.random() < 0.9 else rng.choice(list(CLASSES.values())),
                "bbox": [round(value + rng.uniform(-error, error), 1) for value in region["bbox"]],
                "score": round(rng.uniform(0.6, 1) - error / 25, 3),
            }
        )
    return results


def generate(folder: Path) -> None:
    for part in ("sample-results", "data/annotations", *(f"data/{split}" for split in SPLITS)):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for number, (split, count) in enumerate(SPLITS.items(), 1):
        rng, images, annotations = random.Random(split), list[Entry](), list[Entry]()
        # As in real sets, an image's id has nothing to do with its name.
        for page, image_id in enumerate(rng.sample(range(1000 * number, 1000 * number + 999), count), 1):
            image, regions = draw_page(rng)
            image.save(folder / "data" / split / (name := f"synthetic_{number}_{page:02}.jpg"), quality=85)
            images.append({"id": image_id, "file_name": name, "width": WIDTH, "height": HEIGHT})
            for region in regions:
                annotations.append({"id": len(annotations) + 1, "image_id": image_id, "iscrowd": 0, **region})
        categories = [{"id": key, "name": name, "supercategory": ""} for name, key in CLASSES.items()]
        truth = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
        (folder / "data" / "annotations" / f"instances_{split}.json").write_text(json.dumps(truth))
        (folder / "sample-results" / f"{split}.json").write_text(json.dumps(sample_results(rng, annotations)))
    (folder / "competition.yaml").write_bytes(Path(__file__).with_name("competition.yaml").read_bytes())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    generate(parser.parse_args().folder)
