"""Reads PAGE XML as producers write it. Many real files break the schema, so nothing is validated against it."""

from itertools import islice
from pathlib import Path

from lxml import etree

from diva_evaluators.errors import BadFile
from diva_evaluators.page_xml.document import parse_document
from diva_evaluators.page_xml.model import Page, Points, Region, TextLine, as_points, describe
from diva_evaluators.page_xml.points import MAX_VERTICES, parse_plain_points, parse_points
from diva_evaluators.xml_documents import local_name, read_bytes

MAX_LINES_AND_REGIONS = 40_000
MAX_DEPTH = 50
# The outlines of words and glyphs are never read, and a file may hold any number of them.
_MAX_PARSED_AT_ONCE = 5_000
_LINE_SPELLINGS = ("{*}TextLine", "{*}Textline", "{*}textLine", "{*}textline", "{*}TEXTLINE")

# A line or region, and the name of its child that holds points.
_Place = tuple[etree._Element | None, str]


def read_page(path: Path | str) -> Page:
    """Reads a file, or raises `BadFile` with the cause."""
    return parse_page(read_bytes(Path(path)), path)


def read_single_page(path: Path | str) -> Page:
    """As `read_page`, but refuses a file whose further pages would be lost."""
    page = read_page(path)
    if page.further_pages:
        raise BadFile(path, f"It holds {page.further_pages + 1} <Page> elements. Write one file for each page.")
    return page


def parse_page(data: bytes, path: Path | str) -> Page:
    """Reads a file's content. `path` only names it in messages."""
    return _Reader(Path(path)).page(parse_document(data, Path(path), keep_indentation=False))


class _Reader:
    """Walks one document and keeps count of its size."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.vertices = 0
        self.parts = 0
        self.lines = 0
        self.parsed: dict[_Place, Points] = {}

    def page(self, root: etree._Element) -> Page:
        pages = list(root.iterchildren("{*}Page"))
        if not pages:
            raise BadFile(self.path, "<PcGts> holds no <Page> element.")
        page = pages[0]
        self.parsed = _parse_at_once(page)
        regions = self.children(page, depth=1)
        return Page(
            image_name=page.get("imageFilename"),
            width=_size(page.get("imageWidth")),
            height=_size(page.get("imageHeight")),
            # A line outside any region breaks the schema, and must not get lost for that.
            regions=tuple(
                child if isinstance(child, Region) else Region(None, children=(child,), kind="Page")
                for child in regions
            ),
            reading_order=tuple(
                reference
                for order in page.iterchildren("{*}ReadingOrder")
                for element in order.iter("{*}RegionRef", "{*}RegionRefIndexed")
                if (reference := element.get("regionRef"))
            ),
            further_pages=len(pages) - 1,
            unread_lines=sum(1 for _ in page.iter(*_LINE_SPELLINGS)) - self.lines,
        )

    def children(self, parent: etree._Element, depth: int) -> tuple[Region | TextLine, ...]:
        if depth > MAX_DEPTH:
            raise BadFile(self.path, f"Its regions are nested deeper than the limit of {MAX_DEPTH}.")
        children: list[Region | TextLine] = []
        for element in parent.iterchildren(etree.Element):
            name = local_name(element)
            if name == "Coords" and not len(element):
                continue
            is_text = name in ("TextLine", "TextRegion") or next(element.iter("{*}TextLine"), None) is not None
            if not is_text and not name.endswith("Region"):
                continue
            self.parts += 1
            if self.parts > MAX_LINES_AND_REGIONS:
                raise BadFile(self.path, f"It has more than the limit of {MAX_LINES_AND_REGIONS:,} lines and regions.")
            if name == "TextLine":
                children.append(self.line(element))
            else:
                children.append(self.region(element, name, depth, is_text=is_text))
        return tuple(children)

    def region(self, element: etree._Element, kind: str, depth: int, *, is_text: bool) -> Region:
        polygon = self.points(element, "Coords", "region", strict=is_text)
        return Region(
            id=element.get("id"),
            polygon=as_points() if polygon is None else polygon,
            children=self.children(element, depth + 1),
            kind=kind,
            type=element.get("type"),
        )

    def line(self, element: etree._Element) -> TextLine:
        self.lines += 1
        polygon = self.points(element, "Coords", "line")
        baseline = self.points(element, "Baseline", "line")
        return TextLine(element.get("id"), as_points() if polygon is None else polygon, baseline)

    def points(self, owner: etree._Element, name: str, noun: str, *, strict: bool = True) -> Points | None:
        """The points of the owner's first child of that name. Unless `strict`, garbled ones count as absent."""
        if (points := self.parsed.get((owner, name))) is not None and self.vertices + len(points) <= MAX_VERTICES:
            self.vertices += len(points)
            return points
        element = next(owner.iterchildren("{*}" + name), None)
        if element is None:
            return None
        label = describe(noun, owner.get("id"))
        text = element.get("points")
        if text is None:
            self.check_vertex_limit(len(element), label)
            text = " ".join(f"{p.get('x', 'none')},{p.get('y', 'none')}" for p in element.iterchildren("{*}Point"))
        # Counting is far cheaper than parsing, and a vertex has at most two commas.
        if len(text) > MAX_VERTICES:
            self.check_vertex_limit(text.count(",") // 2, label)
        try:
            points = parse_points(text)
        except ValueError as error:
            if strict:
                raise BadFile(self.path, f"The {name} of {label} (row {element.sourceline}) holds {error}.") from None
            return None
        self.check_vertex_limit(len(points), label)
        self.vertices += len(points)
        return points

    def check_vertex_limit(self, vertices: int, label: str) -> None:
        if self.vertices + vertices > MAX_VERTICES:
            raise BadFile(
                self.path,
                f"Too many vertices: {label} takes the page past the limit of {MAX_VERTICES:,}. Simplify the outlines.",
            )


def _parse_at_once(page: etree._Element) -> dict[_Place, Points]:
    """Returns the points that can be read the fast way. The others are read one by one."""
    first: dict[_Place, str | None] = {}
    for name in ("Coords", "Baseline"):
        for element in islice(page.iter("{*}" + name), _MAX_PARSED_AT_ONCE):
            first.setdefault((element.getparent(), name), element.get("points"))
    texts = {place: text for place, text in first.items() if text}
    return dict(zip(texts, parse_plain_points(list(texts.values())) or (), strict=False))


def _size(text: str | None) -> int | None:
    """No score rests on the stated size, so one that makes no sense counts as absent."""
    try:
        size = round(float(text or ""))
    except (ValueError, OverflowError):
        return None
    return size if size > 0 else None
