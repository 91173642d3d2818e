"""Cuts the main text's region into lines of equal height. Replace `find_lines` with your own method."""

import sys
from pathlib import Path
from xml.etree import ElementTree

Points = list[tuple[int, int]]


def find_lines(image: Path, region: Points) -> list[tuple[Points, Points]]:
    """The outline and the baseline of each line."""
    (left, *_, right), (top, *_, bottom) = (sorted(axis) for axis in zip(*region, strict=True))
    height = max(1, (bottom - top) // 25)
    return [
        ([(left, y), (right, y), (right, y + height), (left, y + height)], [(left, y + height), (right, y + height)])
        for y in range(top, bottom - height, height)
    ]


image, region_file, result = map(Path, sys.argv[1:])
page = ElementTree.parse(region_file)
region = page.find(".//{*}TextRegion")
namespace = region.tag.removesuffix("TextRegion")
corners = [tuple(map(int, point.split(","))) for point in region.find("{*}Coords").get("points").split()]
for number, shapes in enumerate(find_lines(image, corners)):
    line = ElementTree.SubElement(region, f"{namespace}TextLine", id=f"line_{number}")
    for tag, points in zip(("Coords", "Baseline"), shapes, strict=True):
        ElementTree.SubElement(line, namespace + tag, points=" ".join(f"{x},{y}" for x, y in points))
ElementTree.register_namespace("", namespace.strip("{}"))
page.write(result, encoding="UTF-8", xml_declaration=True)
