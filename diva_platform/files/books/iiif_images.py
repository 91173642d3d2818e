"""Which size to ask of a IIIF Image API: the largest that the server allows and that a call can take."""

import math
from typing import Any

from diva_platform.files.books.iiif import Node, nodes, texts
from diva_platform.files.formats import MAX_CONVERTED_PIXELS


def full_size(info: Node) -> tuple[int, int] | None:
    width, height = _count(info.get("width")), _count(info.get("height"))
    return (width, height) if width and height else None


def requests_for(service: str, info: Node | None) -> list[str]:
    """The addresses to try, the best first, for the service that `info` (its info.json) describes."""
    if not info:
        # Its version is unknown, and each has another word for the whole size.
        return [f"{service}/full/{size}/0/default.jpg" for size in ("full", "max")]
    kind = " ".join(text for key in ("@context", "type", "profile") for text in texts(info.get(key)))
    is_third = "image/3" in kind or "ImageService3" in kind
    # Version 2 states its limits within `profile`.
    stated = {key: value for node in (*nodes(info.get("profile")), info) for key, value in node.items()}
    max_width = _count(stated.get("maxWidth")) or math.inf
    max_height = _count(stated.get("maxHeight")) or max_width
    max_area = min(_count(stated.get("maxArea")) or math.inf, MAX_CONVERTED_PIXELS)

    def fits(size: tuple[int, int]) -> bool:
        return size[0] <= max_width and size[1] <= max_height and size[0] * size[1] <= max_area

    sizes, whole = [], full_size(info)
    if whole is None or fits(whole) or (is_third and math.prod(whole) <= MAX_CONVERTED_PIXELS):
        # In version 3 the server itself keeps `max` within its limits.
        sizes.append("max" if is_third else "full")
    elif "level0" not in kind:
        width, height = whole
        # The server may round the height up.
        rows = math.floor(min(max_height, math.sqrt(max_area * height / width)))
        sizes.append(f"{int(max(1, min(max_width, rows * width // height)))},")
    if listed := [size for one in nodes(info.get("sizes")) if (size := full_size(one)) and fits(size)]:
        width, height = max(listed)
        sizes.append(f"{width},{height if is_third else ''}")
    quality = "native" if "iiif/image-api" in kind or "api/image/1" in kind else "default"
    return [f"{service}/full/{size}/0/{quality}.jpg" for size in sizes]


def _count(value: Any) -> int | None:
    """Some servers write numbers as text."""
    value = int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 10 else value
    return int(value) if isinstance(value, int | float) and 1 <= value < 10**9 else None
