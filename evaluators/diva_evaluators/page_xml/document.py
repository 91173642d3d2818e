"""From bytes to the `PcGts` element, or to the reason why there is none."""

import re
from pathlib import Path

from lxml import etree

from diva_evaluators.errors import BadFile

MAX_BYTES = 64 * 2**20
MAX_TAGS = 2_000_000

# XML allows nothing before its declaration, but templates often leave a blank line there.
_MARK_AND_BLANKS = re.compile(rb"(\xff\xfe)(?:\s\0)*+|(\xfe\xff)(?:\0\s)*+|(\xef\xbb\xbf|)\s*+")
_OTHER_FORMATS = {"alto": "ALTO", "html": "hOCR or HTML", "tei": "TEI", "mets": "METS"}


def read_bytes(path: Path) -> bytes:
    """The file's content, cut just past the size limit."""
    try:
        with path.open("rb") as file:
            return file.read(min(path.stat().st_size or MAX_BYTES, MAX_BYTES) + 1)
    except OSError as error:
        raise BadFile(path, f"It cannot be read: {error.strerror}.") from None


def parse_document(data: bytes, path: Path) -> etree._Element:
    if len(data) > MAX_BYTES:
        raise BadFile(path, f"It is larger than the limit of {MAX_BYTES >> 20} MB for PAGE XML.")
    if data.count(b"<") > MAX_TAGS:
        raise BadFile(path, f"It has more than the limit of {MAX_TAGS:,} XML tags.")
    start = _MARK_AND_BLANKS.match(data)
    assert start
    if start.end() == len(data):
        raise BadFile(path, "The file is empty.")
    # `huge_tree` lets an overlong `points` reach the vertex limit, whose message is the helpful one.
    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True, collect_ids=False)
    try:
        root = etree.fromstring(b"".join(start.groups(b"")) + data[start.end() :], parser)
    except etree.XMLSyntaxError as error:
        raise BadFile(path, _syntax_cause(error, data, dropped_rows=start[0].count(b"\n"))) from None
    name = local_name(root)
    if name != "PcGts":
        other = _OTHER_FORMATS.get(name.lower(), "another format")
        raise BadFile(path, f"It is {other}, not PAGE XML: the root element is <{name[:60]}> instead of <PcGts>.")
    if root.getroottree().docinfo.internalDTD is not None:
        raise BadFile(path, _DOCTYPE)
    return root


def local_name(element: etree._Element) -> str:
    return element.tag.rpartition("}")[2]


_DOCTYPE = "A DOCTYPE is not allowed, and PAGE XML needs none. Remove it."


def _syntax_cause(error: etree.XMLSyntaxError, data: bytes, dropped_rows: int) -> str:
    if b"<!DOCTYPE" in data:
        return _DOCTYPE
    row, column = error.position
    place = f"row {row + dropped_rows}, column {column}"
    reason = re.sub(r"\s*, line \d+, column \d+$", "", error.msg)[:200]
    if reason.startswith("Namespace prefix"):
        return f"It has an undeclared namespace prefix at {place}: {reason}."
    hint = " It looks truncated." if b"PcGts" in data and not data.rstrip().endswith(b"PcGts>") else ""
    return f"It is not well-formed XML at {place}: {reason}.{hint}"
