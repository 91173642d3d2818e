"""The baselines of a PAGE XML or text file, in the official tool's order, on which scores depend."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from diva_evaluators.coordinates import overflows
from diva_evaluators.errors import BadFile
from diva_evaluators.page_xml import Page, Points, Region, TextLine, read_single_page
from diva_evaluators.page_xml.points import MAX_VERTICES, parse_points
from diva_evaluators.shapes import line_name
from diva_evaluators.text_files import read_text

MAX_LINES = 10_000

_OFFICIAL_ROW = re.compile(r"[+-]?[0-9]++,[+-]?[0-9]++(?:;[+-]?[0-9]++,[+-]?[0-9]++)++;*+")
# Points are parted by semicolons or, as in PAGE XML, by spaces.
_POINT = r"[-+.0-9eE]++\s*+,\s*+[-+.0-9eE]++"
_LOOSE_ROW = re.compile(rf"{_POINT}(?:(?:\s*+;\s*+|\s++){_POINT})++[\s;]*+")
_FILLED_ROW = re.compile(r"\S[^\n]*")


@dataclass(frozen=True)
class Baselines:
    path: Path
    lines: list[Points]
    labels: list[str]
    """How a message names each line."""
    names: list[str]
    """How shapes and details name each line."""
    regions: list[Points] | None = None
    """The outlines that the region filter uses. A text file has none."""
    size: tuple[int, int] | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def credible_size(self) -> tuple[int, int] | None:
        """The stated size, unless the lines show it to be a placeholder."""
        return self.size if self.size and not overflows(self.lines, self.size) else None


def read_baselines(path: Path, region_id: str | None = None, *, official: bool = False) -> Baselines:
    """With `region_id`, only that region's lines and outline. `official` refuses decimals and spaces in a row."""
    if path.suffix.lower() == ".lst":
        raise BadFile(path, "It is a list of files. Give their folder, or use `diva compat hisdoc-baselines`.")
    is_text = path.suffix.lower() == ".txt"
    baselines = _read_rows(path, region_id, official=official) if is_text else _read_xml(path, region_id)
    _check_count(path, len(baselines.lines))
    return baselines


def _check_count(path: Path, count: int) -> None:
    if count > MAX_LINES:
        raise BadFile(path, f"It has more than the limit of {MAX_LINES:,} baselines.")


def _read_rows(path: Path, region_id: str | None, *, official: bool) -> Baselines:
    text = read_text(path)
    if text.count(",") > MAX_VERTICES:
        raise BadFile(path, f"It has more than the limit of {MAX_VERTICES:,} vertices. Simplify the lines.")
    lines: list[Points] = []
    labels = []
    number, position = 1, 0
    for match in _FILLED_ROW.finditer(text):
        _check_count(path, len(lines))
        number, position = number + text.count("\n", position, match.start()), match.start()
        row = match[0].strip()
        if not (_OFFICIAL_ROW.fullmatch(row) or (not official and _LOOSE_ROW.fullmatch(row))):
            form = " in whole numbers, without spaces" if official else ", with a full stop in any decimal"
            raise BadFile(path, f"Row {number} is {row[:60]!r}, but must hold two or more points x1,y1;x2,y2{form}.")
        try:
            lines.append(parse_points(row.replace(";", " ")))
        except ValueError as error:
            raise BadFile(path, f"Row {number} holds {error}.") from None
        labels.append(f"row {number}")
    warnings = [f"A text file has no regions, so all its lines count, not only {region_id!r}."] if region_id else []
    return Baselines(path, lines, labels, [f"in {label}" for label in labels], warnings=warnings)


def _read_xml(path: Path, region_id: str | None) -> Baselines:
    page = read_single_page(path)
    warnings = page.unread_warnings("It")
    lines = [line for region in _in_reading_order(page) for line in _from_top(region.lines)]
    regions = [region for region in page.regions if region.kind == "TextRegion" or region.lines]
    if region_id:
        if not (named := page.regions_named(region_id)):
            ids = ", ".join(region.label for region in regions[:3])
            others = f" It has {ids}{' and more' if len(regions) > 3 else ''}." if regions else ""
            warnings.append(f"NO REGION has the id {region_id!r}, so none of its {len(lines)} lines count.{others}")
        wanted = set(page.lines_of(region_id))
        lines, regions = [line for line in lines if line in wanted], named

    found = [(line, line.baseline) for line in lines if line.baseline is not None]
    if lines and not found:
        warnings.append(f"NO BASELINES: none of its {len(lines)} lines has a <Baseline>, so it counts as empty.")
    elif len(found) < len(lines):
        warnings.append(f"{len(lines) - len(found)} of its {len(lines)} lines have no <Baseline>, and are left out.")
    direct = {child for region in page.regions if region.kind == "TextRegion" for child in region.children}
    if nested := sum(line not in direct for line, _ in found):
        warnings.append(
            f"{nested} lines lie in nested regions, in tables or in no region. They count here, "
            "but the official tool loses them."
        )
    return Baselines(
        path,
        lines=[baseline for _, baseline in found],
        labels=[line.label for line, _ in found],
        names=[line_name(line.id, position) for position, (line, _) in enumerate(found, 1)],
        regions=[region.polygon for region in regions],
        size=(page.width, page.height) if page.width and page.height else None,
        warnings=warnings,
    )


def _in_reading_order(page: Page) -> list[Region]:
    by_id: dict[str | None, list[Region]] = defaultdict(list)
    for region in page.regions:
        by_id[region.id].append(region)
    named = [region for region_id in page.reading_order for region in by_id.pop(region_id, [])]
    return named + sorted((region for region in page.regions if region.id in by_id), key=_top)


def _from_top(lines: list[TextLine]) -> list[TextLine]:
    return sorted(lines, key=_top) if len(lines) > 1 else lines


def _top(part: Region | TextLine) -> float:
    # For short arrays `argmin` is several times faster than `min`.
    return part.polygon.item(part.polygon[:, 1].argmin(), 1) if len(part.polygon) else math.inf
