"""The region file that a method for baselines or lines receives."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from diva_evaluators.errors import BadFile
from diva_evaluators.page_xml import MAIN_TEXT_REGION, Page, Points, Region, as_points, read_single_page, write_page

# DIVA-HisDB's regions are the box of their lines with this margin.
_MARGIN = 5


def make_region(truth: Path, output: Path, *, region_id: str = MAIN_TEXT_REGION) -> list[str]:
    """Writes the main text's outline under the id that the evaluators expect, and nothing else. Returns warnings."""
    page = read_single_page(truth)
    warnings = []
    regions = page.regions_named(region_id)
    if not regions:
        regions = [region for region in page.regions if region.kind == "TextRegion"]
        if region_id != MAIN_TEXT_REGION or len(regions) != 1:
            found = ", ".join(region.label for region in regions[:5]) or "no text region"
            raise BadFile(
                truth, f"No region has the id {region_id!r}; it has {found}. Name the main text's with --region."
            )
    if regions[0].id != MAIN_TEXT_REGION:
        warnings.append(
            f"The main text is {regions[0].label}. The bundled tasks score the lines of {MAIN_TEXT_REGION!r} only, "
            "so give it that id in the truth too."
        )
    outlines = tuple(Region(MAIN_TEXT_REGION, _outline(region, page, truth)) for region in regions)
    write_page(replace(page, regions=outlines, reading_order=()), output)
    return warnings


def _outline(region: Region, page: Page, path: Path) -> Points:
    if len(region.polygon) >= 3:
        return region.polygon
    points = np.concatenate([as_points(), *(line.polygon for line in region.lines)])
    if not len(points):
        raise BadFile(path, f"Neither {region.label} nor any of its lines has an outline.")
    left, top = np.maximum(points.min(axis=0) - _MARGIN, 0)
    right, bottom = np.minimum(points.max(axis=0) + _MARGIN, [page.width or np.inf, page.height or np.inf])
    return as_points([(left, top), (right, top), (right, bottom), (left, bottom)])
