"""The geometry of boxes. An array of them has rows of left, top, right and bottom, or rows of four corners."""

import numpy as np
import shapely
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
Polygons = NDArray[np.object_]

# The positions of the corners' coordinates in a row of left, top, right and bottom.
CORNERS = [0, 1, 2, 1, 2, 3, 0, 3]


def has_four_corners(boxes: Numbers) -> bool:
    return bool(boxes.shape[1] == len(CORNERS))


def polygons_of(boxes: Numbers) -> Polygons:
    """Four corners whose sides cross are in the wrong order, and stand for their convex hull."""
    if not has_four_corners(boxes):
        return np.asarray(shapely.box(*boxes.T))
    polygons = np.asarray(shapely.polygons(boxes.reshape(-1, 4, 2)))
    crossed = ~shapely.is_valid(polygons)
    polygons[crossed] = shapely.convex_hull(polygons[crossed])
    return polygons


def areas_of(boxes: Numbers, polygons: Polygons) -> Numbers:
    if has_four_corners(boxes):
        return np.asarray(shapely.area(polygons))
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def rectangularity(corners: list[float]) -> float:
    """The share of its smallest rectangle, at any angle, that a quadrilateral fills. A triangle fills half."""
    polygon = shapely.Polygon(np.clip(corners, -1e12, 1e12).reshape(4, 2))
    rectangle = shapely.oriented_envelope(polygon).area if polygon.is_valid else 0
    return float(polygon.area / rectangle) if rectangle else 0.0
