"""Signs that a file does not mean what COCO takes it to mean. They are counted on each page, and told once."""

from collections import Counter
from collections.abc import Iterator, Sequence

from diva_evaluators.pairing import first_few, natural_order
from diva_evaluators.region_detection.coco_files import Classes, Detection, Region

Signs = Counter[str]

_UNKNOWN = "unknown class "
_PIXELS = "Write [left, top, width, height] in pixels of the page."
# A box may pass the page's edge by this share of its size before it counts as outside.
_MARGIN = 1.05
# With fewer regions, a poor method may look like a mistake.
_MIN_REGIONS = 5
_PLAIN = {
    "no_regions": "The truth has no region to find, so there is no average precision.",
    "id_zero": "The truth has an annotation with the id 0 ({}×). pycocotools counts a detection of it as false, and "
    "so does this score. Number the annotations from 1.",
    "ignore": "{} annotations of the truth say `ignore`, which pycocotools disregards, and so does this score. "
    "Set `iscrowd` to 1 for a region that is not to count.",
    "unlisted": "{} annotations of the truth have a category_id that is not among its categories. They are left out.",
    "flat_truth": "{} boxes of the truth have a width or height of 0 or less, so no box can match them.",
    "unscored": "{} detections have no `score`, so each counts as 1, and their order in the file decides. "
    "Give each its confidence as `score`.",
    "renamed": "{} detections have a class name and a category_id that disagree in the truth. The name is taken.",
    "negative": f"{{}} boxes have a negative width or height, and match nothing. {_PIXELS}",
    "resized": "{} detections are on pages to which the results give another width or height than they have. "
    "They are not scaled. Scale them to the page's size.",
    "unmasked": "{} detections have no `segmentation`, so their boxes are scored as their masks.",
    "cut": "{} detections are not scored, since only the best {limit} of a class on a page count. "
    "The option max_detections raises that limit.",
}


def of_truth(regions: Sequence[Region], classes: Classes) -> Signs:
    def signs() -> Iterator[str]:
        for region in regions:
            if region.category_id not in classes.by_id:
                yield "unlisted"
            elif not region.is_crowd:
                yield from ["id_zero"] * (region.id == "0") + ["ignore"] * region.says_ignore
                if region.box and min(region.box[2:]) <= 0:
                    yield "flat_truth"

    return Counter(signs())


def of_detections(detections: Sequence[Detection], size: tuple[int, int] | None, classes: Classes | None) -> Signs:
    """These need only the page's size and the classes, so they can be told to someone who may not see the truth."""
    boxes = [detection.box for detection in detections if detection.box]
    width, height = (side * _MARGIN for side in size or (float("inf"), float("inf")))
    signs = Counter(
        detections=len(detections),
        unscored=sum(detection.score is None for detection in detections),
        resized=sum(one.page_size not in (None, list(size)) for one in detections) if size else 0,
        boxes=len(boxes),
        negative=sum(w < 0 or h < 0 for _, _, w, h in boxes),
        fractions=sum(max(box) <= _MARGIN for box in boxes),
        like_corners=sum(w >= x and h >= y for x, y, w, h in boxes),
        outside=sum(x + w > width or y + h > height for x, y, w, h in boxes),
    )
    if classes is None:
        return +signs
    for detection in detections:
        if (place := classes.of(detection)) < 0:
            signs[f"{_UNKNOWN}{(detection.category_id or detection.category_name or '')[:40]}"] += 1
        elif detection.category_name and classes.by_id.get(detection.category_id or "", place) != place:
            signs["renamed"] += 1
    return +signs


def warnings(signs: Signs, classes: Classes | None = None, limit: int = 0) -> list[str]:
    found = [text.format(signs[sign], limit=limit) for sign, text in _PLAIN.items() if signs[sign]]
    if classes and (unknown := sorted((sign for sign in signs if sign.startswith(_UNKNOWN)), key=natural_order)):
        known = [f"{key} ({classes.names[place]})" for key, place in classes.by_id.items()]
        found.append(
            f"{sum(signs[sign] for sign in unknown)} detections are left out, since the truth has no class "
            f"{first_few([sign.removeprefix(_UNKNOWN) for sign in unknown])}. If the ids are off by one, the other "
            f"classes are wrong too. The truth's classes are {first_few(known)}."
        )
    elif signs["placed"] >= _MIN_REGIONS and 10 * signs["found"] < signs["placed"]:
        found.append("The detections lie on regions of other classes. Check whether the category ids are off by one.")
    if mistake := _likeliest_mistake(signs):
        found.append(f"{mistake} {_PIXELS}")
    return found


def _likeliest_mistake(signs: Signs) -> str | None:
    boxes, placed, regions = signs["boxes"], signs["placed"], signs["regions"]
    if boxes and signs["fractions"] == boxes:
        return "All boxes have values from 0 to 1, so they seem to be fractions of the page."
    if boxes and signs["like_corners"] == boxes and (signs["outside"] or signs["placed_as_corners"] > placed):
        return "The boxes seem to be [left, top, right, bottom]."
    if signs["placed_as_centres"] > max(2 * placed, regions / 4):
        return "The boxes seem to start with their centres."
    if 5 * signs["outside"] > boxes:
        return f"{signs['outside']} of {boxes} boxes reach beyond the page's width or height."
    if min(regions, signs["detections"]) >= _MIN_REGIONS and 10 * placed < min(regions, signs["detections"]):
        return "Hardly any detection lies on a region. Check the image ids, and whether the pages were resized."
    return None
