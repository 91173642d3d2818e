"""Parses a file into its `PcGts` element, and refuses one that is not PAGE XML."""

from pathlib import Path

from lxml import etree

from diva_evaluators.errors import BadFile
from diva_evaluators.xml_documents import local_name, parse_xml

_OTHER_FORMATS = {"alto": "ALTO", "html": "hOCR or HTML", "tei": "TEI", "mets": "METS"}


def parse_document(data: bytes, path: Path, *, keep_indentation: bool = True) -> etree._Element:
    root = parse_xml(data, path, keep_indentation=keep_indentation)
    name = local_name(root)
    if name != "PcGts":
        other = _OTHER_FORMATS.get(name.lower(), "another format")
        raise BadFile(path, f"It is {other}, not PAGE XML: the root element is <{name[:60]}> instead of <PcGts>.")
    if root.getroottree().docinfo.internalDTD is not None:
        raise BadFile(path, "A DOCTYPE is not allowed, and PAGE XML needs none. Remove it.")
    return root
