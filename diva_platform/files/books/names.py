"""The stems of a book's pages, after which their results are named."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

MAX_LABEL_CHARACTERS = 100
_BOOK_SUFFIX = re.compile(r"\.(pdf|tiff?|zip|json|jpe?g|png|jp2)\Z", re.IGNORECASE)
_UNSAFE_IN_PATHS = re.compile(r"[\x00-\x1f\x7f\\]")


def page_stem(book_name: str, number: int, label: str | None, count: int) -> str:
    """Such as `book_0023_12r`. Every file system can store it, and a book's stems sort in the order of its pages."""
    book = _plain(_BOOK_SUFFIX.sub("", book_name), 100) or "book"
    place = str(number).zfill(max(4, len(str(count))))
    return "_".join(filter(None, [book, place, _plain(label, 40) if label and label != str(number) else None]))


def clean_label(label: str | None) -> str | None:
    """One short line of printable text, or None if nothing is left."""
    words = (label or "")[: 10 * MAX_LABEL_CHARACTERS].split()
    return "".join(filter(str.isprintable, " ".join(words)))[:MAX_LABEL_CHARACTERS].strip() or None


def file_stems(names: Sequence[str]) -> list[str]:
    """Each file's relative path without its suffix. Files that differ only in their suffix keep it."""
    paths = [PurePosixPath(_relative(name)) for name in names]
    stems = [str(path.parent / _shortened(path.stem, 200)) for path in paths]
    uses = Counter(map(_key, stems))
    return [stem + path.suffix[:20] * (uses[_key(stem)] > 1) for stem, path in zip(stems, paths, strict=True)]


def distinct(stems: Sequence[str]) -> list[str]:
    """Numbers the stems that a disk which ignores letter case would take for an earlier one."""
    taken, uses, result = set(map(_key, stems)), Counter[str](), []
    for stem in stems:
        uses[key := _key(stem)] += 1
        if uses[key] > 1:
            while f"{key}-{uses[key]}" in taken:
                uses[key] += 1
            taken.add(f"{key}-{uses[key]}")
        result.append(f"{stem}-{uses[key]}" if uses[key] > 1 else stem)
    return result


def _relative(name: str) -> str:
    parts = [part for part in _UNSAFE_IN_PATHS.sub("_", name).split("/") if part.strip(". ")]
    return "/".join(parts) or "page"


def _plain(text: str, max_bytes: int) -> str:
    """Keeps the letters, marks and digits of every script. A dot would be taken for the start of a suffix."""
    letters = unicodedata.normalize("NFC", text[:1000])
    kept = "".join(one if one in "-_" or unicodedata.category(one)[0] in "LMN" else " " for one in letters)
    return _shortened("-".join(kept.split()), max_bytes).strip("-")


def _shortened(text: str, max_bytes: int) -> str:
    encoded = text.encode(errors="replace")
    return text if len(encoded) <= max_bytes else encoded[:max_bytes].decode(errors="ignore")


def _key(stem: str) -> str:
    return unicodedata.normalize("NFC", stem).casefold()
