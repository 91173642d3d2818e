"""Writes regions, lines and baselines in the 2013 schema, the newest that the official HisDoc tools all read."""

from pathlib import Path

from lxml import etree

from diva_evaluators.page_xml.model import Page, Region, TextLine
from diva_evaluators.page_xml.points import format_points

NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15"

# The schema demands dates. A fixed one lets equal pages have equal files.
_DATE = "1970-01-01T00:00:00"


def write_page(page: Page, path: Path | str, *, creator: str = "diva-platform") -> None:
    root = etree.Element(f"{{{NAMESPACE}}}PcGts", nsmap={None: NAMESPACE})  # type: ignore[dict-item]
    metadata = _add(root, "Metadata")
    for name, text in (("Creator", creator), ("Created", _DATE), ("LastChange", _DATE)):
        _add(metadata, name).text = text
    element = _add(root, "Page", imageFilename=page.image_name, imageWidth=page.width, imageHeight=page.height)
    if page.reading_order:
        group = _add(_add(element, "ReadingOrder"), "OrderedGroup", id="reading_order")
        for index, region_id in enumerate(page.reading_order):
            _add(group, "RegionRefIndexed", index=index, regionRef=region_id)
    for region in page.regions:
        _add_part(element, region)
    Path(path).write_bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True))


def _add_part(parent: etree._Element, part: Region | TextLine) -> None:
    if isinstance(part, Region):
        element = _add(parent, part.kind, id=part.id, type=part.type)
        _add(element, "Coords", points=format_points(part.polygon))
        for child in part.children:
            _add_part(element, child)
    else:
        element = _add(parent, "TextLine", id=part.id)
        _add(element, "Coords", points=format_points(part.polygon))
        if part.baseline is not None:
            _add(element, "Baseline", points=format_points(part.baseline))


def _add(parent: etree._Element, name: str, **attributes: object) -> etree._Element:
    given = {key: str(value) for key, value in attributes.items() if value is not None}
    return etree.SubElement(parent, f"{{{NAMESPACE}}}{name}", given)
