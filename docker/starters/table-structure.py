"""Finds no tables. Replace `find_tables` with your own method."""

import sys
from pathlib import Path
from xml.etree import ElementTree


def find_tables(image: Path, words: Path) -> list[ElementTree.Element]:
    """A Table element for each, with its cells."""
    return []


image, words, result = map(Path, sys.argv[1:])
root = ElementTree.Element("GroundTruth", InputFile=image.name)
ElementTree.SubElement(root, "Tables").extend(find_tables(image, words))
ElementTree.ElementTree(root).write(result, encoding="UTF-8", xml_declaration=True)
