"""Replaces the picture's name in PAGE, ALTO, hOCR and table files, and leaves every other byte as it is.

A parser would write the whole file anew, so the places are found by patterns. Each takes linear time on any text.
"""

import codecs
import html
import re
from collections.abc import Callable, Iterator
from pathlib import Path

FORMATS = ("xml", "page", "alto", "hocr", "html", "htm", "xhtml", "")
MAX_BYTES = 64 * 2**20
# A file that holds a whole book has a few such places for each page.
MAX_PLACES = 100_000
_MAX_NAME_CHARACTERS = 4096
_WIDE_ENCODINGS = {b"\xff\xfe": "utf-16-le", b"<\0": "utf-16-le", b"\xfe\xff": "utf-16-be", b"\0<": "utf-16-be"}
_DECLARED = re.compile(rb"""(?:<\?xml[^<>]*?encoding|<meta[^<>]*?charset)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_PREFIX = r"(?:[\w.-]++:)?"
_PLACE = re.compile(
    rf"""<(?:
        !--.*?(?:-->|\Z) | !\[CDATA\[.*?(?:]]>|\Z)
        | {_PREFIX}fileName(?:\s[^<>]*+)?(?<!/)>\s*+(?P<text>.*?)(?=</?{_PREFIX}fileName|\Z)
        | {_PREFIX}(?P<tag>Page|GroundTruth|document)\s(?P<attributes>[^<]*+)
        | \w++\s(?=[^<]*?ocr_page)(?P<hocr>[^<]*+)
    )""",
    re.DOTALL | re.VERBOSE | re.ASCII,
)
_ATTRIBUTE = re.compile(r"""\s*+([^\s=>]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|[^\s>]*+))?""", re.ASCII)
_NAMING_ATTRIBUTES = {"Page": "imageFilename", "GroundTruth": "InputFile", "document": "filename", None: "title"}
_HOCR_IMAGE = re.compile(
    r"""(?:^|;)\s*+image\s++(?:("|'|&quot;|&\#34;|&\#x22;)(.*?)\1(?=\s*+(?:;|$))|((?:&\#?\w++;|[^;]){0,4097}))""",
    re.ASCII,
)


def renamed(path: Path, new_name: Callable[[str], str | None]) -> bytes | None:
    """Returns None if nothing changes. `new_name` gets each name as it is written, with any escapes."""
    if path.stat().st_size > MAX_BYTES:
        return None
    content = path.read_bytes()
    wide = _WIDE_ENCODINGS.get(content[:2])
    # Latin-1 gives one character for each byte, so bytes that are wrong in the file's own encoding survive too.
    view, encoding = wide or "latin-1", wide or _encoding_of(content)
    try:
        text = content.decode(view)
    except UnicodeError:
        return None
    if not text[:1024].lstrip("\ufeff\xef\xbb\xbf \t\r\n").startswith("<"):
        return None
    pieces, done = [], 0
    for start, end, is_bare in _places(text):
        if end - start > _MAX_NAME_CHARACTERS:
            continue
        found = text[start:end].encode(view).decode(encoding, "replace")
        name = new_name(found.removeprefix("<![CDATA[").removesuffix("]]>"))
        if name and (name != html.unescape(found) or re.search(r"<|&(?!#?\w+;)", found)):
            # A semicolon would end an hOCR property that is not in quotes.
            escaped = html.escape(f'"{name}"' if is_bare and ";" in name else name).replace("&#x27;", "&#39;")
            pieces += [text[done:start], escaped.encode(encoding, "xmlcharrefreplace").decode(view)]
            done = end
    return "".join([*pieces, text[done:]]).encode(view) if pieces else None


def _encoding_of(content: bytes) -> str:
    declared = None if content.startswith(codecs.BOM_UTF8) else _DECLARED.search(content[:1024])
    encoding = declared[1].decode() if declared else "utf-8"
    try:
        # The declaration was read as ASCII, so one that says otherwise is wrong.
        return encoding if b"<a>".decode(encoding, "replace") == "<a>" else "utf-8"
    except (LookupError, ValueError):
        return "utf-8"


def _places(text: str) -> Iterator[tuple[int, int, bool]]:
    """Where each name starts and ends, and whether it is an hOCR property without quotes."""
    for _, place in zip(range(MAX_PLACES), _PLACE.finditer(text), strict=False):
        if place["text"] is not None:
            yield place.start("text"), place.start("text") + len(place["text"].rstrip(" \t\r\n")), False
        elif place.lastgroup and (span := _value(text, *place.span(place.lastgroup), _NAMING_ATTRIBUTES[place["tag"]])):
            if place["tag"]:
                yield *span, False
            elif image := _HOCR_IMAGE.search(text[slice(*span)]):
                start, end = image.span(2 if image[1] else 3)
                yield span[0] + start, span[0] + end, not image[1]


def _value(text: str, start: int, end: int, name: str) -> tuple[int, int] | None:
    while attribute := _ATTRIBUTE.match(text, start, end):
        if attribute[1] == name and attribute.lastindex in (2, 3):
            return attribute.span(attribute.lastindex)
        start = attribute.end()
    return None
