"""Splits text into the extended grapheme clusters of Unicode 16 (UAX #29, table 1c), as dinglehopper does.

`regex`'s own \\X follows the newest Unicode, so an update of it would change the scores of Khmer or Burmese. It also
takes quadratic time on a run of flags.
"""

import re
from collections.abc import Sequence
from functools import cache

import regex

_CONTROL = r"\p{GCB=Control}\r\n"
_EXTEND = r"\p{GCB=Extend}"
_TRAILING = rf"{_EXTEND}\u200d\p{{GCB=SpacingMark}}"
# The viramas that join consonants, and the consonants, of Devanagari, Bengali, Gujarati, Oriya, Telugu and Malayalam.
_LINKER = r"\u094d\u09cd\u0acd\u0b4d\u0c4d\u0d4d"
_CONSONANT = r"[\p{InCB=Consonant}&&[\u0900-\u0d7f]]"
_JOINING = rf"[[{_EXTEND}\u200d]--\u200c]"
_CORES = (
    r"\p{GCB=L}*(?:\p{GCB=V}+|\p{GCB=LV}\p{GCB=V}*|\p{GCB=LVT})\p{GCB=T}*|\p{GCB=L}+|\p{GCB=T}+",
    r"\p{GCB=RI}{2}",
    rf"\p{{ExtPict}}(?:{_EXTEND}*+\u200d\p{{ExtPict}})*",
    rf"{_CONSONANT}(?:[{_JOINING}--[{_LINKER}]]*+[{_LINKER}]{_JOINING}*+{_CONSONANT})+",
    rf"[^{_CONTROL}]",
)
# Every cluster of several code points holds one of these.
_JOINS = regex.compile(rf"[\r{_TRAILING}\p{{GCB=Prepend}}\p{{GCB=RI}}\p{{GCB=L}}\p{{GCB=V}}\p{{GCB=T}}]")
# Latin letters and signs never join each other, so only the other characters and their neighbours need the slow rules.
_NOT_LATIN = re.compile(r"((?:[\n -\u02ff]?[^\n -\u02ff]++)++[\n -\u02ff]?)")


def graphemes(text: str) -> Sequence[str]:
    if not _JOINS.search("".join(set(text))):
        return text
    clusters: list[str] = []
    for position, part in enumerate(_NOT_LATIN.split(text)):
        clusters += _cluster().findall(part) if position % 2 else part
    return clusters


@cache
def _cluster() -> regex.Pattern[str]:
    return regex.compile(rf"\r\n|[{_CONTROL}]|\p{{GCB=Prepend}}*(?:{'|'.join(_CORES)})[{_TRAILING}]*", regex.V1)
