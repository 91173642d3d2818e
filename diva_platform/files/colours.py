"""Colours for overlays on a page, chosen so that people with red-green colour blindness can tell them apart."""

import colorsys
import itertools
import math
import re
from collections.abc import Mapping

# Okabe and Ito's colours, and a dark violet.
SAFE = ("#0072b2", "#e69f00", "#cc79a7", "#009e73", "#56b4e9", "#d55e00", "#f0e442", "#4b1d82")
_AMBER = SAFE[1]
_FURTHER = ("#00d5c0", "#a50f15", "#7ac70c", "#8c510a", "#ff2bd6", "#2b3bff", "#005a32", "#ff8f8f")
# The golden ratio spreads any number of hues evenly.
_SPREAD = (colorsys.hsv_to_rgb(step * 0.618034 % 1, 0.85, 0.55 + step % 3 * 0.2) for step in range(240))
# 256 colours, of which the first are the easiest to tell apart.
DISTINCT = (*SAFE, *_FURTHER, *("#" + bytes(round(255 * part) for part in rgb).hex() for rgb in _SPREAD))
# Single bits, their sums and small numbers are the usual labels, so they get the first colours.
_LABELS = (8, 2, 4, 3, 1, 0, 5, 6, 10, 12, 14, 7, 9, 11, 13, *range(15, 256))


def parse(value: object) -> str | None:
    """Returns `#rrggbb` in lower case, or None for anything else."""
    return value.lower() if isinstance(value, str) and re.fullmatch("#[0-9a-fA-F]{6}", value) else None


def is_background(meaning: str) -> bool:
    return meaning.casefold() == "background"


def channels(colour: str) -> bytes:
    return bytes.fromhex(colour.removeprefix("#"))


def of_label(label: int) -> str:
    """Each label from 0 to 255 has a colour of its own, which it keeps from page to page."""
    return DISTINCT[_LABELS.index(label)]


def replacements_for(legend: Mapping[str, str]) -> dict[str, str | None]:
    """Maps each colour of a legend to the colour to show, or to None where the page should show through."""
    clear = {"#000000"} | {colour for colour, meaning in legend.items() if is_background(meaning)}
    hues = [colour for colour in legend if colour not in clear and len(set(channels(colour))) > 1]
    return {colour: colour for colour in legend} | _nearest_safe(hues) | dict.fromkeys(clear)


def _nearest_safe(colours: list[str]) -> dict[str, str]:
    """Maps each colour to a different safe colour. If the safe colours run out, the rest are left out."""
    chosen: dict[str, str] = {}
    # In thin lines amber looks like orange, so it is the last to be used.
    offered = [safe for safe in SAFE if safe != _AMBER or len(colours) >= len(SAFE)]
    for colour, safe in sorted(itertools.product(colours, offered), key=lambda pair: math.dist(*map(channels, pair))):
        if colour not in chosen and safe not in chosen.values():
            chosen[colour] = safe
    return chosen
