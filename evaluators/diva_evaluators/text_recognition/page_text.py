"""The lines of text in PAGE XML, in reading order."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from lxml import etree

from diva_evaluators.errors import BadFile
from diva_evaluators.pairing import first_few
from diva_evaluators.xml_documents import local_name

MAX_DEPTH = 50
# Transkribus keeps the order of regions and lines in the attribute `custom`.
_CUSTOM_INDEX = re.compile(r"readingOrder\s*\{\s*index\s*:\s*(\d+)")
# The parts whose texts stand in for an element's own, and what joins them.
_PARTS = {"TextLine": ("{*}Word", " "), "Word": ("{*}Glyph", "")}

Element = etree._Element


def page_lines(root: Element, path: Path) -> tuple[list[str], list[str]]:
    """Returns the lines, and warnings."""
    pages = [_PageText(page, path) for page in root.iterchildren("{*}Page")]
    if not pages:
        raise BadFile(path, "<PcGts> holds no <Page> element.")
    return [line for page in pages for line in page.lines], [warning for page in pages for warning in page.warnings]


class _PageText:
    def __init__(self, page: Element, path: Path) -> None:
        self.path = path
        self.lines: list[str] = []
        self.warnings: list[str] = []
        orders = page.iterchildren("{*}ReadingOrder")
        named: dict[str | None, list[Element]] = {name: [] for order in orders for name in self._ids(order, 0)}
        for element in page.iterdescendants(etree.Element):
            if element.get("id") in named and _is_region(element):
                named[element.get("id")].append(element)
        ordered = [region for regions in named.values() for region in regions]
        # A region that the reading order names is read at that place, and not with the region around it.
        self.ordered = set(ordered)
        for region in ordered:
            self.lines += self._region_lines(region, 0)
        self.lines += _own_lines(page)
        rest = [(region, lines) for region in self._nested(page) if (lines := self._region_lines(region, 0))]
        self.lines += [line for _, lines in rest for line in lines]
        if named and rest:
            names = first_few([region.get("id", "one without an id")[:60] for region, _ in rest])
            self.warnings.append(f"Its reading order leaves out regions with text, which are read last: {names}.")

    def _ids(self, group: Element, depth: int) -> Iterator[str]:
        self._check_depth(depth)
        if name := group.get("regionRef"):
            yield name
        for member in sorted(group.iterchildren(etree.Element), key=lambda one: _number(one.get("index"))):
            yield from self._ids(member, depth + 1)

    def _region_lines(self, region: Element, depth: int) -> list[str]:
        self._check_depth(depth)
        lines = _own_lines(region)
        for nested in self._nested(region):
            lines += self._region_lines(nested, depth + 1)
        if lines or not (text := _text(region)):
            return lines
        # A region's text repeats that of its parts, so it counts only where they have none.
        return [] if any(map(_text, filter(_is_region_or_line, region.iterdescendants(etree.Element)))) else [text]

    def _nested(self, parent: Element) -> list[Element]:
        regions = filter(_is_region, parent.iterchildren(etree.Element))
        return [region for region in _in_order(regions) if region not in self.ordered]

    def _check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise BadFile(self.path, f"Its regions or groups are nested deeper than the limit of {MAX_DEPTH}.")


def _is_region(element: Element) -> bool:
    if _is_region_or_line(element):
        return not element.tag.endswith("TextLine")
    # Lines in a vendor's own element must not get lost.
    return len(element) > 0 and next(element.iterdescendants("{*}TextLine"), None) is not None


def _is_region_or_line(element: Element) -> bool:
    return element.tag.endswith(("Region", "TableCell", "TextLine"))


def _own_lines(region: Element) -> list[str]:
    # A line within a line breaks the schema, and must not get lost for that.
    outer = _in_order(region.iterchildren("{*}TextLine"))
    lines = [_text(line) for one in outer for line in one.iter("{*}TextLine")]
    return lines if any(lines) else []


def _in_order(elements: Iterable[Element]) -> list[Element]:
    """The file's order, unless each element states its place."""
    places = {}
    for element in elements:
        custom = _CUSTOM_INDEX.search(element.get("custom", ""))
        places[element] = _number(element.get("index") or (custom and custom[1]))
    return list(places) if math.inf in places.values() else sorted(places, key=places.__getitem__)


def _text(element: Element) -> str:
    """Of several readings, the one with the lowest index counts, or else the most confident, or else the first."""
    readings = element.iterchildren("{*}TextEquiv")
    best = min(readings, key=lambda one: (_number(one.get("index")), -_number(one.get("conf"), -1)), default=None)
    text = ""
    for holder in () if best is None else (*best.iterchildren("{*}Unicode"), *best.iterchildren("{*}PlainText")):
        text = text or "".join(map(str, holder.itertext())).strip()
    if not text and (name := local_name(element)) in _PARTS:
        tag, joiner = _PARTS[name]
        return joiner.join(filter(None, map(_text, _in_order(element.iterchildren(tag)))))
    return text


def _number(text: str | None, default: float = math.inf) -> float:
    try:
        return float(text) if text else default
    except ValueError:
        return default
