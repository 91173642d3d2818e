"""Reads a COCO file one entry at a time. Parsed whole, a split's file would need many times its size in memory."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from diva_evaluators import file_kinds
from diva_evaluators.errors import BadFile

IMAGES, ANNOTATIONS, CATEGORIES = SECTIONS = ("images", "annotations", "categories")
MAX_ENTRY_CHARACTERS = 8 * 2**20
Entry = dict[str, Any]

_DETECTION_KEYS = ("image_id", "file_name", "category_id", "category_name", "category", "bbox", "segmentation", "score")
_SPACE = re.compile(r"[ \t\n\r]*")
_DECODER = json.JSONDecoder()


class Entries:
    """Iterates over each entry and its section. A bare list, or an object on each line, counts as `annotations`."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        self.path, self._max_bytes = path, max_bytes
        # The sections that the file has named so far, even if they are empty.
        self.sections: set[str] = set()
        self._text, self._at, self._lines_before, self._has_more = "", 0, 0, True

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        try:
            if self.path.stat().st_size > self._max_bytes:
                raise BadFile(self.path, f"It is larger than the limit of {self._max_bytes >> 20} MB.")
            with self.path.open(encoding="utf-8-sig") as file:
                self._file: TextIO = file
                yield from self._documents()
        except UnicodeDecodeError:
            cause = file_kinds.refusal(self.path, (".json",)) or "It is not text in UTF-8. Save it as JSON in UTF-8."
            raise BadFile(self.path, cause) from None
        except OSError as error:
            raise BadFile(self.path, f"It cannot be read: {error.strerror}.") from None

    def _documents(self) -> Iterator[tuple[str, Entry]]:
        if not self._peek():
            raise BadFile(self.path, "It is empty. For results without any detection, write [].")
        while sign := self._peek():
            if self.sections:
                raise self._not_json("more text follows the end of the object")
            if sign == "[":
                yield from self._list(ANNOTATIONS)
            elif sign == "{":
                yield from self._object()
            else:
                raise self._not_json("a list or an object was expected")

    def _object(self) -> Iterator[tuple[str, Entry]]:
        detection, first_key = {}, ""
        for _ in self._members("}"):
            if not isinstance(key := self._value(), str) or self._peek() != ":":
                raise self._not_json("a name in double quotes and a colon were expected")
            self._at += 1
            first_key = first_key or key
            if key in SECTIONS:
                if key in self.sections or self._peek() != "[":
                    raise BadFile(self.path, f"`{key}` must be one list.")
                self.sections.add(key)
                yield from self._list(key)
            elif key in _DETECTION_KEYS:
                detection[key] = self._value()
            else:
                self._value()
        if not self.sections:
            if not detection.keys() & {"bbox", "segmentation"}:
                found = f"an object that starts with {first_key[:40]!r}" if first_key else "an empty object"
                raise BadFile(self.path, f"It is not COCO JSON: it holds {found}, with no `annotations` and no `bbox`.")
            yield ANNOTATIONS, detection

    def _list(self, section: str) -> Iterator[tuple[str, Entry]]:
        for number, _ in enumerate(self._members("]"), 1):
            if self._peek() != "{":
                self._value()
                raise BadFile(self.path, f"It is not COCO JSON: entry {number} of its {section} is not an object.")
            yield section, self._value()

    def _members(self, closing: str) -> Iterator[None]:
        """Stops before each member of the list or object that opens here."""
        self._at += 1
        while (sign := self._peek()) != closing:
            yield
            if (sign := self._peek()) == ",":
                self._at += 1
            elif sign != closing:
                raise self._not_json(f"a comma or {closing} was expected" if sign else "it is cut short")
        self._at += 1

    def _peek(self) -> str:
        """Skips white space, and returns the next character. Afterwards a whole entry is in memory."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if not self._has_more or len(self._text) - self._at >= MAX_ENTRY_CHARACTERS:
                return self._text[self._at : self._at + 1]
            more = self._file.read(MAX_ENTRY_CHARACTERS)
            self._lines_before += self._text.count("\n", 0, self._at)
            self._text, self._at, self._has_more = self._text[self._at :] + more, 0, len(more) == MAX_ENTRY_CHARACTERS

    def _value(self) -> Any:
        self._peek()
        try:
            value, self._at = _DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            # A token that the end of the text cuts is reported at its start.
            is_cut = error.msg.startswith("Unterminated") or len(self._text) - error.pos < len("-Infinity")
            if is_cut and self._has_more:
                raise BadFile(
                    self.path, f"An entry is larger than the limit of {MAX_ENTRY_CHARACTERS >> 20} MB."
                ) from None
            self._at = error.pos
            raise self._not_json(
                "it is cut short" if is_cut and "]" not in self._text[error.pos :] else error.msg
            ) from None
        except (RecursionError, ValueError):
            raise self._not_json("an entry is nested too deeply, or a number has too many digits") from None
        return value

    def _not_json(self, cause: str) -> BadFile:
        line = self._lines_before + self._text.count("\n", 0, self._at) + 1
        near = self._text[max(0, self._at - 20) : self._at + 20]
        return BadFile(self.path, f"It is not valid JSON in line {line}, near {near!r}: {cause}.")
