"""Mends whatever a page holds that the 2013 schema forbids. Real region files bring all of it."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from diva_evaluators.page_xml.model import MAIN_TEXT_REGION, Page, Points, Region, TextLine, as_points

READING_ORDER_ID = "reading_order"
_KINDS = {
    f"{kind}Region"
    for kind in "Text Image LineDrawing Graphic Table Chart Separator Maths Chem Music Advert Noise Unknown".split()  # noqa: SIM905
}
_TEXT_TYPES = set(
    "paragraph heading caption header footer page-number drop-capital credit floating signature-mark catch-word "  # noqa: SIM905
    "marginalia footnote footnote-continued endnote TOC-entry other".split()
)
# Editions of XML differ on the further letters that an id may have. These are the Latin ones that all allow.
_LETTERS = "A-Za-z_\xc0-\xd6\xd8-\xf6\xf8-\xff"
_NOT_IN_ID = re.compile(f"[^{_LETTERS}0-9.-]")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def made_valid(page: Page) -> Page:
    """What is valid already stays as it is. A line or region without any point is left out."""
    if page.width is None or page.height is None:
        raise ValueError("A valid page states its width and height.")
    top_level = _with_one_main_text(page.regions)
    mender = _Mender(replace(page, regions=top_level))
    regions = tuple(mended for region in top_level if (mended := mender.region(region)))
    order = tuple(mender.region_ids[old] for old in dict.fromkeys(page.reading_order) if old in mender.region_ids)
    return Page(_NOT_IN_XML.sub("", page.image_name or ""), page.width, page.height, regions, order)


def _with_one_main_text(regions: tuple[Region, ...]) -> tuple[Region, ...]:
    """The lines of a second region with that id would not be scored under a new id, so they join the first."""
    main = [region for region in regions if region.id == MAIN_TEXT_REGION]
    if not any(region.lines for region in main[1:]):
        return regions
    children = tuple(child for region in main for child in region.children)
    joined = replace(main[0], polygon=_box([region.polygon for region in main]), children=children)
    return tuple(
        joined if region is main[0] else region
        for region in regions
        if region is main[0] or region.id != MAIN_TEXT_REGION
    )


class _Mender:
    def __init__(self, page: Page) -> None:
        # The new id of the first region that had each old one.
        self.region_ids: dict[str | None, str] = {}
        self._given = {part.id for parts in (page.walk(), page.lines) for part in parts}
        self._used = {READING_ORDER_ID}
        self._repeats: Counter[str] = Counter()

    def region(self, region: Region) -> Region | None:
        region_id = self._id(region.id, "region")
        # The schema puts a region's regions before its lines.
        inner = [mended for child in region.children if isinstance(child, Region) and (mended := self.region(child))]
        lines = list(filter(None, map(self._line, region.own_lines)))
        children: tuple[Region | TextLine, ...] = (*inner, *lines)
        polygon = region.polygon if len(region.polygon) else _box([child.polygon for child in children])
        if not len(polygon):
            return None
        self.region_ids.setdefault(region.id, region_id)
        kind = "TextRegion" if lines else region.kind if region.kind in _KINDS else "UnknownRegion"
        text_type = region.type if kind == "TextRegion" and region.type in _TEXT_TYPES else None
        return Region(region_id, _points(polygon), children, kind, text_type)

    def _line(self, line: TextLine) -> TextLine | None:
        baseline = _points(line.baseline) if line.baseline is not None and len(line.baseline) else None
        polygon = _points(line.polygon) if len(line.polygon) else baseline
        return None if polygon is None else TextLine(self._id(line.id, "line"), polygon, baseline)

    def _id(self, given: str | None, noun: str) -> str:
        stem = _NOT_IN_ID.sub("_", given or noun)
        chosen = stem = stem if re.match(f"[{_LETTERS}]", stem) else f"{noun}_{stem}"
        while chosen in self._used or (chosen != given and chosen in self._given):
            self._repeats[stem] += 1
            chosen = f"{stem}_{self._repeats[stem] + 1}"
        self._used.add(chosen)
        return chosen


def _points(points: Points) -> Points:
    """The schema wants two points or more, and no sign."""
    return np.maximum(points if len(points) > 1 else points[[0, 0]], 0)


def _box(shapes: list[Points]) -> Points:
    if not len(points := np.concatenate([as_points(), *shapes])):
        return points
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    return as_points([(left, top), (right, top), (right, bottom), (left, bottom)])
