"""Small COCO files, and what pycocotools makes of them."""

import contextlib
import copy
import io
import json

import numpy as np
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from diva_evaluators import evaluate

SUMMARY = "map map_50 map_75 map_small map_medium map_large mar_1 mar_10 mar mar_small mar_medium mar_large"
CATEGORIES = [{"id": 1, "name": "text"}, {"id": 2, "name": "table"}, {"id": 5, "name": "figure"}]
WIDTH, HEIGHT = 200, 160


def image(image_id, name):
    return {"id": image_id, "file_name": name, "width": WIDTH, "height": HEIGHT}


def truth_of(images, regions):
    """Each region needs only its image_id, category_id and bbox."""
    filled = [
        {"id": number, "iscrowd": 0, "area": one["bbox"][2] * one["bbox"][3]} | one
        for number, one in enumerate(regions, 1)
    ]
    return {"info": {}, "images": images, "annotations": filled, "categories": CATEGORIES}


def encoded(polygons, size=(HEIGHT, WIDTH)):
    mask = coco_mask.merge(coco_mask.frPyObjects(polygons, *size))
    return {"size": list(size), "counts": mask["counts"].decode()}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def score(folder, truth, results, **options):
    paths = write(folder / "truth.json", truth), write(folder / "results.json", results)
    return evaluate("region-detection", truth=paths[0], prediction=paths[1], **options)


def official(truth, results, *, masks=False):
    """The summary's twelve figures, and each class's AP."""
    with contextlib.redirect_stdout(io.StringIO()):
        known = COCO()
        known.dataset = copy.deepcopy(truth)
        known.createIndex()
        run = COCOeval(known, known.loadRes(copy.deepcopy(results)) if results else COCO(), "segm" if masks else "bbox")
        run.evaluate()
        run.accumulate()
        run.summarize()
    names = {category["id"]: category["name"] for category in truth["categories"]}
    by_class = np.mean(run.eval["precision"][:, :, :, 0, -1], axis=(0, 1))
    figures = [None if value < 0 else value for value in (*run.stats, *by_class)]
    classes = dict(zip(map(names.get, run.params.catIds), figures[12:], strict=True))
    return dict(zip(SUMMARY.split(), figures, strict=False)), classes
