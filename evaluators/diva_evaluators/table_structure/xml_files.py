"""T-Truth's XML files: the cells of tables, and word boxes."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from diva_evaluators.errors import BadFile
from diva_evaluators.xml_documents import local_name, parse_xml, read_bytes

# A colour has one byte for each position.
MAX_POSITIONS = 254

_CORNERS = ("x0", "y0", "x1", "y1")
_INDICES = ("startRow", "endRow", "startCol", "endCol")
_INTEGER = re.compile(r"\s*([+-]?\d{1,18})(?:\.0*)?\s*")
_COLOUR = re.compile(r"\(?\s*(\d{1,5})\s*,\s*(\d{1,5})\s*,\s*(\d{1,5})\s*\)?")

Colour = tuple[int, int, int]


class Box(NamedTuple):
    """In image pixels, with y running down. `right` and `bottom` lie just outside."""

    left: int
    top: int
    right: int
    bottom: int


class Cell(NamedTuple):
    box: Box
    colour: Colour


class GridCell(NamedTuple):
    """A cell by its place in the table: indices from 0, with the ends included."""

    box: Box
    start_row: int
    end_row: int
    start_column: int
    end_column: int


def colour_of(table: int, start_row: int, end_row: int, start_column: int, end_column: int) -> Colour:
    """`table` counts from 1."""
    return 64768 + table, 256 * (start_row + 1) + end_row + 1, 256 * (start_column + 1) + end_column + 1


def read_cells(path: Path) -> list[Cell]:
    """Returns the cells that colour pixels, in file order."""
    root = _parse(path)
    tables = list(root.iter("{*}Table"))
    if not tables and (name := local_name(root)) not in ("GroundTruth", "Tables"):
        raise BadFile(path, f"It is not a T-Truth table file: it starts with <{name[:60]}> and holds no <Table>.")
    if len(tables) > MAX_POSITIONS:
        raise BadFile(path, f"It has {len(tables)} tables. The format's limit is {MAX_POSITIONS}.")
    return [
        Cell(_box(*_integers(path, cell, _CORNERS)), _colour(path, cell, position))
        for position, table in enumerate(tables, 1)
        for cell in table.iterchildren("{*}Cell")
        if cell.get("dontCare", "").strip().lower() != "true"
    ]


def read_words(path: Path) -> list[Box]:
    root = _parse(path)
    if (page := next(root.iter("{*}docinfo"), None)) is None:
        raise BadFile(path, "It is not a file of word boxes: it has no <docinfo> to give the page's height.")
    [height] = _integers(path, page, ["height"])
    edges = (_integers(path, word, ("left", "top", "right", "bottom")) for word in root.iter("{*}word"))
    # Here y runs up from the page's bottom edge.
    return [_box(x0, abs(height - y0), x1, abs(height - y0) + y0 - y1) for x0, y0, x1, y1 in edges]


def write_tables(path: Path, image_name: str, tables: Sequence[Sequence[GridCell]]) -> None:
    root = etree.Element("GroundTruth", InputFile=image_name)
    parent = etree.SubElement(root, "Tables")
    for position, cells in enumerate(tables, 1):
        lefts, tops, rights, bottoms = zip(*(cell.box for cell in cells), strict=True)
        table = _element(parent, "Table", _CORNERS, (min(lefts), min(tops), max(rights), max(bottoms)))
        for cell in cells:
            element = _element(table, "Cell", _CORNERS + _INDICES, (*cell.box, *cell[1:]))
            element.set("dontCare", "false")
            element.text = "({},{},{})".format(*colour_of(position, *cell[1:]))
    path.write_bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True))


def _element(parent: etree._Element, tag: str, names: Sequence[str], values: Sequence[int]) -> etree._Element:
    return etree.SubElement(parent, tag, dict(zip(names, map(str, values), strict=True)))


def _parse(path: Path) -> etree._Element:
    return parse_xml(read_bytes(path), path, keep_comments=False)


def _box(x0: int, y0: int, x1: int, y1: int) -> Box:
    """T-Truth starts a reversed box at its first corner too."""
    return Box(x0, y0, x0 + abs(x1 - x0), y0 + abs(y1 - y0))


def _integers(path: Path, element: etree._Element, names: Sequence[str]) -> list[int]:
    values = []
    for name in names:
        if (text := element.get(name)) is None:
            raise _refusal(path, element, f"lacks {name}")
        if not (match := _INTEGER.fullmatch(text)):
            raise _refusal(path, element, f"has {name}={text[:40]!r}, which is not an integer of at most 18 digits")
        values.append(int(match[1]))
    return values


def _colour(path: Path, cell: etree._Element, table: int) -> Colour:
    for name in _INDICES:
        if (index := _INTEGER.fullmatch(cell.get(name, ""))) and int(index[1]) >= MAX_POSITIONS:
            raise _refusal(path, cell, f"has {name}={index[1]}. The format's limit is {MAX_POSITIONS} rows or columns")
    if text := (cell.text or "").strip():
        if not (match := _COLOUR.fullmatch(text)) or max(map(int, match.groups())) > 0xFFFF:
            raise _refusal(path, cell, f"holds {text[:40]!r}. Write (R,G,B), three integers up to 65535, or nothing")
        return int(match[1]), int(match[2]), int(match[3])
    if not set(cell.attrib).issuperset(_INDICES):
        raise _refusal(path, cell, "needs its colour (R,G,B) as text, or startRow, endRow, startCol and endCol")
    if min(indices := _integers(path, cell, _INDICES)) < 0:
        raise _refusal(path, cell, "has a negative row or column. They count from 0")
    return colour_of(table, *indices)


def _refusal(path: Path, element: etree._Element, problem: str) -> BadFile:
    return BadFile(path, f"Line {element.sourceline}: <{local_name(element)}> {problem}.")
