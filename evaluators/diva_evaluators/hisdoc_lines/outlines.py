"""The lines that the official tool reads from a PAGE file, and warnings about those that it passes over."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from diva_evaluators.coordinates import RESCALE, fraction_warnings
from diva_evaluators.errors import BadFile
from diva_evaluators.images import MAX_SIDE
from diva_evaluators.page_xml import MAIN_TEXT_REGION, Page, TextLine, read_page
from diva_evaluators.pairing import first_few
from diva_evaluators.polygon_fill import Integers, crossing_count
from diva_evaluators.shapes import line_name

# A page of real outlines that follow every letter has under 100,000.
MAX_ROW_CROSSINGS = 4_000_000

Size = tuple[int, int]


@dataclass(frozen=True)
class Outlines:
    polygons: list[Integers]
    names: list[str]
    warnings: list[str]


def read_outlines(path: Path, role: str, rules: str, size: Size | None, *, any_size: bool = False) -> Outlines:
    """`size` is the page's, if known. A file that is drawn for another size is refused, unless `any_size`."""
    page = read_page(path)
    lines = _scored_lines(page, rules)
    polygons = [line.polygon for line in lines]
    height = size[1] if size else min(page.height or MAX_SIDE, MAX_SIDE)
    if sum(crossing_count(polygon, height) for polygon in polygons) > MAX_ROW_CROSSINGS:
        raise BadFile(path, f"Its outlines cross pixel rows more than {MAX_ROW_CROSSINGS:,} times. Simplify them.")
    warnings = page.unread_warnings(f"The {role}") + _skipped_line_warnings(page, lines, role, rules)
    warnings += fraction_warnings(polygons, role)
    if size:
        warnings += _check_size(path, page, lines, role, size, any_size=any_size)
    if flat := [line.label for line in lines if len(line.polygon) < 3]:
        advice = "Such a line holds no ink. Give a box by all four corners."
        warnings.append(f"The {role} has no outline of three or more points for {first_few(flat)}. {advice}")
    if crossed := [line.label for line in lines if _has_swapped_corners(line.polygon)]:
        advice = "As in the official tool, it holds only half of its box. List the corners in order around it."
        warnings.append(f"The {role} has an outline whose sides cross for {first_few(crossed)}. {advice}")
    if page.further_pages:
        warnings.append(f"The {role} has {page.further_pages + 1} pages, and only the first is read.")
    names = [line_name(line.id, position) for position, line in enumerate(lines, 1)]
    return Outlines(polygons, names, warnings)


def check_page_size(path: Path, rules: str, size: Size) -> list[str]:
    page = read_page(path)
    return _check_size(path, page, _scored_lines(page, rules), "prediction", size, any_size=False, of="the page")


def _scored_lines(page: Page, rules: str) -> list[TextLine]:
    regions = [region for region in page.regions if region.kind == "TextRegion"]
    read = [region for region in regions if rules == "2019" or region.id == MAIN_TEXT_REGION]
    return [line for region in read for line in region.own_lines]


def _skipped_line_warnings(page: Page, lines: list[TextLine], role: str, rules: str) -> list[str]:
    if not page.lines and role != "truth" and (regions := sum(region.kind == "TextRegion" for region in page.walk())):
        return [
            f"NO LINE IS SCORED: the {role} has {regions} <TextRegion>, but no <TextLine>. Write one for each line."
        ]
    # Comment lines in other regions are ordinary in the truth.
    wanted = page.lines_of() if role == "truth" and lines and rules == "2017" else page.lines
    if not (skipped := set(wanted).difference(lines)):
        return []
    holders = [region.label for region in page.walk() if not skipped.isdisjoint(region.own_lines)]
    place = f"a top-level TextRegion with the id {MAIN_TEXT_REGION!r}" if rules == "2017" else "a top-level TextRegion"
    loss = f"{len(skipped)} of the {role}'s lines are not scored" if lines else "NO LINE IS SCORED"
    remedy = "Move them into such a region, with no other around them"
    if not lines and skipped.issubset(_scored_lines(page, "2019")):
        remedy += ", or set rules=2019, which reads every top-level TextRegion of both files"
    found = f"The {role} has {'those' if lines else 'its lines'} in {first_few(holders)}"
    return [f"{loss}: the {rules} rules read only lines directly in {place}. {found}. {remedy}."]


def _check_size(
    path: Path, page: Page, lines: list[TextLine], role: str, size: Size, *, any_size: bool, of: str = "the pixel truth"
) -> list[str]:
    warnings = []
    outside = [line.label for line in lines if not _fits(line, size)]
    if (stated := (page.width or size[0], page.height or size[1])) != size:
        sizes = "a page of {}×{} pixels, but {} is {}×{}".format(*stated, of, *size)
        # Lines that fit only the real page show that the stated size is a mere placeholder.
        is_placeholder = not outside and not all(_fits(line, stated) for line in lines)
        if page.width and page.height and not (any_size or is_placeholder):
            raise BadFile(path, f"It is for {sizes}. {RESCALE}")
        warnings.append(f"The {role} states {sizes}. Its coordinates are scored as they stand.")
    if outside:
        warnings.append(f"The {role} leaves the page with {first_few(outside)}. What lies outside holds no ink.")
    return warnings


def _has_swapped_corners(polygon: Integers) -> bool:
    """Whether it has four corners, the first perhaps repeated, and turns left at two of them and right at two."""
    if len(polygon) != 4 and (len(polygon) != 5 or (polygon[0] != polygon[4]).any()):
        return False
    corners = polygon[:4].tolist()
    turns = [
        (bx - ax) * (cy - by) - (by - ay) * (cx - bx)
        for (ax, ay), (bx, by), (cx, cy) in ((corners[i - 2], corners[i - 1], corners[i]) for i in range(4))
    ]
    return sum(turn > 0 for turn in turns) == sum(turn < 0 for turn in turns) == 2


def _fits(line: TextLine, size: Size) -> bool:
    return bool(np.all((line.polygon >= 0) & (line.polygon <= size)))
