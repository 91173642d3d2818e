"""What the entries of a COCO file mean, and the files of one page."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from diva_evaluators.errors import BadFile
from diva_evaluators.region_detection.json_entries import ANNOTATIONS, CATEGORIES, IMAGES, SECTIONS, Entries, Entry

MAX_PAGE_BYTES = 16 * 2**20
MAX_ENTRIES_PER_PAGE = 100_000
MAX_CATEGORIES = 10_000
MAX_COORDINATE = 1e9
_MAX_NAME_CHARACTERS = 200

Parsed = TypeVar("Parsed")
# Left, top, width and height.
Box = list[float]


class Malformed(Exception):
    """Its text goes on from the entry's name: "has no bbox."."""


class Region(NamedTuple):
    id: str | None
    category_id: str
    box: Box | None
    segmentation: Any
    area: float | None
    is_crowd: bool
    says_ignore: bool


class Detection(NamedTuple):
    category_id: str | None
    category_name: str | None
    box: Box | None
    segmentation: Any
    score: float | None
    # The width and height of its page, if the results state them.
    page_size: object


class Classes:
    """The truth's categories. They are known by their place in `names`."""

    def __init__(self, categories: Iterable[tuple[str, str]]) -> None:
        listed = dict(categories)
        uses = Counter(listed.values())
        self.names = tuple(name if uses[name] == 1 else f"{name} ({key})" for key, name in listed.items())
        self.by_id = {key: place for place, key in enumerate(listed)}
        self._by_name = {name.casefold(): place for place, name in enumerate(self.names)}
        self._by_name |= {name: place for place, name in enumerate(self.names)}

    def of(self, detection: Detection) -> int:
        """Returns -1 for an unknown class. A name goes before an id, since a method may number classes its own way."""
        if (name := detection.category_name) is not None and (place := self._named(name)) >= 0:
            return place
        if (key := detection.category_id) is None:
            return -1
        return self.by_id[key] if key in self.by_id else -1 if key.isdecimal() else self._named(key)

    def _named(self, name: str) -> int:
        return self._by_name.get(name, self._by_name.get(name.casefold(), -1))


# Every page repeats the categories, of which there may be a thousand, so the pages' scores share one copy.
_shared_classes = lru_cache(maxsize=8)(Classes)


@dataclass(frozen=True)
class Page:
    image_id: int | str
    # The width and the height, if the truth states them.
    size: tuple[int, int] | None
    classes: Classes
    regions: Sequence[Region]


def read_page(path: Path) -> Page:
    """Reads the truth of one page."""
    entries, found = _read(path)
    require_truth(entries)
    if len(found[IMAGES]) != 1:
        raise BadFile(
            path,
            f"It has {len(found[IMAGES])} images, but is given as the truth of one page. "
            "Give one split's file alone. In a dataset's manifest, list it under `tables` with `format: coco`.",
        )
    [(image_id, size)] = parse_all(path, "Image", parse_image, found[IMAGES])
    own = [entry for entry in found[ANNOTATIONS] if key_of(entry.get("image_id", image_id)) == str(image_id)]
    if found[ANNOTATIONS] and not own:
        raise BadFile(path, f"None of its annotations has the image_id of its image, {image_id}.")
    classes = _shared_classes(tuple(parse_all(path, "Category", parse_category, found[CATEGORIES])))
    return Page(image_id, size, classes, parse_all(path, "Annotation", parse_region, own))


def read_detections(path: Path) -> list[Detection]:
    """Reads the results for one page. Its `image_id` does not matter, since a container does not know it."""
    entries, found = _read(path)
    require_results(entries)
    if len({key_of(entry.get("image_id")) for entry in found[ANNOTATIONS]} - {None}) > 1:
        raise BadFile(path, "It holds the detections of several images, but is given as the result for one page.")
    names = dict(parse_all(path, "Category", parse_category, found[CATEGORIES]))
    add_context(found[ANNOTATIONS], names, found[IMAGES][0] if len(found[IMAGES]) == 1 else {})
    detections = parse_all(path, "Detection", parse_detection, found[ANNOTATIONS])
    require_scores(path, sum(detection.score is None for detection in detections), len(detections))
    return detections


def require_truth(entries: Entries) -> None:
    if not entries.sections:
        raise BadFile(entries.path, "It is a list, as results are. The truth has images, annotations and categories.")
    if lacking := [section for section in SECTIONS if section not in entries.sections]:
        raise BadFile(entries.path, f"It has no `{lacking[0]}`, so it is not COCO truth.")


def require_results(entries: Entries) -> None:
    if entries.sections and ANNOTATIONS not in entries.sections:
        raise BadFile(entries.path, "It has no `annotations`. Write a list of detections.")


def require_scores(path: Path, unscored: int, detections: int) -> None:
    if 0 < unscored < detections:
        raise BadFile(path, f"{unscored} of its {detections} detections have no `score`. Give each one.")


def add_context(detections: Iterable[Entry], names: Mapping[str, str], image: Entry) -> None:
    """Copies what the results' own `categories` and `images` say into each detection."""
    size = [image.get("width"), image.get("height")]
    for entry in detections if names or image else ():
        if all(isinstance(side, int) and side > 0 for side in size):
            entry["page_size"] = size
        if name := names.get(key_of(entry.get("category_id")) or ""):
            entry.setdefault("category_name", name)


def parse_all(path: Path, kind: str, parse: Callable[[Entry], Parsed], entries: Iterable[Entry]) -> list[Parsed]:
    return [parse_one(path, kind, number, parse, entry) for number, entry in enumerate(entries, 1)]


def parse_one(path: Path, kind: str, number: int, parse: Callable[[Any], Parsed], entry: object) -> Parsed:
    try:
        return parse(entry)
    except Malformed as error:
        raise BadFile(path, f"{kind} {number} {error}") from None


def key_of(value: object) -> str | None:
    """An id as text, so that 7, 7.0 and "7" are the same. None if the value is no id."""
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    return _text(value) if type(value) is str and value else None


def parse_image(entry: Entry) -> tuple[int | str, tuple[int, int] | None]:
    key = _required_key(entry, "id")
    width, height = (int(_number(entry, side) or 0) for side in ("width", "height"))
    return key if isinstance(entry["id"], str) else int(key), (width, height) if min(width, height) > 0 else None


def parse_category(entry: Entry) -> tuple[str, str]:
    key = _required_key(entry, "id")
    return key, key_of(entry.get("name")) or key


def parse_region(entry: Entry) -> Region:
    return Region(
        key_of(entry.get("id")),
        _required_key(entry, "category_id"),
        _box(entry),
        entry.get("segmentation") or None,
        _number(entry, "area"),
        bool(_number(entry, "iscrowd")),
        bool(entry.get("ignore")),
    )


def parse_detection(entry: Entry) -> Detection:
    key, name = key_of(entry.get("category_id")), key_of(entry.get("category_name") or entry.get("category"))
    if key is None and name is None:
        raise Malformed("has no class. Give it a `category_id`, or a `category_name`.")
    return Detection(
        key, name, _box(entry), entry.get("segmentation") or None, _number(entry, "score"), entry.get("page_size")
    )


def _read(path: Path) -> tuple[Entries, dict[str, list[Entry]]]:
    entries = Entries(path, MAX_PAGE_BYTES)
    found: dict[str, list[Entry]] = {section: [] for section in SECTIONS}
    for section, entry in entries:
        found[section].append(entry)
        if len(found[section]) > MAX_ENTRIES_PER_PAGE:
            raise BadFile(path, f"It has more than the limit of {MAX_ENTRIES_PER_PAGE:,} {section} for one page.")
    return entries, found


def _text(value: str) -> str:
    # JSON can spell half of a surrogate pair, which no report could store.
    return unicodedata.normalize("NFC", value.encode(errors="replace").decode())[:_MAX_NAME_CHARACTERS]


def _required_key(entry: Entry, field: str) -> str:
    if (key := key_of(entry.get(field))) is None:
        raise Malformed(f"has no `{field}` that is a whole number or a text.")
    return key


def _number(entry: Entry, field: str) -> float | None:
    if (value := entry.get(field)) is None:
        return None
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise Malformed(f"has the {field} {str(value)[:40]}, which is not a finite number.")


def _box(entry: Entry) -> Box | None:
    if not (value := entry.get("bbox")):
        if entry.get("segmentation"):
            return None
        raise Malformed("has neither a `bbox` nor a `segmentation`.")
    try:
        left, top, width, height = box = list(map(float, value))
        if type(value) is list and abs(left) + abs(top) + abs(width) + abs(height) <= MAX_COORDINATE:
            return box
    except (TypeError, ValueError, OverflowError):
        pass
    raise Malformed(f"has the bbox {str(value)[:80]}. Write [left, top, width, height], as finite numbers of pixels.")
