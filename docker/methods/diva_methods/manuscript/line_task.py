"""The command line and the files of the two tasks that ask for lines: in.jpg in.xml out.xml."""

import argparse
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from diva_evaluators.errors import BadFile
from diva_evaluators.page_xml import MAIN_TEXT_REGION, Page, Region, TextLine, as_points, read_page, write_valid_page
from diva_methods.manuscript.images import Raster, read_image

# The outline and the baseline of each line of one region, in the scan's pixels and in reading order.
Shapes = Iterable[tuple[Raster, Raster]]
# Takes a scan and the outlines of its regions.
LineFinder = Callable[[Raster, list[Raster]], Iterable[Shapes]]
_COLUMN_ID = re.compile(rf"{MAIN_TEXT_REGION}(_\d+)?")


def run(find: LineFinder, description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("image", type=Path, help="the scan to read")
    parser.add_argument("region", type=Path, help="PAGE XML with the main text's region")
    parser.add_argument("output", type=Path, help="the PAGE XML file to write")
    arguments = parser.parse_args()
    scan = read_image(arguments.image)
    height, width = scan.shape[:2]
    given = _read_regions(arguments.region, width, height)
    outlines = [np.clip(region.polygon, 0, (width, height)) for region in given]
    regions = []
    count = 0
    for region, found in zip(given, find(scan, outlines), strict=True):
        lines = []
        for shapes in found:
            # The official tool gives no score to a page with a vertex outside it.
            polygon, baseline = (as_points(np.clip(shape, 0, (width, height))) for shape in shapes)
            lines.append(TextLine(f"textline_{count}", polygon, baseline))
            count += 1
        regions.append(replace(region, children=tuple(lines)))
    write_valid_page(Page(arguments.image.name, width, height, tuple(regions)), arguments.output)


def _read_regions(path: Path, width: int, height: int) -> list[Region]:
    """The main text's columns, or every text region of a file that does not name them as DIVA-HisDB does."""
    try:
        page = read_page(path)
    except BadFile as error:
        raise SystemExit(str(error)) from None
    if page.width and page.height and (page.width, page.height) != (width, height):
        raise SystemExit(
            f"{path.name} describes a page of {page.width}x{page.height} pixels, but the image has {width}x{height}. "
            "Give the region file that was made for this image."
        )
    columns = [region for region in page.walk() if _COLUMN_ID.fullmatch(region.id or "")]
    regions = columns or [region for region in page.walk() if region.kind == "TextRegion"]
    if flat := next((region for region in regions if len(region.polygon) < 3), None):
        raise SystemExit(f"{path.name}: {flat.label} has no outline. Give its Coords three points or more.")
    return regions
