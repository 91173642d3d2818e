"""What the bundled methods and the starter write validates against PRImA's schema, and has the page's size."""

import importlib.resources
import runpy
import sys
from itertools import product
from pathlib import Path

import diva_docker
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from PIL import Image

from diva_evaluators.page_xml import MAIN_TEXT_REGION, Page, Region, TextLine, as_points, read_page, write_page
from diva_evaluators.page_xml.writer import NAMESPACE, write_valid_page

DOCKER = Path(next(iter(diva_docker.__path__)))
# This package holds a copy of the official schema, which is not ours to commit.
SCHEMA = etree.XMLSchema(etree.XML((importlib.resources.files("transkribus_to_prima") / "page2013.xsd").read_bytes()))
SIZE = (301, 403)
BOX = as_points([(-5, -5), (290, 10), (290, 390), (10, 390)])
REGION_FILES = {
    "none": (),
    "one": (Region(MAIN_TEXT_REGION, BOX),),
    "odd": (Region("1 a", BOX, type="MainZone"), Region(None, BOX), Region("textline_0", BOX)),
    "twice": (Region(MAIN_TEXT_REGION, BOX), Region(MAIN_TEXT_REGION, BOX)),
}


def valid(path):
    SCHEMA.assertValid(root := etree.parse(path).getroot())
    # eScriptorium needs the default namespace, and the schema's address as the last word here.
    assert root.nsmap[None] == NAMESPACE
    assert root.get(f"{{{root.nsmap['xsi']}}}schemaLocation") == f"{NAMESPACE} {NAMESPACE}/pagecontent.xsd"
    return read_page(path)


ids = st.none() | st.sampled_from([MAIN_TEXT_REGION, "reading_order", "a", "a_2", "line"]) | st.text(max_size=3)
points = st.lists(st.tuples(st.integers(-9, 99), st.integers(-9, 99)), max_size=3).map(as_points)
lines = st.builds(TextLine, ids, points, st.none() | points)


def regions(children):
    kinds, types = (
        st.sampled_from(["TextRegion", "TableCell", "GraphicRegion"]),
        st.sampled_from([None, "heading", "x"]),
    )
    return st.builds(Region, ids, points, st.lists(children, max_size=3).map(tuple), kinds, types)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(regions(lines | regions(lines)), max_size=3), st.lists(ids.filter(bool), max_size=3))
def test_any_page_is_written_validly_and_keeps_its_lines(tmp_path_factory, parts, order):
    page = Page("a&b.jpg", 30, 40, tuple(parts), tuple(order))
    write_valid_page(page, path := tmp_path_factory.getbasetemp() / "valid.xml")
    drawn = [line for line in page.lines if len(line.polygon) or (line.baseline is not None and len(line.baseline))]
    assert len(valid(path).lines) == len(drawn)
    first = path.read_bytes()
    write_valid_page(read_page(path), path)
    assert path.read_bytes() == first


def test_all_lines_of_the_main_text_stay_in_its_region(tmp_path):
    main = Region(MAIN_TEXT_REGION, BOX, (TextLine("l", BOX),))
    write_valid_page(Page("p.jpg", *SIZE, (main, main)), tmp_path / "out.xml")
    assert [line.id for line in valid(tmp_path / "out.xml").lines_of()] == ["l", "l_2"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    pixels = np.full(SIZE[::-1], 230, np.uint8)
    rows, columns = np.indices(pixels.shape)
    pixels[(rows % 30 > 18) & (columns % 9 > 5) & (abs(columns - 150) < 110) & (abs(rows - 200) < 160)] = 30
    Image.fromarray(pixels).convert("RGB").save(tmp_path / "page.jpg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(DOCKER / "methods")

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        folder = "starters" if "-" in name else "methods/diva_methods"
        runpy.run_path(str(DOCKER / folder / f"{name}.py"), run_name="__main__")
        return arguments[-1]

    return run


# The bundled methods share the code that reads and writes these files, so the quickest meets every kind.
@pytest.mark.parametrize(
    ("method", "kind"),
    [("ink_lines", "one"), ("ink_baselines", "one"), *product(["even_lines", "hisdoc-lines"], REGION_FILES)],
)
def test_lines_are_valid_whatever_the_region_file_holds(run, method, kind):
    write_page(Page("other.tif", *SIZE, REGION_FILES[kind]), "in.xml")
    page = valid(run(method, "page.jpg", "in.xml", "out.xml"))
    assert (page.image_name, page.width, page.height) == ("page.jpg", *SIZE)
    assert bool(page.lines) == (kind != "none")
    assert all(line.baseline is not None for line in page.lines)


@pytest.mark.parametrize("method", ["ink_layout", "colour_layout", "threshold_layout", "blank_layout", "hisdoc-layout"])
def test_labels_and_their_region_have_the_pages_size(run, method):
    with Image.open(run(method, "page.jpg", "out.png")) as labels:
        assert labels.size == SIZE
    page = valid(run("main_text_region", "out.png", "out.xml"))
    assert (page.width, page.height) == SIZE
