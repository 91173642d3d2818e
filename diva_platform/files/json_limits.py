"""The limits on JSON from outside, which are checked before it is parsed."""

import itertools
import re

from diva_platform.errors import Invalid

MAX_DEPTH = 100
MAX_DIGITS = 100
# The closing quote is optional, so that an unterminated string is scanned once, and not in quadratic time.
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_LONG_NUMBER = re.compile(rb"(?<!\d)\d{%d}" % (MAX_DIGITS + 1))
_STEPS = dict.fromkeys(b"[{", 1) | dict.fromkeys(b"]}", -1)
_NO_BRACKETS = bytes(byte for byte in range(256) if byte not in _STEPS)


def check(text: bytes) -> None:
    structure = _STRING.sub(b"", text)
    depths = itertools.accumulate(map(_STEPS.__getitem__, structure.translate(None, _NO_BRACKETS)))
    if any(depth > MAX_DEPTH for depth in depths):
        raise Invalid(f"The JSON is nested more than the limit of {MAX_DEPTH} deep.")
    if _LONG_NUMBER.search(structure):
        raise Invalid(f"A number in the JSON has more than the limit of {MAX_DIGITS} digits.")
