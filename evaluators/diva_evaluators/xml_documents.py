"""Parses an untrusted XML file, within limits, and says why if it cannot be parsed."""

import re
from pathlib import Path
from typing import Any

from lxml import etree

from diva_evaluators import file_kinds
from diva_evaluators.errors import BadFile

MAX_BYTES = 64 * 2**20
# Each tag or attribute takes some hundred bytes of memory.
MAX_TAGS_AND_ATTRIBUTES = 2_000_000

# XML allows nothing before its declaration, but templates often leave a blank line there.
_MARK_AND_BLANKS = re.compile(rb"(\xff\xfe)(?:\s\0)*+|(\xfe\xff)(?:\0\s)*+|(\xef\xbb\xbf|)\s*+")
_ENTITIES = "It declares entities, which is not allowed. Remove its DOCTYPE."


class _NoOutsideFiles(etree.Resolver):
    """With `collect_ids` off, lxml would open whatever file a DOCTYPE names."""

    def resolve(self, _url: object, _public_id: object, context: object) -> Any:  # type: ignore[override]
        return self.resolve_string("", context, base_url=None)


def read_bytes(path: Path) -> bytes:
    """The file's content, cut just past the size limit."""
    try:
        with path.open("rb") as file:
            return file.read(min(path.stat().st_size or MAX_BYTES, MAX_BYTES) + 1)
    except OSError as error:
        raise BadFile(path, f"It cannot be read: {error.strerror}.") from None


def parse_xml(data: bytes, path: Path, *, keep_comments: bool = True, keep_indentation: bool = True) -> etree._Element:
    """Returns the root element, faster if less is kept. `path` only names the file in messages."""
    if len(data) > MAX_BYTES:
        raise BadFile(path, f"It is larger than the limit of {MAX_BYTES >> 20} MB for XML.")
    if len(data) > MAX_TAGS_AND_ATTRIBUTES and data.count(b"<") + data.count(b"=") > MAX_TAGS_AND_ATTRIBUTES:
        raise BadFile(path, f"It has more than the limit of {MAX_TAGS_AND_ATTRIBUTES:,} XML tags and attributes.")
    start = _MARK_AND_BLANKS.match(data)
    assert start
    if start.end() == len(data):
        raise BadFile(path, "The file is empty.")
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        # This lets an overlong `points` reach the vertex limit, whose message is the helpful one.
        huge_tree=True,
        collect_ids=False,
        remove_blank_text=not keep_indentation,
        remove_comments=not keep_comments,
        remove_pis=not keep_comments,
    )
    parser.resolvers.add(_NoOutsideFiles())
    try:
        root = etree.fromstring(b"".join(start.groups(b"")) + data[start.end() :], parser)
    except etree.XMLSyntaxError as error:
        cause = file_kinds.refusal(path, (".xml",)) or _syntax_cause(error, data, dropped_rows=start[0].count(b"\n"))
        raise BadFile(path, cause) from None
    if (dtd := root.getroottree().docinfo.internalDTD) is not None and dtd.entities():  # type: ignore[union-attr]
        raise BadFile(path, _ENTITIES)
    return root


def local_name(element: etree._Element) -> str:
    return element.tag.rpartition("}")[2]


def _syntax_cause(error: etree.XMLSyntaxError, data: bytes, dropped_rows: int) -> str:
    if b"<!ENTITY" in data:
        return _ENTITIES
    row, column = error.position
    place = f"row {row + dropped_rows}, column {column}"
    reason = re.sub(r"\s*, line \d+, column \d+$", "", error.msg)[:200]
    if reason.startswith("Namespace prefix"):
        return f"It has an undeclared namespace prefix at {place}: {reason}."
    ends_in_a_tag = b"<" in data[:100] and not data.rstrip(b" \t\r\n\0").endswith(b">")
    hint = " It looks truncated." if ends_in_a_tag or reason.startswith("Premature end") else ""
    return f"It is not well-formed XML at {place}: {reason}.{hint}"
