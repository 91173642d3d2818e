"""The elements and attributes of T-Truth's XML files, in any letter case and namespace."""

import re
from collections.abc import Iterator, Sequence
from decimal import ROUND_FLOOR, Decimal
from functools import lru_cache
from pathlib import Path

from lxml import etree

from diva_evaluators.errors import BadFile
from diva_evaluators.xml_documents import local_name

_MAX_DIGITS = 18
_NUMBER = re.compile(r"\s*+[+-]?(?:\d{1,400}+\.?+\d*+|\.\d++)(?:[eE][+-]?\d{1,3})?\s*+")


@lru_cache(maxsize=256)
def plain_name(name: str) -> str:
    """`startRow`, `start-row` and `{urn:tables}START_ROW` are one name."""
    return name.rpartition("}")[2].lower().replace("-", "").replace("_", "")


def named(root: etree._Element, name: str) -> Iterator[etree._Element]:
    """The elements with that plain name, at any depth."""
    return (element for element in root.iter(etree.Element) if plain_name(element.tag) == name)


def attribute(element: etree._Element, name: str) -> str | None:
    if (text := element.get(name)) is not None:
        return text
    wanted = plain_name(name)
    return next((str(text) for key, text in element.items() if plain_name(key) == wanted), None)


def number(text: str | None) -> int | Decimal | None:
    """Returns None unless the text is a number of at most 18 digits before its decimal point."""
    if text is None:
        return None
    if text.isdecimal() and len(text) <= _MAX_DIGITS:
        return int(text)
    return value if _NUMBER.fullmatch(text) and (value := Decimal(text)).adjusted() < _MAX_DIGITS else None


def integers(path: Path, element: etree._Element, names: Sequence[str], *, rounded: bool = True) -> list[int]:
    """Halves are rounded up, as in PAGE XML. Unless `rounded`, a fraction is refused."""
    values = []
    for name in names:
        if (text := attribute(element, name)) is None:
            raise refusal(path, element, f"lacks {name}")
        if isinstance(value := number(text), Decimal):
            whole = int((value + Decimal("0.5")).to_integral_value(ROUND_FLOOR))
            if not rounded and whole != value:
                raise refusal(path, element, f"has {name}={text[:40]!r}, which is not a whole number")
            value = whole
        elif value is None:
            form = f"a number such as 10 or 10.5, below 10^{_MAX_DIGITS}"
            raise refusal(path, element, f"has {name}={text[:40]!r}, which is not {form}")
        values.append(value)
    return values


def refusal(path: Path, element: etree._Element, problem: str) -> BadFile:
    return BadFile(path, f"Line {element.sourceline}: <{local_name(element)[:60]}> {problem}.")
