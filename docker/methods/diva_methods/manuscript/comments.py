"""Decides which of the ink outside the main text's lines is comment."""

import cv2
import numpy as np

from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.ink import Ink
from diva_methods.manuscript.lines import Line
from diva_methods.manuscript.masks import narrow, pieces, pieces_with, widen
from diva_methods.manuscript.profiles import best_stretch

# These sizes are in pixels of the page at its working size.
LETTER_GAP = 15
_SHORTEST_GLOSS, _LOWEST_DIGIT = 55, 20
# How much darker than its surroundings a stroke of each is at least.
_PENCIL, THIN_INK = 0.07, 0.12


def find_comments(ink: Ink, marks: Raster, main_text: Raster) -> Raster:
    """Those of `marks` that form words, and the lesser ones that go with them.

    Without one clear word a page has no comments, as its few marks are more likely dirt.
    """
    words, lesser = np.zeros_like(marks), np.zeros_like(marks)
    for box, group in pieces(widen(marks, LETTER_GAP, 3), longer_than=2 * LETTER_GAP):
        letters = marks[box] & group
        strokes = _strokes_in_a_row(letters)
        if strokes > 6 and letters.shape[1] > _SHORTEST_GLOSS:
            words[box] |= letters
        elif strokes > 3:
            lesser[box] |= letters
    # A gloss may also run down the margin.
    apart = marks & ~words & ~widen(main_text, LETTER_GAP)
    for box, group in pieces(widen(apart, 3, LETTER_GAP), longer_than=2 * _SHORTEST_GLOSS):
        if _strokes_in_a_row((apart[box] & group).T) > 10:
            words[box] |= apart[box] & group
    if not words.any():
        return words
    # A page number or a title stands above the text. Its letters may be far apart, and in pencil.
    if head := main_text.any(axis=1).argmax():
        candidates = marks[:head] | pale_strokes(ink.darkness[:head], _PENCIL) & ~widen(
            ink.mask[:head] & ~marks[:head], LETTER_GAP
        )
        for box, piece in pieces(candidates, longer_than=_LOWEST_DIGIT):
            lesser[box] |= piece & (_LOWEST_DIGIT < len(piece) < 6 * _LOWEST_DIGIT)
    return np.asarray(words | lesser)


def find_additions(ink: Ink, lines: list[Line], spacing: int) -> Raster:
    """The words in black ink with which a later hand has continued a brown line."""
    added = np.zeros_like(ink.mask)
    browns = [ink.redness[line.ys, line.xs] / ink.darkness[line.ys, line.xs] for line in lines]
    if not lines or (usual := np.median(np.concatenate(browns))) < 0.12:
        return added
    for line, brown in zip(lines, browns, strict=True):
        start, end = best_stretch(np.bincount(line.xs, 0.35 * usual - brown))
        if line.xs.min() + spacing < start < end - 2 * spacing and end > line.xs.max() - spacing / 2:
            added[line.ys, line.xs] = line.xs >= start
    return added


def pale_strokes(darkness: Raster, contrast: float) -> Raster:
    """Thin strokes that stand out from the parchment's grain, which is coarse in places."""
    relief = cv2.morphologyEx(darkness, cv2.MORPH_TOPHAT, np.ones((9, 9), np.uint8))
    relief = relief - cv2.blur(np.minimum(relief, _PENCIL), (61, 61))
    return pieces_with(relief > 0.6 * contrast, relief > contrast, at_least=_LOWEST_DIGIT)


def _strokes_in_a_row(letters: Raster) -> float:
    """How many strokes the rows through the middle of a word cross."""
    # A crease or a ruled line also breaks up into many bits, but none of them is upright.
    upright = narrow(np.pad(letters, 1), 1, 3)
    return float(np.convolve((upright[:, 1:] > upright[:, :-1]).sum(axis=1), np.ones(5) / 5).max())
