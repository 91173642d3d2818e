"""T-Truth's XML files: the cells of tables, and word boxes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from lxml import etree

from diva_evaluators.coordinates import fraction_warnings
from diva_evaluators.errors import BadFile
from diva_evaluators.pairing import first_few
from diva_evaluators.table_structure.elements import attribute, integers, named, number, plain_name, refusal
from diva_evaluators.table_structure.segments import Integers
from diva_evaluators.xml_documents import local_name, parse_xml, read_bytes

# A colour has one byte for each position.
MAX_POSITIONS = 254

_CORNERS = ("x0", "y0", "x1", "y1")
_INDICES = ("startRow", "endRow", "startCol", "endCol")
_EDGES = ("left", "top", "right", "bottom")
# Rows and columns are T-Truth's separator lines, which play no part.
_KNOWN = ("groundtruth", "tables", "table", "row", "column", "cell")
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


@dataclass(frozen=True)
class Tables:
    # Those that colour pixels, table by table and in file order.
    cells: Sequence[Cell] = ()
    warnings: Sequence[str] = ()

    @property
    def boxes(self) -> Integers:
        return np.array([cell.box for cell in self.cells], np.int64).reshape(-1, 4)


@dataclass(frozen=True)
class Words:
    boxes: list[Box]
    # The page's size as the file states it. T-Truth needs only the height.
    width: int | None
    height: int
    warnings: Sequence[str]


def colour_of(table: int, start_row: int, end_row: int, start_column: int, end_column: int) -> Colour:
    """`table` counts from 1."""
    return 64768 + table, 256 * (start_row + 1) + end_row + 1, 256 * (start_column + 1) + end_column + 1


def read_cells(path: Path) -> list[Cell]:
    return list(read_tables(path, "file").cells)


def read_tables(path: Path, role: str, *, official: bool = False) -> Tables:
    """`role` names the file in warnings. If `official`, the cells that T-Truth passes over are left out."""
    root = _parse(path)
    tables, unread = _cells_by_table(path, root, official=official)
    if not any(tables.values()) and plain_name(root.tag) not in ("groundtruth", "tables") and (unread or not tables):
        found = f"it starts with <{local_name(root)[:60]}> and holds no <Table> with a <Cell>"
        raise BadFile(path, f"It is not a T-Truth table file: {found}.")
    if len(tables) > MAX_POSITIONS:
        raise BadFile(path, f"It has {len(tables)} tables. The format's limit is {MAX_POSITIONS}.")
    cells, reversed_ = [], []
    for position, elements in enumerate(tables.values(), 1):
        for cell in elements:
            if ((cell.get("dontCare") if official else attribute(cell, "dontCare")) or "").strip().lower() == "true":
                continue
            x0, y0, x1, y1 = integers(path, cell, _CORNERS)
            cells.append(Cell(_box(x0, y0, x1, y1), _colour(path, cell, position)))
            if x1 < x0 or y1 < y0:
                reversed_.append(cell)
    warnings = fraction_warnings(Tables(cells).boxes, role)
    if reversed_:
        warnings.append(
            f"The {role} has x1 < x0 or y1 < y0 in {_count(reversed_, 'cells')}. As in T-Truth, such a box still "
            "starts at x0, y0, so it lies beside its place. Give the top left corner first, with y running down."
        )
    if unread:
        names = first_few(list(dict.fromkeys(f"<{local_name(element)[:60]}>" for element in unread)))
        rule = "T-Truth reads only a <Cell> directly in a <Table>" if official else "Write each cell as a <Cell>"
        warnings.append(f"The {role} has {names}, which is not read: {_count(unread, 'elements')}. {rule}.")
    elif empty := [table for table, elements in tables.items() if not elements]:
        warnings.append(f"The {role} has no <Cell> in {_count(empty, 'tables')}. Only cells are scored, so list them.")
    return Tables(cells, warnings)


def _cells_by_table(
    path: Path, root: etree._Element, *, official: bool
) -> tuple[dict[etree._Element, list[etree._Element]], list[etree._Element]]:
    """Each table's cells, and the elements that may have been meant as cells."""
    tables: dict[etree._Element, list[etree._Element]] = {}
    unread, outside = [], list[etree._Element]()
    pending: list[tuple[etree._Element, etree._Element | None, bool]] = [(root, None, False)]
    while pending:
        element, table, in_cell = pending.pop()
        name = plain_name(element.tag)
        if name == "table" and (not official or local_name(element) == "Table"):
            table, in_cell, tables[element] = element, False, []
        elif name == "cell":
            in_cell = True
            if official and (local_name(element) != "Cell" or table is None or element.getparent() is not table):
                unread.append(element)
            elif table is None:
                raise refusal(path, element, "lies in no <Table>. Put the cells of each table into one")
            else:
                tables[table].append(element)
        elif name not in _KNOWN and not in_cell and not len(element):
            (outside if table is None and attribute(element, "x0") is None else unread).append(element)
        if len(element):
            pending += [(child, table, in_cell) for child in element.iterchildren(etree.Element, reversed=True)]
    # Beside the tables, an element without a box is taken for metadata.
    return tables, unread if tables else unread + outside


def read_words(path: Path) -> list[Box]:
    return read_word_file(path).boxes


def read_word_file(path: Path) -> Words:
    root = _parse(path)
    if not (pages := list(named(root, "docinfo"))):
        raise BadFile(path, "It is not a file of word boxes: it has no <docinfo> to give the page's height.")
    [height], width = integers(path, pages[0], ["height"]), number(attribute(pages[0], "width"))
    elements = list(named(root, "word"))
    edges = [integers(path, word, _EDGES) for word in elements]
    warnings = fraction_warnings(np.array(edges), "words file")
    if reversed_ := [word for word, (x0, y0, x1, y1) in zip(elements, edges, strict=True) if x1 < x0 or y0 < y1]:
        warnings.append(
            f"The words file has right < left or top < bottom in {_count(reversed_, 'words')}, which are misplaced as "
            "in T-Truth. Its y must run up from the page's bottom edge, so that top is the larger."
        )
    if len(pages) > 1:
        warnings.append(f"The words file has {len(pages)} <docinfo>, and all its words count. Give each page a file.")
    # Here y runs up from the page's bottom edge.
    boxes = [_box(x0, abs(height - y0), x1, abs(height - y0) + y0 - y1) for x0, y0, x1, y1 in edges]
    return Words(boxes, round(width) if width and width > 0 else None, height, warnings)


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


def _colour(path: Path, cell: etree._Element, table: int) -> Colour:
    given = {name: attribute(cell, name) for name in _INDICES}
    for name, index in given.items():
        if index and (number(index) or 0) >= MAX_POSITIONS:
            limit = f"The format's limit is {MAX_POSITIONS} rows or columns"
            raise refusal(path, cell, f"has {name}={index[:40]}. {limit}")
    indices = "startRow, endRow, startCol and endCol"
    if text := (cell.text or "").strip():
        if not (match := _COLOUR.fullmatch(text)) or max(map(int, match.groups())) > 0xFFFF:
            advice = f"Write (R,G,B), three integers up to 65535, or leave the text out and give {indices}"
            raise refusal(path, cell, f"holds {text[:40]!r}. {advice}")
        return int(match[1]), int(match[2]), int(match[3])
    if None in given.values():
        raise refusal(path, cell, f"needs its colour (R,G,B) as text, or {indices}")
    if min(place := integers(path, cell, _INDICES, rounded=False)) < 0:
        raise refusal(path, cell, "has a negative row or column. They count from 0")
    return colour_of(table, *place)


def _count(elements: Sequence[etree._Element], noun: str) -> str:
    return f"{len(elements)} of its {noun}, first on line {elements[0].sourceline}"
