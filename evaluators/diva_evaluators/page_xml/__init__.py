"""PAGE XML: the one reader and writer of the evaluators, the ground-truth tools and the bundled methods."""

from diva_evaluators.page_xml.model import MAIN_TEXT_REGION, Page, Points, Region, TextLine, as_points
from diva_evaluators.page_xml.reader import parse_page, read_page, read_single_page
from diva_evaluators.page_xml.writer import write_page, write_valid_page

__all__ = [
    "MAIN_TEXT_REGION",
    "Page",
    "Points",
    "Region",
    "TextLine",
    "as_points",
    "parse_page",
    "read_page",
    "read_single_page",
    "write_page",
    "write_valid_page",
]
