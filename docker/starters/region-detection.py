"""Finds one block of text, always in the same place. Replace `find_regions` with your own method."""

import json
import sys
from pathlib import Path


def find_regions(image: Path) -> list[dict[str, object]]:
    """A `bbox` is left, top, width and height, in pixels.

    The classes are the `categories` of the dataset's COCO file. Give a `category_id`, or else a `category_name`.
    For masks, add a `segmentation`: [[x1, y1, x2, y2, ...]], or COCO's RLE.
    """
    return [{"category_id": 1, "bbox": [50, 100, 300, 200], "score": 0.5}]


image, result = map(Path, sys.argv[1:])
result.write_text(json.dumps(find_regions(image)))
