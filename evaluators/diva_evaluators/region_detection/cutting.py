"""Cuts the COCO file of a split, or of its results, into a small file for each image."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from diva_evaluators.errors import BadFile
from diva_evaluators.region_detection import coco_files
from diva_evaluators.region_detection.coco_files import MAX_CATEGORIES, MAX_PAGE_BYTES, key_of, parse_one
from diva_evaluators.region_detection.json_entries import CATEGORIES, IMAGES, Entries, Entry
from diva_evaluators.table_formats.base import Reading, Row, picture_stem

MAX_BYTES = 2**30
MAX_IMAGES = 200_000
# The evaluator can pool this many within its memory.
MAX_REGIONS = 3_000_000

_encode = json.JSONEncoder(separators=(",", ":")).encode


class _Split:
    """What a file lists, with each image's entries kept as text, which is ten times smaller than objects."""

    def __init__(self, path: Path) -> None:
        self.entries = Entries(path, MAX_BYTES)
        # By id: the picture's stem, and the entry.
        self.images: dict[str, tuple[str, str]] = {}
        # By id: the name, and the entry.
        self.categories: dict[str, tuple[str, str]] = {}
        self.regions: dict[str, bytearray] = defaultdict(bytearray)

    def read(self) -> Iterator[tuple[int, Entry]]:
        """Keeps the images and categories, and yields the other entries with their numbers."""
        path, count = self.entries.path, 0
        for section, entry in self.entries:
            if section == IMAGES:
                key = str(parse_one(path, "Image", len(self.images) + 1, coco_files.parse_image, entry)[0])
                self._list(self.images, section, key, (_stem(entry), _encode(entry)), MAX_IMAGES)
            elif section == CATEGORIES:
                key, name = parse_one(path, "Category", len(self.categories) + 1, coco_files.parse_category, entry)
                if self.categories.get(key, [None])[0] != name:
                    self._list(self.categories, section, key, (name, _encode(entry)), MAX_CATEGORIES)
            elif (count := count + 1) > MAX_REGIONS:
                raise BadFile(path, f"It has more than the limit of {MAX_REGIONS:,} annotations or detections.")
            else:
                yield count, entry

    def add(self, image: str, entry: Entry) -> None:
        kept = self.regions[image]
        kept += f"{',' if kept else ''}{_encode(entry)}".encode()
        if len(kept) > MAX_PAGE_BYTES:
            raise BadFile(self.entries.path, f"The image {image} has more than the limit of {MAX_PAGE_BYTES >> 20} MB.")
        if len(self.regions) > MAX_IMAGES:
            raise BadFile(self.entries.path, f"It has more than the limit of {MAX_IMAGES:,} images.")

    def _list(self, kept: dict[str, tuple[str, str]], what: str, key: str, value: tuple[str, str], limit: int) -> None:
        if key in kept:
            raise BadFile(self.entries.path, f"Two of its {what} have the id {key}. Give each an id of its own.")
        if len(kept) == limit:
            raise BadFile(self.entries.path, f"It has more than the limit of {limit:,} {what}.")
        kept[key] = value


def truth_rows(path: Path, reading: Reading) -> Iterator[Row]:
    """Each row is a COCO file with one image, its annotations and all categories."""
    split, ids = _Split(path), set()
    for number, entry in split.read():
        if not split.entries.sections:
            break
        region = parse_one(path, "Annotation", number, coco_files.parse_region, entry)
        if (image := key_of(entry.get("image_id"))) is None:
            raise BadFile(path, f"Annotation {number} has no `image_id`.")
        if region.id is not None and region.id in ids:
            raise BadFile(
                path,
                f"Two annotations have the id {region.id}, so pycocotools would score one of them twice and lose the "
                "other. Number the annotations from 1, through the whole file.",
            )
        ids.add(region.id)
        split.add(image, entry)
    coco_files.require_truth(split.entries)
    if not split.images or not split.categories:
        raise BadFile(path, f"Its list of {CATEGORIES if split.images else IMAGES} is empty.")
    if strays := [image for image in split.regions if image not in split.images]:
        cause = f"annotations have an image_id that is not among the images, such as {strays[0]}"
        if len(strays) == len(split.regions):
            raise BadFile(path, f"All {cause}.")
        reading.warn(f"In {reading.name}, some {cause}. They are left out, as pycocotools leaves them out.")
    categories = ",".join(entry for _, entry in split.categories.values()).encode()
    for key, (stem, listed) in split.images.items():
        reading.spend(0, len(categories))
        parts = listed.encode(), bytes(split.regions.pop(key, b"")), categories
        content = b'{"images":[%b],"annotations":[%b],"categories":[%b]}' % parts
        yield Row(stem or key, f"{reading.name}, image {key}", content, alias=key)


def result_rows(path: Path, reading: Reading) -> Iterator[Row]:
    """Each row is the list of an image's detections, in the file's order."""
    split, stems, unscored, number = _Split(path), dict[str, str](), 0, 0
    for number, entry in split.read():
        unscored += parse_one(path, "Detection", number, coco_files.parse_detection, entry).score is None
        image, stem = key_of(entry.get("image_id")), _stem(entry)
        if stem and (image is None or stem in reading.items):
            # No id has a NUL, so this key is apart from them.
            stems[image := f"\0{stem}"] = stem
        elif image is None:
            raise BadFile(path, f"Detection {number} names no image. Give it an `image_id` or a `file_name`.")
        split.add(image, entry)
    coco_files.require_results(split.entries)
    coco_files.require_scores(path, unscored, number)
    names = {key: name for key, (name, _) in split.categories.items()}
    for image in list(split.regions):
        content = b"[%b]" % bytes(split.regions.pop(image))
        listed, listed_entry = split.images.get(image, ("", "{}"))
        if names or image in split.images:
            coco_files.add_context(detections := json.loads(content), names, json.loads(listed_entry))
            content = _encode(detections).encode()
        # A tool that exports `images` numbers them its own way, so their names go first.
        if stem := stems.get(image, listed if listed and listed in reading.items else ""):
            yield Row(stem, f"{reading.name}, image {stem}", content)
        else:
            # A number that is no id is a mistake, even if a picture has it as its name.
            name = None if image.isdecimal() and str(int(image)) == image else picture_stem(image)
            yield Row(name, f"{reading.name}, image_id {image}", content, alias=image)


def _stem(entry: Entry) -> str:
    return picture_stem(name) if isinstance(name := entry.get("file_name"), str) else ""
