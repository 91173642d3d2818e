"""Reads the text of a page or line from plain text, PAGE XML or ALTO, which are told apart by their content."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import regex

from diva_evaluators.errors import BadFile
from diva_evaluators.table_formats.named_texts import read_plain_text

if TYPE_CHECKING:
    from lxml import etree

# An edit distance takes time in proportion to the product of the two lengths.
MAX_CHARACTERS = 250_000
# Normalizing takes quadratic time in such a run.
MAX_MARKS_IN_A_ROW = 200
_TOO_MANY_MARKS = regex.compile(rf"(?<!\p{{M}})\p{{M}}{{{MAX_MARKS_IN_A_ROW + 1}}}")
# A transcription may well start with a sign or tag of its own, such as <gap>, so a bracket alone does not make XML.
_XML = re.compile(
    rb"\A\s*<(?:\?xml|!doctype|!--|(?:html|tei)[\s>])|<(?:\w+:)?(?:pcgts|alto)[\s>/]|\sxmlns[:=]|class=.ocrx?_",
    re.IGNORECASE,
)
_OTHER_FORMATS = {"html": "hOCR or HTML", "div": "hOCR or HTML", "tei": "TEI", "mets": "METS"}


@dataclass(frozen=True)
class Transcription:
    # The lines, without white space at their ends, joined by one line break.
    text: str = ""
    warnings: Sequence[str] = ()


def read_transcription(path: Path) -> Transcription:
    lines, warnings = _xml_lines(path) if is_xml(path) else (_plain_lines(path), [])
    text = "\n".join(lines)
    check_length(path, text)
    if not text.isascii() and _TOO_MANY_MARKS.search(text):
        raise BadFile(path, f"It has more than the limit of {MAX_MARKS_IN_A_ROW} combining marks in a row.")
    return Transcription("\n".join(map(str.strip, text.split("\n"))) if text.strip() else "", warnings)


def check_length(path: Path, text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise BadFile(path, f"Its text passes the limit of {MAX_CHARACTERS:,} characters. Give each page a file.")


def is_xml(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            # XML may be in UTF-16. Without its marks and zeros, the markup reads as ASCII.
            head = file.read(2048).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")
    except OSError as error:
        raise BadFile(path, f"It cannot be read: {error.strerror}.") from None
    return bool(_XML.search(head)) or (path.suffix.lower() == ".xml" and head.lstrip().startswith(b"<"))


def _plain_lines(path: Path) -> list[str]:
    # Tesseract 4 ends a page with a form feed, after the last line break.
    return [read_plain_text(path).removesuffix("\f").removesuffix("\n")]


def _xml_lines(path: Path) -> tuple[list[str], list[str]]:
    # Plain text has no use for the XML library, which is slow to import.
    from diva_evaluators.text_recognition.page_text import page_lines
    from diva_evaluators.xml_documents import local_name, parse_xml, read_bytes

    root = parse_xml(read_bytes(path), path, keep_comments=False)
    name = local_name(root)
    if name not in ("PcGts", "alto"):
        other = _OTHER_FORMATS.get(name.lower(), f"XML with the root element <{name[:60]}>")
        raise BadFile(path, f"It is {other}. Give plain text, PAGE XML or ALTO.")
    if root.getroottree().docinfo.internalDTD is not None:
        raise BadFile(path, "A DOCTYPE is not allowed, and neither PAGE XML nor ALTO needs one. Remove it.")
    lines, warnings = page_lines(root, path) if name == "PcGts" else (_alto_lines(root), [])
    if not lines and next(root.iter("{*}TextLine"), None) is not None:
        warnings.append("It has lines, but none of them has text. Was it exported without the transcription?")
    elif not lines and any(map(_holds_text, root.iter("{*}Unicode", "{*}String"))):
        warnings.append("It has text, but none in a <TextLine> or a region, so none is read. Check the tags' spelling.")
    return lines, warnings


def _holds_text(element: "etree._Element") -> bool:
    return bool(element.get("CONTENT", element.text or "").strip())


def _alto_lines(root: "etree._Element") -> list[str]:
    blocks = groupby(root.iter("{*}TextLine"), key=lambda line: line.getparent())
    texts = (list(map(_alto_line, lines)) for _, lines in blocks)
    return [line for lines in texts if any(lines) for line in lines]


def _alto_line(line: "etree._Element") -> str:
    text = " ".join([content for word in line.iterchildren("{*}String") if (content := word.get("CONTENT"))]).strip()
    hyphen = next((sign.get("CONTENT", "") for sign in line.iterchildren("{*}HYP")), "")
    # Some files give the sign's code point in place of the sign, such as 172 for ¬.
    hyphen = chr(int(hyphen)) if re.fullmatch("[0-9]{2,4}", hyphen) else hyphen
    return text if text.endswith(hyphen) else text + hyphen
