import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators.errors import BadFile
from diva_evaluators.page_xml import Page, Region, TextLine, as_points, parse_page, read_page, write_page
from tests.support import shared_cases, shared_data

LINE = '<TextLine id="l1"><Coords points="1,2 9,2 9,8"/><Baseline points="1,7 9,6"/></TextLine>'


def document(body, declaration='<?xml version="1.0"?>'):
    return f'{declaration}<PcGts xmlns="urn:any"><Page imageWidth="10" imageHeight="9">{body}</Page></PcGts>'


def parse(body):
    return parse_page(document(body).encode(), "p.xml")


def with_baseline(points):
    return document(f'<TextRegion><TextLine id="l1"><Baseline points="{points}"/></TextLine></TextRegion>')


def outline(part):
    if isinstance(part, TextLine):
        return part.id, part.polygon.tolist(), None if part.baseline is None else part.baseline.tolist()
    return part.id, part.kind, part.type, part.polygon.tolist(), [outline(child) for child in part.children]


@pytest.mark.parametrize("name", shared_cases("page-xml/forms"))
def test_reference_forms(name):
    folder = shared_data("page-xml")
    cases = json.loads((folder / "expected.json").read_text())
    expected = cases["forms"][name]
    if expected["result"] == "error":
        with pytest.raises(BadFile, match=re.escape(name)) as refusal:
            read_page(folder / "forms" / name)
        assert set(re.findall(r"\w+", expected["cause"])) <= set(re.findall(r"\w+", refusal.value.cause))
        assert expected.get("line_id", "") in refusal.value.cause
        return
    lines = read_page(folder / "forms" / name).lines
    assert len(lines) == expected.get("lines", 4)
    if expected["result"] in ("same", "same-baselines"):
        baselines = [line.baseline.tolist() for line in lines if line.baseline is not None]
        assert sorted(baselines) == sorted(line["baseline"] for line in cases["clean"])
    if expected["result"] in ("same", "same-polygons"):
        assert sorted(line.polygon.tolist() for line in lines) == sorted(line["polygon"] for line in cases["clean"])


@pytest.mark.parametrize("name", shared_cases("page-xml/real"))
def test_files_of_real_producers(name):
    folder = shared_data("page-xml")
    expected = json.loads((folder / "expected.json").read_text())["real"][name]
    lines = read_page(folder / "real" / name).lines
    assert (len(lines), sum(line.baseline is not None for line in lines)) == (expected["lines"], expected["baselines"])


@pytest.mark.parametrize("blanks", ["", "\r\n  "])
@pytest.mark.parametrize(
    ("mark", "codec", "declared"),
    [
        ("", "utf-8", "UTF-8"),
        ("\ufeff", "utf-8", "UTF-8"),
        ("\ufeff", "utf-16-le", "UTF-16"),
        ("\ufeff", "utf-16-be", "UTF-16"),
        ("", "latin-1", "ISO-8859-1"),
    ],
)
def test_encodings(mark, codec, declared, blanks):
    text = document(f'<TextRegion id="é">{LINE}</TextRegion>', f'<?xml version="1.0" encoding="{declared}"?>')
    assert parse_page((mark + blanks + text).encode(codec), "p.xml").regions[0].id == "é"


@pytest.mark.parametrize(
    ("text", "points"),
    [
        (" 1, 2\n\t3 ,4  ", [[1, 2], [3, 4]]),
        ("0.5,-0.5 -1.5,2.49 1e2,+.7", [[1, 0], [-1, 2], [100, 1]]),
        ("010,08", [[10, 8]]),
        (" ", []),
    ],
)
def test_points(text, points):
    assert parse_page(with_baseline(text).encode(), "p.xml").lines[0].baseline.tolist() == points


def test_keeps_order_and_nesting():
    page = parse(
        '<!-- note --><ReadingOrder><OrderedGroup><RegionRefIndexed index="7" regionRef="b"/>'
        '<UnorderedGroup><RegionRef regionRef="a"/></UnorderedGroup></OrderedGroup></ReadingOrder>'
        '<TableRegion id="a"><TextLine id="1"/><TableCell><TextLine id="2"/></TableCell><TextLine id="3"/>'
        "</TableRegion>"
        '<GraphicRegion id="b"><Coords points="garbled"/></GraphicRegion><TextLine id="4"/>'
    )
    assert page.reading_order == ("b", "a")
    assert [line.id for line in page.lines] == ["1", "2", "3", "4"]
    assert [line.id for line in page.regions[0].own_lines] == ["1", "3"]
    assert [region.kind for region in page.walk()] == ["TableRegion", "TableCell", "GraphicRegion", "Page"]


def test_a_line_has_only_its_own_points():
    line = parse(
        '<TextRegion><TextLine><Word><Coords points="1,1"/><Baseline points="1,1"/></Word></TextLine></TextRegion>'
    )
    assert outline(line.lines[0]) == (None, [], None)


def test_points_as_elements():
    page = parse('<TextRegion><Coords><Point x="1" y="2"/><Point y="4" x="3"/></Coords></TextRegion>')
    assert page.regions[0].polygon.tolist() == [[1, 2], [3, 4]]


def test_main_text_goes_by_nesting():
    page = parse(
        '<TextRegion id="gloss"><TextLine id="no"/><TextRegion id="region_textline"><TextLine id="1"/></TextRegion>'
        '</TextRegion><TextRegion id="region_textline"><TextRegion id="region_textline"><TextLine id="2"/>'
        "</TextRegion></TextRegion>"
    )
    assert [line.id for line in page.lines_of()] == ["1", "2"]


REFUSALS = {
    "file is empty": lambda: " \n",
    "not well-formed XML at row 3.*truncated": lambda: "\n\n" + document(LINE)[:-30],
    "undeclared namespace prefix": lambda: "<pc:PcGts/>",
    "DOCTYPE": lambda: document("&e;", '<!DOCTYPE PcGts [<!ENTITY e "text">]>'),
    "DOCTYPE is": lambda: document("", "<!DOCTYPE PcGts>"),
    "ALTO, not PAGE": lambda: "<alto/>",
    "hOCR": lambda: "<!DOCTYPE html><html/>",
    "no <Page>": lambda: "<PcGts/>",
    "line 'l1'.*odd count": lambda: with_baseline("1,2 3"),
    "'1_0', which is not a finite number": lambda: with_baseline("1_0,2"),
    "not a finite number": lambda: with_baseline("1e999,2"),
    "coordinate beyond": lambda: with_baseline("1," + "9" * 40),
    "region 'r'.*odd count": lambda: document('<TextRegion id="r"><Coords points="1"/></TextRegion>'),
    "Too many vertices: line 'l1'": lambda: with_baseline("12345,12345 " * 1_000_000),
    "nested deeper": lambda: document("<TextRegion>" * 60 + "</TextRegion>" * 60),
    "40,000 lines and regions": lambda: document("<TextLine/>" * 40_001),
    "tags and attributes": lambda: document('<a b="" c="" d=""/>' * 500_000),
    "limit of 500,000 vertices": lambda: with_baseline("1. " * 1_000_002),
    "64 MB": lambda: " " * (2**26 + 1),
    "XML tags": lambda: document("<a/>" * 2_000_000),
}


@pytest.mark.parametrize("cause", REFUSALS)
@pytest.mark.slow
def test_refusals_name_file_and_cause(cause):
    with pytest.raises(BadFile, match=f"^p.xml: .*{cause}"):
        parse_page(REFUSALS[cause]().encode(), "p.xml")


def test_refuses_a_huge_or_absent_file(tmp_path):
    with pytest.raises(BadFile, match="cannot be read"):
        read_page(tmp_path / "p.xml")
    with (tmp_path / "p.xml").open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(BadFile, match="limit of 64 MB"):
        read_page(tmp_path / "p.xml")


@given(st.integers(0, 200), st.integers(0, 5), st.binary(max_size=4))
def test_damage_gives_a_page_or_a_refusal(position, length, replacement):
    data = document(f"<TextRegion>{LINE}</TextRegion>").encode()
    try:
        assert len(parse_page(data[:position] + replacement + data[position + length :], "p.xml").lines) <= 1
    except BadFile as error:
        assert error.cause


ids = st.none() | st.text('ab<&"é', min_size=1, max_size=4)
points = st.lists(st.tuples(st.integers(-9999, 9999), st.integers(-9999, 9999)), max_size=4).map(as_points)
lines = st.builds(TextLine, ids, points, st.none() | points)


def regions(children):
    return st.builds(Region, ids, points, st.lists(children, max_size=3).map(tuple), type=ids)


@given(st.lists(regions(lines | regions(lines)), max_size=3))
def test_what_is_written_is_read_back(tmp_path_factory, parts):
    path = tmp_path_factory.getbasetemp() / "written.xml"
    write_page(Page("a&b.jpg", 30, 40, tuple(parts), ("b", "a")), path)
    page = read_page(path)
    assert (page.image_name, page.width, page.height, page.reading_order) == ("a&b.jpg", 30, 40, ("b", "a"))
    assert [outline(region) for region in page.regions] == [outline(region) for region in parts]
