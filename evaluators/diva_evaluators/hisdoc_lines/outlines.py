"""The lines that the official tool reads from a PAGE file, and warnings about those that it passes over."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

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
    height = size[1] if size else min(page.height or MAX_SIDE, MAX_SIDE)
    if sum(crossing_count(line.polygon, height) for line in lines) > MAX_ROW_CROSSINGS:
        raise BadFile(path, f"Its outlines cross pixel rows more than {MAX_ROW_CROSSINGS:,} times. Simplify them.")
    warnings = _skipped_line_warnings(page, lines, role, rules)
    if size:
        warnings += _check_size(path, page, lines, role, size, any_size=any_size)
        if outside := [line.label for line in lines if not _fits(line, size)]:
            warnings.append(f"The {role} leaves the page with {first_few(outside)}. What lies outside holds no ink.")
    if flat := [line.label for line in lines if len(line.polygon) < 3]:
        warnings.append(f"The {role} has no outline of three or more points for {first_few(flat)}.")
    if page.further_pages:
        warnings.append(f"The {role} has {page.further_pages + 1} pages, and only the first is read.")
    names = [line_name(line.id, position) for position, line in enumerate(lines, 1)]
    return Outlines([line.polygon for line in lines], names, warnings)


def check_page_size(path: Path, rules: str, size: Size) -> None:
    page = read_page(path)
    _check_size(path, page, _scored_lines(page, rules), "prediction", size, any_size=False, of="the page")


def _scored_lines(page: Page, rules: str) -> list[TextLine]:
    regions = [region for region in page.regions if region.kind == "TextRegion"]
    read = [region for region in regions if rules == "2019" or region.id == MAIN_TEXT_REGION]
    return [line for region in read for line in region.own_lines]


def _skipped_line_warnings(page: Page, lines: list[TextLine], role: str, rules: str) -> list[str]:
    # Comment lines in other regions are ordinary in the truth.
    wanted = page.lines_of() if role == "truth" and lines and rules == "2017" else page.lines
    if len(wanted) == len(lines):
        return []
    taken = set(lines)
    holders = [region.label for region in page.walk() if not taken.issuperset(region.own_lines)]
    place = f"a top-level TextRegion with the id {MAIN_TEXT_REGION!r}" if rules == "2017" else "a top-level TextRegion"
    loss = f"{len(wanted) - len(lines)} of the {role}'s lines are not scored" if lines else "NO LINE IS SCORED"
    found = "" if lines else f" The {role} has its lines in {first_few(holders)}."
    remedy = " Move them there, or set rules=2019 to read every region." if not lines and rules == "2017" else ""
    return [f"{loss}: the {rules} rules read only lines directly in {place}.{found}{remedy}"]


def _check_size(
    path: Path, page: Page, lines: list[TextLine], role: str, size: Size, *, any_size: bool, of: str = "the pixel truth"
) -> list[str]:
    if not page.width or not page.height or (stated := (page.width, page.height)) == size:
        return []
    sizes = "a page of {}×{} pixels, but {} is {}×{}".format(*stated, of, *size)
    # Lines that fit only the real page show that the stated size is a mere placeholder.
    is_placeholder = all(_fits(line, size) for line in lines) and not all(_fits(line, stated) for line in lines)
    if not (any_size or is_placeholder):
        raise BadFile(path, f"It is for {sizes}. Give the size and the coordinates of the page as it was scanned.")
    return [f"The {role} states {sizes}. Its coordinates are scored as they stand."]


def _fits(line: TextLine, size: Size) -> bool:
    return bool(np.all((line.polygon >= 0) & (line.polygon <= size)))
