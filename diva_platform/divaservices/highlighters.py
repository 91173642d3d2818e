"""A region that a caller marks on a picture, as the coordinates that a method is given."""

import math
from collections.abc import Iterable
from typing import Any

from diva_platform.errors import Invalid
from diva_platform.store.models import Json

_POINTS = {"rectangle": 4, "line": 2}


def coordinates(kind: str, sent: Any) -> str:
    """Returns the shape's coordinates as "x y x y ...". One client sends the numbers as strings."""
    try:
        is_round = kind == "circle" and "radius" in sent
        points = [sent["position"]] if is_round else sent["segments"]
        numbers = [number for x, y in points for number in (x, y)] + ([sent["radius"]] if is_round else [])
        if not points or len(points) != _POINTS.get(kind, len(points)):
            raise ValueError
        return " ".join(str(math.floor(float(number) + 0.5)) for number in numbers)
    except (TypeError, KeyError, ValueError, OverflowError):
        count = _POINTS.get(kind, "its")
        raise Invalid(f'highlighter: send the {kind} as {{"segments": [[x, y], ...]}}, with {count} points.') from None


def whole_picture(pictures: Iterable[Json]) -> str:
    """Returns the corners of the first picture, for a call that marks no region."""
    for picture in pictures:
        if "width" in picture:
            return "1 1 {width} 1 {width} {height} 1 {height}".format_map(picture)
    raise Invalid("highlighter: none was sent, and no input is a picture to take as a whole.")
