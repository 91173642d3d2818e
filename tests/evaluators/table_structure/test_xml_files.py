import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators.errors import BadFile
from diva_evaluators.table_structure import painting, xml_files
from diva_evaluators.table_structure.xml_files import Box, Cell, GridCell, read_cells, read_words, write_tables

BOX = 'x0="1" y0="2" x1="5" y1="4"'
INDICES = 'startRow="0" endRow="1" startCol="2" endCol="2"'
CELL = f"<Cell {BOX} {INDICES}>(64769,258,771)</Cell>"


def document(cells):
    return f"<GroundTruth><Tables><Table>\n{cells}</Table></Tables></GroundTruth>"


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("xml") / "page.xml"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        document(CELL),
        document(f"<Cell {BOX} {INDICES}/>"),
        document(f"<Cell {BOX}><!-- colour --> ( 64769, 258, 771 )\r\n</Cell>"),
        document(f'<Row {BOX}/>{CELL}<Cell {BOX} dontCare="TRUE"/>'),
        document(CELL.replace('"5"', '" 5.0"')),
        document(CELL.replace('"5"', '"4.5"').replace('"4"', '".449e1"')),
        document(CELL.replace('x1="5" y1="4"', 'x1="-3" y1="0"')),
        document(CELL).replace("<GroundTruth", '<GroundTruth xmlns="urn:tables"'),
        '\ufeff\r\n<?xml version="1.0"?><!DOCTYPE GroundTruth>' + document(CELL),
        document(CELL).encode("utf-16"),
    ],
)
def test_spellings_of_one_cell(save, content):
    assert read_cells(save(content)) == [Cell(Box(1, 2, 5, 4), (64769, 258, 771))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (document(CELL)[:-5], "not well-formed"),
        ("<a>" * 3000 + "</a>" * 3000, "depth"),
        ('<!DOCTYPE a [<!ENTITY e "1">]>' + document(CELL), "declares entities"),
        ("<PcGts/>", "not a T-Truth table file"),
        (document(CELL.replace('x0="1"', "")), "Line 2: <Cell> lacks x0"),
        (document(CELL.replace('"5"', '"5,5"')), "x1='5,5', which is not a number"),
        (document(CELL.replace('"5"', '"1e99"')), "x1='1e99', which is not a number"),
        (document(f"<Cell {BOX} {INDICES.replace('1', '1.5')}/>"), "endRow='1.5', which is not a whole number"),
        (f"<Tables>{CELL}</Tables>", "lies in no <Table>"),
        ("<html><table><tr><td/></tr></table></html>", "not a T-Truth table file"),
        (document(CELL.replace('endRow="1"', 'endRow="254"')), "limit is 254 rows"),
        (document(f"<Cell {BOX} {INDICES.replace('0', '-1')}/>"), "negative"),
        (document(f"<Cell {BOX}>(65536,1,1)</Cell>"), "three integers"),
        (document(f"<Cell {BOX} {INDICES}>Total</Cell>"), "holds 'Total'"),
        (document(f"<Cell {BOX}/>"), "needs its colour"),
        (f"<Tables>{'<Table/>' * 255}</Tables>", "255 tables"),
        ("<Tables>" + '<a b="" c="" d=""/>' * 500_000, "2,000,000 XML tags and attributes"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(save, content, message):
    with pytest.raises(BadFile, match=rf"page\.xml: .*{message}"):
        read_cells(save(content))


def test_words_run_up_from_the_bottom_edge(save):
    words = '<d><docinfo height="100"/><zone><word left="5" top="90" right="25" bottom="82"/></zone></d>'
    assert read_words(save(words)) == [Box(5, 10, 25, 18)]
    with pytest.raises(BadFile, match="no <docinfo>"):
        read_words(save(document(CELL)))


def test_painting_has_a_limit(save):
    page = painting.Page(np.zeros((5000, 5000), bool), np.arange(3))
    with pytest.raises(BadFile, match="together cover more"):
        page.colours(save(""), xml_files.Tables([Cell(Box(0, 0, 9999, 9999), (1, 1, 1))] * 201))


boxes = st.builds(Box, *[st.integers(-50, 50)] * 2, *[st.integers(50, 99)] * 2)


@given(st.lists(st.lists(st.builds(GridCell, boxes, *[st.integers(0, 253)] * 4), min_size=1, max_size=4), max_size=3))
def test_written_tables_are_read_back(save, tables):
    write_tables(path := save(""), "a & b.png", tables)
    assert read_cells(path) == [
        Cell(cell.box, xml_files.colour_of(number, *cell[1:]))
        for number, cells in enumerate(tables, 1)
        for cell in cells
    ]


@given(st.integers(0, len(document(CELL))), st.binary(max_size=3))
def test_damage_is_refused_or_harmless(save, position, junk):
    content = document(CELL).encode()
    with contextlib.suppress(BadFile):
        assert len(read_cells(save(content[:position] + junk + content[position + 1 :]))) <= 1
