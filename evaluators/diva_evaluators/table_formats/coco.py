"""The format `coco`: the JSON file of a split's annotations, or of the results on it."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from diva_evaluators.errors import BadFile
from diva_evaluators.region_detection import coco_files, cutting, doubts
from diva_evaluators.region_detection.json_entries import ANNOTATIONS, CATEGORIES, IMAGES, Entry
from diva_evaluators.table_formats.base import Reading, Row, TableFormat, picture_stem

_SIZE = ("width", "height")


class Coco(TableFormat):
    title = "COCO JSON"
    description = "one COCO JSON file with a list of detections"
    suffixes = (".json", ".jsonl")
    item_suffix = ".json"
    unmentioned = b"[]"
    max_bytes = cutting.MAX_BYTES
    max_lines = None
    has_aliases = True

    def rows(self, path: Path, reading: Reading) -> Iterator[Row]:
        return _truth_rows(path, reading) if reading.is_truth else _result_rows(path, reading)

    def join(self, truth: Iterable[bytes], *, answers: bool) -> bytes:
        images, annotations, categories = list[Entry](), list[str](), dict[str, Entry]()
        try:
            for content in truth:
                page = json.loads(content)
                [image] = page[IMAGES]
                images.append(_listed_image(image, answers=answers))
                for category in page[CATEGORIES]:
                    key, name = coco_files.parse_category(category)
                    if coco_files.parse_category(categories.setdefault(key, category))[1] != name:
                        raise BadFile("truth", f"Its pages give the category {key} different names.")
                annotations += map(json.dumps, page[ANNOTATIONS] if answers else ())
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError, coco_files.Malformed):
            raise BadFile("truth", "It is not a COCO file for each page.") from None
        if answers and len({coco_files.key_of(image["id"]) for image in images}) < len(images):
            raise BadFile("truth", "Several of its pages have the same image id.")
        # A category may carry more than its name, such as the number of its regions.
        named = [{key: one[key] for key in one if answers or key in ("id", "name")} for one in categories.values()]
        listed = f', "{ANNOTATIONS}": [{", ".join(annotations)}]' if answers else ""
        return f'{{"info": {{}}, "images": {json.dumps(images)}, "categories": {json.dumps(named)}{listed}}}'.encode()


def _listed_image(image: Entry, *, answers: bool) -> Entry:
    listed = dict(image) if answers else {"id": image["id"]} | {key: image[key] for key in _SIZE if key in image}
    if isinstance(name := image.get("file_name"), str):
        # A folder may tell the page's class.
        listed["file_name"] = name.replace("\\", "/").rpartition("/")[2]
    return listed


def _truth_rows(path: Path, reading: Reading) -> Iterator[Row]:
    signs, classes, regions = doubts.Signs(), None, 0
    for row in cutting.truth_rows(path, reading):
        page = json.loads(row.content)
        classes = classes or coco_files.Classes(map(coco_files.parse_category, page[CATEGORIES]))
        signs.update(doubts.of_truth([coco_files.parse_region(entry) for entry in page[ANNOTATIONS]], classes))
        regions += len(page[ANNOTATIONS])
        yield row
    signs["no_regions"] = not regions
    _tell(reading, signs, classes)


def _result_rows(path: Path, reading: Reading) -> Iterator[Row]:
    """On a hidden split no message of the evaluator reaches the team, so what can be told is told here."""
    signs, classes = doubts.Signs(), None
    # By the id and by the name.
    sizes: dict[tuple[str | None, str | None], tuple[int, int] | None] = {}
    if listing := reading.listing():
        listed = json.loads(listing)
        classes = coco_files.Classes(map(coco_files.parse_category, listed[CATEGORIES]))
        for image in listed[IMAGES]:
            image_id, size = coco_files.parse_image(image)
            sizes[str(image_id), None] = sizes[None, picture_stem(image.get("file_name", ""))] = size
    for row in cutting.result_rows(path, reading):
        detections = [coco_files.parse_detection(entry) for entry in json.loads(row.content)]
        size = sizes.get((row.alias, None)) or sizes.get((None, row.key))
        signs.update(doubts.of_detections(detections, size, classes))
        yield row
    _tell(reading, signs, classes)


def _tell(reading: Reading, signs: doubts.Signs, classes: coco_files.Classes | None) -> None:
    for warning in doubts.warnings(signs, classes):
        reading.warn(f"{reading.name}: {warning}")


FORMAT = Coco()
