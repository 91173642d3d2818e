"""Writes regions, lines and baselines in the 2013 schema, the newest that the official HisDoc tools all read."""

from pathlib import Path

from lxml import etree

from diva_evaluators.page_xml.model import Page, Region, TextLine
from diva_evaluators.page_xml.points import format_points
from diva_evaluators.page_xml.validity import READING_ORDER_ID, made_valid

NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15"
_SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance"

# The schema demands dates. A fixed one lets equal pages have equal files.
_DATE = "1970-01-01T00:00:00"


def write_valid_page(page: Page, path: Path | str, *, creator: str = "diva-platform") -> None:
    """Writes a file that validates against the schema, whatever ids and points the page has. It must state its size."""
    root = etree.Element(f"{{{NAMESPACE}}}PcGts", nsmap={None: NAMESPACE, "xsi": _SCHEMA_INSTANCE})  # type: ignore[dict-item]
    # eScriptorium looks the schema up here, and without it warns of the file or refuses it.
    root.set(f"{{{_SCHEMA_INSTANCE}}}schemaLocation", f"{NAMESPACE} {NAMESPACE}/pagecontent.xsd")
    _write(root, made_valid(page), path, creator)


def write_page(page: Page, path: Path | str, *, creator: str = "diva-platform") -> None:
    """Writes the page as it is, so that reading the file gives it back."""
    _write(etree.Element(f"{{{NAMESPACE}}}PcGts", nsmap={None: NAMESPACE}), page, path, creator)  # type: ignore[dict-item]


def _write(root: etree._Element, page: Page, path: Path | str, creator: str) -> None:
    metadata = _add(root, "Metadata")
    for name, text in (("Creator", creator), ("Created", _DATE), ("LastChange", _DATE)):
        _add(metadata, name).text = text
    element = _add(root, "Page", imageFilename=page.image_name, imageWidth=page.width, imageHeight=page.height)
    if page.reading_order:
        group = _add(_add(element, "ReadingOrder"), "OrderedGroup", id=READING_ORDER_ID)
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
