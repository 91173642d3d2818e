"""Adds the items' shapes and drawn details to a score report, within limits that keep it small enough to show."""

import heapq
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from diva_evaluators.measure import PREDICTION, Files, Measure
from diva_evaluators.report import ItemReport, Report, ShapeReport
from diva_evaluators.scoring import Item
from diva_evaluators.shapes import MAX_POINTS_PER_ITEM, MAX_SHAPES_PER_ITEM, Shape

# No further item gets shapes once the report has reached either of these.
MAX_ITEMS = 100
MAX_POINTS = 500_000
# Likewise for the details that are made only on request.
MAX_DETAILS_BYTES = 10 * 2**20

_LEAST_POINTS = {"box": 2, "line": 2, "polygon": 3}


def add_shapes(measure: Measure[Any], items: Sequence[Item], report: Report) -> None:
    """`report` is that of `items`. A failed item is shown as it was scored, without its prediction."""
    if measure.shows_errors():
        _add_drawn_details(measure, items, report)
    if not measure.verdicts:
        return
    report["details"]["verdicts"] = {name: asdict(verdict) for name, verdict in measure.verdicts.items()}
    points = 0
    for done, (item, scored) in enumerate(zip(items, report["items"], strict=True)):
        if done == MAX_ITEMS or points >= MAX_POINTS:
            report["warnings"].append(f"Only the first {done} of the {len(items)} items have their shapes.")
            return
        page = measure.shapes(_as_scored(item, scored))
        errors_first = heapq.nsmallest(
            MAX_SHAPES_PER_ITEM + 1,
            (shape for shape in page.shapes if shape.points),
            key=lambda shape: not measure.verdicts[shape.verdict].error,
        )
        scored["shapes"] = shown = list(_within_limits(errors_first))
        if page.size:
            scored["size"] = list(page.size)
        if len(shown) < len(errors_first):
            scored["shapes_cut"] = True
            report["warnings"].append(f"{item.id}: Only {len(shown):,} of its shapes are listed, errors first.")
        points += sum(len(shape["points"]) for shape in shown)


def _add_drawn_details(measure: Measure[Any], items: Sequence[Item], report: Report) -> None:
    size = 0
    for done, (item, scored) in enumerate(zip(items, report["items"], strict=True)):
        if size >= MAX_DETAILS_BYTES:
            report["warnings"].append(f"Only the first {done} of the {len(items)} items have all their details.")
            return
        if details := measure.drawn_details(_as_scored(item, scored)):
            scored["details"] = details | scored.get("details", {})
            size += len(json.dumps(details))


def _as_scored(item: Item, scored: ItemReport) -> Files:
    return {port: path for port, path in item.files.items() if port != PREDICTION or "error" not in scored}


def _within_limits(shapes: Sequence[Shape]) -> Iterator[ShapeReport]:
    room = MAX_POINTS_PER_ITEM
    for shape in shapes[:MAX_SHAPES_PER_ITEM]:
        # A line of a single point is scored too, so it needs a place on the page.
        points = [*shape.points, *[shape.points[-1]] * (_LEAST_POINTS[shape.type] - len(shape.points))]
        if len(points) <= room:
            room -= len(points)
            yield {
                "type": shape.type,
                "points": points,
                "verdict": shape.verdict,
                "label": shape.label,
                "figures": shape.figures,
            }
