"""Draws a region around each column of main text in a label image, as PAGE XML."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import shapely

from diva_evaluators.page_xml import MAIN_TEXT_REGION, Page, Region, as_points, write_valid_page
from diva_methods.manuscript.blocks import split_at_gutters, upright_turn
from diva_methods.manuscript.images import Label, Raster, read_image

# These sizes are shares of the page's longer side.
_WIDEST_GAP, _MARGIN, _SHORTEST_LINE = 1 / 30, 1 / 500, 1 / 6
_LEAST_BLOCK_SHARE = 0.05


def outlines(main_text: Raster) -> list[Raster]:
    """A box around each column, and around each heading across columns, in reading order."""
    size = max(main_text.shape)
    marks, areas = _marks(main_text)
    if not areas.size:
        return []
    turn = upright_turn(marks)
    middles, halves = (marks[:, :2] + marks[:, 2:]) / 2 @ turn, (marks[:, 2:] - marks[:, :2]) / 2
    # Dots and specks are many, but hold little ink.
    letter_height = np.percentile(2 * halves[areas >= 0.3 * areas.mean(), 1], 25)
    blocks = split_at_gutters(np.hstack([middles - halves, middles + halves]), letter_height)
    # Boxes lean with the page, so that they do not reach into each other. A single one need not.
    if len(blocks) == 1:
        blocks, turn = [marks], np.eye(2)
    corners = ((*block[:, :2].min(axis=0), *block[:, 2:].max(axis=0)) for block in blocks)
    boxes = (shapely.box(*box).buffer(size * _MARGIN, join_style="mitre") for box in corners)
    return [np.clip(shapely.get_coordinates(box)[:-1] @ turn.T, 0, main_text.shape[::-1]) for box in boxes]


def _marks(main_text: Raster) -> tuple[Raster, Raster]:
    """The box (left, top, right, bottom) and the area of each mark, leaving out stray ones."""
    _, _, stats, _ = cv2.connectedComponentsWithStats(main_text.astype(np.uint8))
    left, top, width, height, areas = stats[1:].T
    marks = np.column_stack([left, top, left + width, top + height])
    if not areas.size:
        return marks, areas
    size = max(main_text.shape)
    boxes = shapely.box(*marks.T)
    blocks = shapely.get_parts(shapely.union_all(shapely.buffer(boxes, size * _WIDEST_GAP / 2, join_style="mitre")))
    block_of_pair, mark_of_pair = shapely.STRtree(boxes).query(blocks, predicate="intersects")
    ink = np.bincount(block_of_pair, areas[mark_of_pair])
    lefts, _, rights, _ = shapely.bounds(blocks).T
    # A heading holds little ink, and so does a last column of a few lines.
    is_line = rights - lefts > size * _SHORTEST_LINE
    kept = mark_of_pair[((ink >= _LEAST_BLOCK_SHARE * ink.max()) | is_line)[block_of_pair]]
    return marks[kept], areas[kept]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layout", type=Path, help="the label image to read")
    parser.add_argument("region", type=Path, help="the PAGE XML file to write")
    arguments = parser.parse_args()
    labels = read_image(arguments.layout)[..., 0]
    regions = tuple(
        Region(MAIN_TEXT_REGION if number == 1 else f"{MAIN_TEXT_REGION}_{number}", as_points(polygon))
        for number, polygon in enumerate(outlines(labels & np.uint8(Label.MAIN_TEXT)), start=1)
    )
    height, width = labels.shape
    write_valid_page(Page(arguments.layout.name, width, height, regions), arguments.region)


if __name__ == "__main__":
    main()
