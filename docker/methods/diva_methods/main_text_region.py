"""Draws the main text's region around the main text of a label image, as PAGE XML."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import shapely

from diva_evaluators.page_xml import MAIN_TEXT_REGION, Page, Region, as_points, write_page
from diva_methods.manuscript.images import Label, Raster, read_image

# These sizes are shares of the page's longer side.
_WIDEST_GAP, _MARGIN = 1 / 30, 1 / 500
_LEAST_BLOCK_SHARE = 0.05


def outline(main_text: Raster) -> Raster | None:
    """The upright box around the blocks of text, leaving out stray marks. None if there is no text."""
    _, _, stats, _ = cv2.connectedComponentsWithStats(main_text.astype(np.uint8))
    left, top, width, height, areas = stats[1:].T
    if not areas.size:
        return None
    size = max(main_text.shape)
    reach = size * _WIDEST_GAP / 2
    marks = shapely.box(left, top, left + width, top + height)
    blocks = shapely.get_parts(shapely.union_all(shapely.buffer(marks, reach, join_style="mitre")))
    block_of_pair, mark_of_pair = shapely.STRtree(marks).query(blocks, predicate="intersects")
    ink = np.bincount(block_of_pair, areas[mark_of_pair])
    kept = marks[mark_of_pair[ink[block_of_pair] >= _LEAST_BLOCK_SHARE * ink.max()]]
    box = shapely.box(*shapely.total_bounds(kept)).buffer(size * _MARGIN, join_style="mitre")
    return np.asarray(np.clip(shapely.get_coordinates(box)[:-1], 0, main_text.shape[::-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layout", type=Path, help="the label image to read")
    parser.add_argument("region", type=Path, help="the PAGE XML file to write")
    arguments = parser.parse_args()
    labels = read_image(arguments.layout)[..., 0]
    polygon = outline(labels & np.uint8(Label.MAIN_TEXT))
    regions = () if polygon is None else (Region(MAIN_TEXT_REGION, as_points(polygon)),)
    height, width = labels.shape
    write_page(Page(arguments.layout.name, width, height, regions), arguments.region)


if __name__ == "__main__":
    main()
