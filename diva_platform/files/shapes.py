"""Checks and limits the shapes that the viewer draws. Their form is in docs/evaluator-protocol.md."""

import itertools
import threading
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from diva_evaluators import outlines
from diva_evaluators.errors import BadFile
from diva_evaluators.shapes import (
    BLACK,
    BLUE,
    CYAN,
    GREEN,
    MAX_POINTS_PER_ITEM,
    MAX_SHAPES_PER_ITEM,
    PINK,
    PLUM,
    RED,
    YELLOW,
)
from diva_platform.files import colours
from diva_platform.files.formats import MAX_CHECKED_XML_BYTES
from diva_platform.manifests.compatibility import format_of

TYPES = ["box", "polygon", "line"]
MAX_VERDICTS = 32
MAX_FIGURES = 12
MAX_TEXT = 200
MAX_COORDINATE = 2**31
MAX_OUTPUT_BYTES = MAX_CHECKED_XML_BYTES
# By whether a verdict is an error. They mean the same as in the bundled evaluators.
_USUAL_COLOURS = {True: (RED, PINK, YELLOW, CYAN, PLUM), False: (BLUE, GREEN, BLACK)}
# A parsed file takes many times its size, so each process reads one at a time.
_PARSING = threading.Lock()


@dataclass(frozen=True)
class Shapes:
    size: list[float] | None = None
    # In the legend's order, each with the count of its shapes before any were cut.
    verdicts: list[dict[str, Any]] = field(default_factory=list)
    # Errors come first.
    shapes: list[dict[str, Any]] = field(default_factory=list)
    # What was left out, and why.
    notes: list[str] = field(default_factory=list)


class _Malformed(ValueError):
    pass


def checked(listed: object, verdicts: object, size: object = None) -> Shapes:
    """Takes any JSON. What breaks the form or a limit is left out, with a note."""
    if not (isinstance(listed, list) and isinstance(verdicts, dict)):
        return Shapes(notes=["The shapes cannot be shown: `shapes` must be a list, and `details.verdicts` an object."])
    legend = _legend(verdicts)
    sound, first_fault = [], ""
    for number, shape in enumerate(listed, 1):
        try:
            sound.append(_shape(shape, legend))
        except _Malformed as error:
            first_fault = first_fault or f"Shape {number} {error}."
    kept = _within_limits(sorted(sound, key=lambda shape: not legend[shape["verdict"]]["error"]))
    notes = []
    if first_fault:
        notes.append(f"{len(listed) - len(sound):,} of {len(listed):,} shapes cannot be shown. {first_fault}")
    if len(kept) < len(sound):
        notes.append(
            f"Only {len(kept):,} of {len(sound):,} shapes are shown, errors first. "
            f"The limits are {MAX_SHAPES_PER_ITEM:,} shapes and {MAX_POINTS_PER_ITEM:,} points."
        )
    counts = Counter(shape["verdict"] for shape in sound)
    return Shapes(_size(size), [entry | {"count": counts[name]} for name, entry in legend.items()], kept, notes)


def may_hold_shapes(name: str) -> bool:
    return format_of(name) in outlines.READERS


def of_output(path: Path, name: str) -> Shapes | None:
    """What a method's output file outlines, or None if its format is none that the evaluators know."""
    if path.stat().st_size > MAX_OUTPUT_BYTES:
        return Shapes(notes=[f"{name} is not drawn, because it is larger than {MAX_OUTPUT_BYTES >> 20} MB."])
    with _PARSING:
        try:
            found = outlines.READERS[format_of(name)](path)
        except BadFile as error:
            return Shapes(notes=[f"{name} cannot be drawn. {error.cause}"])
        return checked(*found) if found else None


def _legend(verdicts: dict[str, Any]) -> dict[str, dict[str, Any]]:
    given = {
        name: own if isinstance(own, dict) else {} for name, own in itertools.islice(verdicts.items(), MAX_VERDICTS)
    }
    chosen = {name: colour for name, own in given.items() if (colour := colours.parse(own.get("colour")))}
    legend = {}
    for name, own in given.items():
        is_error = own.get("error") is not False
        spare = (colour for colour in (*_USUAL_COLOURS[is_error], *colours.DISTINCT) if colour not in chosen.values())
        chosen[name] = chosen.get(name) or next(spare)
        if _text(name) == name:
            meaning = _text(own.get("meaning")) or name
            legend[name] = {"name": name, "meaning": meaning, "colour": chosen[name], "error": is_error}
    return legend


def _shape(shape: object, legend: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(shape, dict):
        raise _Malformed("is not an object")
    kind, points, verdict, figures = (shape.get(key) for key in ("type", "points", "verdict", "figures"))
    if kind not in TYPES:
        raise _Malformed(f"needs one of the types {', '.join(TYPES)}")
    if not (isinstance(verdict, str) and verdict in legend):
        raise _Malformed(f"needs a verdict that is among the first {MAX_VERDICTS} keys of `details.verdicts`")
    if not (isinstance(points, list) and points and all(map(_is_point, points))):
        raise _Malformed(f"needs `points`, a list of [x, y] with numbers within ±{MAX_COORDINATE:,}")
    if kind == "box" and len(points) != 2:
        raise _Malformed("is a box, so it needs exactly two corners")
    named = itertools.islice(figures.items(), MAX_FIGURES) if isinstance(figures, dict) else ()
    numbers = {_text(name): value for name, value in named if value is None or type(value) in (int, float)}
    return {"type": kind, "points": points, "verdict": verdict, "label": _text(shape.get("label")), "figures": numbers}


def _is_point(point: Any) -> bool:
    is_pair = isinstance(point, list) and len(point) == 2
    return is_pair and all(type(number) in (int, float) and abs(number) <= MAX_COORDINATE for number in point)


def _size(size: Any) -> list[float] | None:
    return list(size) if _is_point(size) and min(size) >= 1 else None


def _text(value: object) -> str:
    """JSON can hold a lone surrogate, which UTF-8 cannot."""
    return str(value)[:MAX_TEXT].encode(errors="replace").decode() if isinstance(value, str | int) else ""


def _within_limits(shapes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    kept: list[dict[str, Any]] = []
    room = MAX_POINTS_PER_ITEM
    for shape in shapes:
        if len(kept) < MAX_SHAPES_PER_ITEM and len(shape["points"]) <= room:
            kept.append(shape)
            room -= len(shape["points"])
    return kept
