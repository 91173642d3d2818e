"""Writes an evaluator's text so that each character can be seen, and none can reorder the page around it."""

import unicodedata
from typing import NamedTuple

import regex

# Controls, halves of surrogate pairs, and whatever sets the direction of the text that follows it.
_DISTURBING = r"[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u2069]"
_ANY_DISTURBING = regex.compile(rf"((?![\t\n]){_DISTURBING})")
# One space between two words is seen well enough.
_ANY_UNSEEN = regex.compile(rf"((?!(?<=\S) \S)(?:{_DISTURBING}|[\p{{Z}}\p{{Default_Ignorable_Code_Point}}]))")
_SYMBOLS = {" ": "␣", "\n": "↵", "\t": "⇥"}
_NAMES = {"\n": "line break", "\t": "tab", "\r": "carriage return", "\f": "form feed"}
_CHARACTER = regex.compile(r"\X")
_MAX_NAMED = 8


class Piece(NamedTuple):
    text: str
    # If this is set, `text` is a sign that stands for the character of this name.
    name: str = ""


def as_written(text: str) -> list[Piece]:
    """Spaces and joiners do their usual work."""
    return _pieces(_ANY_DISTURBING.split(text))


def spelled_out(text: str) -> list[Piece]:
    """Spaces and invisible characters become signs, and a mark that has no letter gets a dotted circle."""
    return [
        Piece(f"◌{piece.text}") if unicodedata.category(piece.text[0]).startswith("M") else piece
        for piece in _pieces(_ANY_UNSEEN.split(text))
    ]


def is_one_character(text: str) -> bool:
    """A letter counts as one with its marks."""
    return len(text) <= _MAX_NAMED and _CHARACTER.fullmatch(text) is not None


def character_name(text: str) -> str:
    """Tells a Latin from a Cyrillic a. Empty for a longer text, and for plain letters and digits."""
    if not is_one_character(text) or (text.isascii() and text.isalnum()):
        return ""
    return " + ".join(map(_name, text))


def _pieces(parts: list[str]) -> list[Piece]:
    """`parts` are plain texts and single characters by turns."""
    return [
        Piece(_SYMBOLS.get(part, _code(part)), _name(part)) if position % 2 else Piece(part)
        for position, part in enumerate(parts)
        if part
    ]


def _name(character: str) -> str:
    return _NAMES.get(character) or unicodedata.name(character, "").lower() or _code(character)


def _code(character: str) -> str:
    return f"U+{ord(character):04X}"
