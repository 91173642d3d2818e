"""Colours for overlays on a page, chosen so that people with red-green colour blindness can tell them apart."""

import itertools
import math
from collections.abc import Iterable, Mapping

# Okabe and Ito's colours, and a dark violet.
SAFE = ("#0072b2", "#e69f00", "#cc79a7", "#009e73", "#56b4e9", "#d55e00", "#f0e442", "#4b1d82")
_USUAL_LABELS = (8, 2, 4, 3, 1, 0, 5)


def channels(colour: str) -> bytes:
    return bytes.fromhex(colour.removeprefix("#"))


def of_label(label: int) -> str:
    """A label keeps its colour from page to page. Single bits and small numbers, the usual labels, all differ."""
    return SAFE[(_USUAL_LABELS.index(label) if label in _USUAL_LABELS else label + 1) % len(SAFE)]


def replacements_for(legend: Mapping[str, str]) -> dict[str, str | None]:
    """Maps each colour of a legend to the colour to show, or to None where the page should show through."""
    clear = {"#000000"} | {colour for colour, meaning in legend.items() if meaning.casefold() == "background"}
    hues = [colour for colour in legend if colour not in clear and len(set(channels(colour))) > 1]
    return {colour: colour for colour in legend} | _nearest_safe(hues) | dict.fromkeys(clear)


def _nearest_safe(colours: Iterable[str]) -> dict[str, str]:
    """Maps each colour to a different safe colour. If the safe colours run out, the rest are left out."""
    chosen: dict[str, str] = {}
    for colour, safe in sorted(itertools.product(colours, SAFE), key=lambda pair: math.dist(*map(channels, pair))):
        if colour not in chosen and safe not in chosen.values():
            chosen[colour] = safe
    return chosen
