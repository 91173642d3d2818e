"""The patterns by which a dataset's manifest names its files, such as `{split}/{item}.jpg`."""

import re
import unicodedata
from collections.abc import Mapping

from diva_platform.manifests.model import Source

PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SPELLINGS = {"jpg": "jpe?g", "jpeg": "jpe?g", "tif": "tiff?", "tiff": "tiff?"}


def composed(text: str) -> str:
    """macOS writes a letter and its accent as two characters, and other systems as one."""
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """Equal for the paths that a pattern does not tell apart."""
    return composed(text).casefold()


def patterns_of(source: Source) -> dict[str, str]:
    """By the name of an item's file, those of tables too."""
    return {**source.files, **{name: table.path for name, table in source.tables.items()}}


def matcher(pattern: str) -> re.Pattern[str]:
    return compile_pattern(pattern)[0]


def filled(pattern: str, texts: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda match: texts.get(match[1], match[0]), pattern)


def _literal(letter: str) -> str:
    if (apart := unicodedata.normalize("NFD", letter)) != letter:
        return f"(?:{re.escape(letter)}|{re.escape(apart)})"
    return "[^/]*" if letter == "*" else re.escape(letter)


def compile_pattern(pattern: str) -> tuple[re.Pattern[str], list[str]]:
    """A placeholder matches within one part of a path, and the same text each time. `*` matches and keeps nothing."""
    names: list[str] = []
    parts = []
    for index, part in enumerate(PLACEHOLDER.split(pattern.removeprefix("./"))):
        if index % 2 == 0:
            parts.append("".join(map(_literal, composed(part))))
        elif part in names:
            parts.append(f"(?P=p{names.index(part)})")
        else:
            # In `{group}_{item}`, a further underscore belongs to the item.
            parts.append(f"(?P<p{len(names)}>[^/]+{'' if part == 'item' else '?'})")
            names.append(part)
    expression = re.sub(r"(?<=\\\.)\w+$", lambda match: _SPELLINGS.get(match[0].lower(), match[0]), "".join(parts))
    return re.compile(expression, re.IGNORECASE), names
