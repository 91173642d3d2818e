"""Baselines from line polygons, as the HisDoc competition made them."""

from pathlib import Path

import numpy as np
from lxml import etree

from diva_evaluators import polygon_fill
from diva_evaluators.page_xml import Points, as_points
from diva_evaluators.page_xml.document import parse_document
from diva_evaluators.page_xml.points import format_points
from diva_evaluators.truth.ink import Mask
from diva_evaluators.truth.sources import read_page_and_ink
from diva_evaluators.xml_documents import read_bytes


def make_baselines(truth: Path, image: Path, output: Path) -> list[str]:
    """Writes the PAGE file again with a new `Baseline` in each line, and all else kept. Returns warnings."""
    page, ink, warnings = read_page_and_ink(truth, image)
    root = parse_document(read_bytes(truth), truth)
    elements = [
        element
        for element in next(root.iterchildren("{*}Page")).iter("{*}TextLine")
        if next(element.iterancestors("{*}TextLine"), None) is None
    ]
    warnings += [] if elements else ["It has no lines."]
    for line, element in zip(page.lines, elements, strict=True):
        if (baseline := fit_baseline(line.polygon, ink)) is None:
            lacks = "ink in its outline" if len(line.polygon) >= 3 else "outline"
            warnings.append(f"There is no {lacks} for {line.label}, which is left as it was.")
        else:
            _set_baseline(element, baseline)
    output.write_bytes(etree.tostring(root.getroottree(), encoding="UTF-8", xml_declaration=True))
    return warnings


def fit_baseline(polygon: Points, ink: Mask) -> Points | None:
    """A straight line from the polygon's left end to its right, or None if fewer than two columns hold ink."""
    (rows, columns), mask = polygon_fill.mask(polygon, ink.shape[1], ink.shape[0])
    mask &= ink[rows, columns]
    inked = np.flatnonzero(mask.any(axis=0))
    if len(inked) < 2:
        return None
    # The lower contour: the lowest ink of each column.
    x, y = columns.start + inked, rows.stop - 1 - mask[::-1, inked].argmax(axis=0)
    line = np.polynomial.Polynomial.fit(x, y, 1)
    distances = np.abs(y - line(x))
    near = distances <= np.median(distances) / 2
    if near.sum() >= 2:
        line = np.polynomial.Polynomial.fit(x[near], y[near], 1)
    ends = np.array([polygon[:, 0].min(), polygon[:, 0].max()]).clip(0, ink.shape[1])
    return as_points(np.column_stack([ends, line(ends).clip(0, ink.shape[0])]))


def _set_baseline(line: etree._Element, points: Points) -> None:
    coords = next(line.iterchildren("{*}Coords"))
    for old in list(line.iterchildren("{*}Baseline")):
        line.remove(old)
    baseline = line.makeelement(coords.tag.removesuffix("Coords") + "Baseline", {"points": format_points(points)})
    baseline.tail, coords.tail = coords.tail, line.text
    # The schema wants it directly after the outline.
    line.insert(line.index(coords) + 1, baseline)
