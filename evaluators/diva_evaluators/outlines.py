"""The shapes in a method's output file, without any truth. The platform draws them over the page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from diva_evaluators.errors import BadFile
from diva_evaluators.page_xml import read_page
from diva_evaluators.shapes import BLUE, GREEN, PINK, RED, Shape, box
from diva_evaluators.table_structure.xml_files import read_cells
from diva_evaluators.text_localization.box_files import read_detections
from diva_evaluators.text_localization.verdicts import shape_of
from diva_evaluators.xml_documents import local_name, parse_xml, read_bytes


class Outlines(NamedTuple):
    """Both have the form that they have in a score report. A verdict here only says what kind of thing a shape is."""

    shapes: list[dict[str, Any]]
    verdicts: dict[str, dict[str, Any]]


# In the legend's order.
_KINDS = {
    "line": ("Text line", BLUE),
    "baseline": ("Baseline", RED),
    "region": ("Text region", PINK),
    "other-region": ("Other region", GREEN),
    "cell": ("Table cell", BLUE),
    "box": ("Detection", BLUE),
}


def _of_xml(path: Path) -> Outlines | None:
    root = local_name(parse_xml(read_bytes(path), path))
    if root == "PcGts":
        return _of_page(path)
    if root not in ("GroundTruth", "Tables"):
        return None
    cells = enumerate(read_cells(path), 1)
    return _outlines([box(list(cell.box), "cell", f"Cell {number}", {}) for number, cell in cells])


def _of_page(path: Path) -> Outlines:
    page = read_page(path)
    parts: list[tuple[Literal["polygon", "line"], Any, str, str]] = [
        ("polygon", region.polygon, "region" if region.kind == "TextRegion" else "other-region", region.id or "")
        for region in page.walk()
    ]
    for number, line in enumerate(page.lines, 1):
        label = f"Line {number} ({line.id})" if line.id else f"Line {number}"
        parts.append(("polygon", line.polygon, "line", label))
        if line.baseline is not None:
            parts.append(("line", line.baseline, "baseline", label))
    return _outlines(
        [Shape(kind, points.tolist(), verdict, label, {}) for kind, points, verdict, label in parts if len(points)]
    )


def _of_text(path: Path) -> Outlines | None:
    try:
        found = read_detections(path)
    except BadFile:
        # Nothing but its lines marks a file of boxes, so this one is some other text.
        return None
    boxes = [
        shape_of(edges, "box", f"Box {number}", {"score": score} if found.has_scores else {})
        for number, (edges, score) in enumerate(zip(found.boxes.tolist(), found.scores.tolist(), strict=True), 1)
    ]
    return _outlines(boxes) if boxes else None


def _outlines(shapes: list[Shape]) -> Outlines:
    used = {shape.verdict for shape in shapes}
    kinds = {name: kind for name, kind in _KINDS.items() if name in used}
    return Outlines(
        [vars(shape) for shape in shapes],
        {name: {"meaning": text, "colour": colour, "error": False} for name, (text, colour) in kinds.items()},
    )


# By extension. A reader returns None for a format that it does not know, and raises `BadFile` for a faulty file.
READERS: dict[str, Callable[[Path], Outlines | None]] = {"xml": _of_xml, "txt": _of_text}
