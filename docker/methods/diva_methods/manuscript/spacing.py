"""Measures the distance from one line of the main text to the next."""

import numpy as np

from diva_methods.manuscript.images import Raster

_PERIODS = np.geomspace(12, 240, 240)
_STRIP_WIDTH, _LENGTH = 96, 4096


def find_spacing(strokes: Raster) -> int:
    """The longest period at which the writing clearly repeats, since glosses are closer, even where they prevail."""
    strips = np.add.reduceat(strokes, np.arange(0, strokes.shape[1], _STRIP_WIDTH), axis=1, dtype=np.float32)
    power = np.square(np.abs(np.fft.rfft(strips, _LENGTH, axis=0))).sum(axis=1)
    # A ruling is even only to within a few per cent.
    strength = np.exp(-np.square((np.outer(_PERIODS, np.fft.rfftfreq(_LENGTH)) - 1) / 0.07)) @ power
    around = np.lib.stride_tricks.sliding_window_view(np.pad(strength, 20, mode="edge"), 41)
    troughs = np.maximum(around[:, :20].min(axis=1), around[:, 21:].min(axis=1))
    is_peak = strength >= around[:, 14:27].max(axis=1)
    strongest = _PERIODS[strength.argmax()]
    # No more than two lines of gloss fit between two lines, so a longer period is that of stanzas or paragraphs.
    is_clear = is_peak & (strength > 0.12 * strength.max()) & (strength > 2 * troughs) & (3.3 * strongest > _PERIODS)
    return round(float(_PERIODS[is_clear].max(initial=strongest)))
