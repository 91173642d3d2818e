"""Chooses pages by a text such as "1-20", "5-", "3,7,9-12" or "12r-14v"."""

import re
import unicodedata
from collections.abc import Sequence

from diva_platform.errors import Invalid
from diva_platform.files.books.pages import Page

MAX_CHARACTERS = 2000
# Word processors turn a hyphen into one of the others.
_DASH = re.compile("[-\u2010-\u2015\u2212]")
# Libraries write folio 12r as "f. 12r", "[12r]", "012r" or "12r (0027)".
_FOLIO = re.compile(r"(?<!\d)0*(\d{1,5}) ?([rv])(?![^\W_])", re.IGNORECASE)
_EXAMPLE = "Write positions or labels, such as 1-20, 5-, 3,7,9-12 or 12r-14v."


def select(pages: Sequence[Page], text: str | None) -> list[Page]:
    """Returns each chosen page once, in the book's order. A number is a position; other text is a label or a stem."""
    if text is None or not text.strip():
        return list(pages)
    if len(text) > MAX_CHARACTERS:
        raise Invalid(f"The range of pages has {len(text)} characters. The limit is {MAX_CHARACTERS}.")
    book, chosen = _Positions(pages), set[int]()
    # A label may hold a comma.
    parts = [text] if book.knows(text) else [part for part in re.split("[,;]", text) if part.strip()]
    for part in parts or [text]:
        first, last = book.ends(part.strip())
        if first > last:
            raise Invalid(
                f"The range {part.strip()!r} runs backwards, from page {first} to page {last}. Turn it round."
            )
        chosen.update(range(first, last + 1))
    return [page for page in pages if page.number in chosen]


class _Positions:
    def __init__(self, pages: Sequence[Page]) -> None:
        self._count = max((page.number for page in pages), default=0)
        self._labels = [page.label for page in pages if page.label]
        self._exact: dict[str, list[int]] = {}
        self._loose: dict[str, list[int]] = {}
        folios: dict[str, list[int]] = {}
        for page in pages:
            for name in filter(None, {page.label, page.stem}):
                self._exact.setdefault(name, []).append(page.number)
                self._loose.setdefault(_loosely(name), []).append(page.number)
            for folio in _FOLIO.findall(page.label or page.stem):
                folios.setdefault("".join(folio).lower(), []).append(page.number)
        self._loose = folios | self._loose

    def knows(self, text: str) -> bool:
        return text.strip().isdecimal() or _loosely(text) in self._loose

    def ends(self, part: str) -> tuple[int, int]:
        """A label may hold a dash too, so each dash is tried as the one between the two ends."""
        splits = [(part[: dash.start()].strip(), part[dash.end() :].strip()) for dash in _DASH.finditer(part)]
        are_positions = len(splits) == 1 and "".join(splits[0]).isdecimal()
        if self.knows(part) and not are_positions:
            return self._position(part), self._position(part)
        for first, last in splits:
            if (first or last) and all(self.knows(end) for end in (first, last) if end):
                return self._position(first) if first else 1, self._position(last) if last else self._count
        ends = splits[0] if len(splits) == 1 else ()
        unknown = next((end for end in ends if end and not self.knows(end)), part)
        labels = (
            f"Its labels run from {self._labels[0]!r} to {self._labels[-1]!r}." if self._labels else "It has no labels."
        )
        raise Invalid(f"The book has no page {unknown[:100]!r}. {labels} {_EXAMPLE}")

    def _position(self, name: str) -> int:
        if name.isdecimal():
            if not 1 <= int(name) <= self._count:
                raise Invalid(f"The book has no page {name[:20]}. Its pages are 1 to {self._count}.")
            return int(name)
        numbers = sorted(set(self._exact.get(name) or self._loose[_loosely(name)]))
        if len(numbers) > 1:
            raise Invalid(f"Pages {numbers[0]} and {numbers[1]} are both called {name!r}. Write the position instead.")
        return numbers[0]


def _loosely(label: str) -> str:
    return "".join(unicodedata.normalize("NFC", label).casefold().split())
