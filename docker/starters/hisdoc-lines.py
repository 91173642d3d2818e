"""Cuts the main text's region into lines of equal height. Replace `find_lines` with your own method."""

import sys
from pathlib import Path
from xml.etree import ElementTree

Points = list[tuple[int, int]]
PAGE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15"
XSI = "http://www.w3.org/2001/XMLSchema-instance"
EMPTY_FILE = """<PcGts><Metadata>
<Creator>my method</Creator><Created>1970-01-01T00:00:00</Created><LastChange>1970-01-01T00:00:00</LastChange>
</Metadata></PcGts>"""


def find_lines(image: Path, region: Points) -> list[tuple[Points, Points]]:
    """The outline and the baseline of each line."""
    (left, *_, right), (top, *_, bottom) = (sorted(axis) for axis in zip(*region, strict=True))
    height = max(1, (bottom - top) // 25)
    return [
        ([(left, y), (right, y), (right, y + height), (left, y + height)], [(left, y + height), (right, y + height)])
        for y in range(top, bottom - height, height)
    ]


def add(parent: ElementTree.Element, tag: str, shapes: dict[str, Points], **attributes: str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, attributes)
    for name, points in shapes.items():
        ElementTree.SubElement(element, name, points=" ".join(f"{max(x, 0)},{max(y, 0)}" for x, y in points))
    return element


image, region_file, result = map(Path, sys.argv[1:])
given = ElementTree.parse(region_file).find("{*}Page")
size = {name: str(round(float(given.get(name, 0)))) for name in ("imageWidth", "imageHeight")}
# The result is a new file, so it is valid even if the region file is not.
root = ElementTree.fromstring(EMPTY_FILE)
root.attrib |= {"xmlns": PAGE, "xmlns:xsi": XSI, "xsi:schemaLocation": f"{PAGE} {PAGE}/pagecontent.xsd"}
page = add(root, "Page", {}, imageFilename=image.name, **size)
main_text = given.findall(".//{*}TextRegion[@id='region_textline']/{*}Coords")
for coords in (main_text or given.findall(".//{*}TextRegion/{*}Coords"))[:1]:
    numbers = [round(float(number)) for number in coords.get("points", "").replace(",", " ").split()]
    if len(corners := list(zip(numbers[::2], numbers[1::2], strict=True))) < 3:
        sys.exit(f"The region in {region_file.name} has no outline. Give its Coords three points or more.")
    region = add(page, "TextRegion", {"Coords": corners}, id="region_textline")
    for number, (outline, baseline) in enumerate(find_lines(image, corners)):
        add(region, "TextLine", {"Coords": outline, "Baseline": baseline}, id=f"line_{number}")
ElementTree.ElementTree(root).write(result, encoding="UTF-8", xml_declaration=True)
