"""Ranks, and how far they can be trusted. No I/O.

Every entry is scored on the same bootstrap resamples of the items, so two entries can be compared on each.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeGuard

import numpy as np
from numpy.typing import NDArray

# With fewer, a percentile interval is much narrower than its 95 % promises.
MIN_ITEMS = 10
_BOUNDS = (2.5, 97.5)
# About 12 digits. Scores that differ only by the order of a sum are equal.
_COMPARED_BITS = 40

Figures = NDArray[np.float64]
Interval = tuple[float, float]


class Verdict(StrEnum):
    HOLDS = "holds"
    TOO_CLOSE = "too-close"
    TIED = "tied"
    TOO_FEW_ITEMS = "too-few-items"
    UNKNOWN = "unknown"


# The blank is for "entry" or "team".
WORDS = {
    Verdict.HOLDS: "Clearly ahead of the next {}",
    Verdict.TOO_CLOSE: "Too close to call: on other items, the next {} could win",
    Verdict.TIED: "Tied with the next {}",
    Verdict.TOO_FEW_ITEMS: "Too few items to tell whether the lead is luck",
    Verdict.UNKNOWN: "Not known: the evaluator gave no figures for testing the lead",
}


@dataclass(frozen=True)
class Contender:
    score: float
    # The score on each resample; NaN where it is undefined.
    resamples: Figures | None = None


@dataclass(frozen=True)
class Lead:
    """Over the next contender. A positive difference is an advantage, whichever way the metric points."""

    over: int
    difference: float
    interval: Interval | None
    verdict: Verdict


@dataclass(frozen=True)
class Place:
    # The position in the list of contenders that was given.
    contender: int
    rank: int
    interval: Interval | None
    rank_range: tuple[int, int] | None
    lead: Lead | None


def places(contenders: Sequence[Contender], better: str, item_count: int) -> list[Place]:
    """Best first. Equal scores share a rank and keep their order. All scores must be finite."""
    sign = 1 if better == "higher" else -1
    scores = sign * np.array([one.score for one in contenders], dtype=float)
    ranks = _ranks(_comparable(scores))
    resampled = {
        index: one.resamples for index, one in enumerate(contenders) if _has_interval(one.resamples, item_count)
    }
    merits = {index: _comparable(sign * values) for index, values in resampled.items()}
    # A rank is only known if every rival can be placed too.
    ranges = _rank_ranges(list(merits.values()), ranks) if merits and len(merits) == len(contenders) else None

    def lead(index: int, over: int) -> Lead:
        spread = interval(merits[index] - merits[over]) if index in merits and over in merits else None
        is_tied = ranks[index] == ranks[over]
        difference = 0.0 if is_tied else float(scores[index] - scores[over])
        return Lead(over, difference, spread, Verdict.TIED if is_tied else _verdict(spread, item_count))

    order: list[int] = np.argsort(ranks, kind="stable").tolist()
    return [
        Place(
            index,
            int(ranks[index]),
            interval(resampled[index]) if index in resampled else None,
            ranges[index] if ranges else None,
            lead(index, order[position + 1]) if position + 1 < len(order) else None,
        )
        for position, index in enumerate(order)
    ]


def own_interval(contender: Contender, item_count: int) -> Interval | None:
    """The interval that `places` would give it."""
    return interval(contender.resamples) if _has_interval(contender.resamples, item_count) else None


def ranks_of(scores: Figures, better: str) -> NDArray[np.intp]:
    """The ranks that `places` would give, within each row."""
    return _ranks(_comparable(scores if better == "higher" else -scores))


def interval(resamples: Figures) -> Interval | None:
    """The middle 95 % of those on which the figure is defined."""
    if not is_usable(resamples):
        return None
    low, high = np.percentile(resamples[np.isfinite(resamples)], _BOUNDS)
    return float(low), float(high)


def is_usable(resamples: Figures | None) -> TypeGuard[Figures]:
    return resamples is not None and bool(2 * np.isfinite(resamples).sum() > len(resamples))


def _has_interval(resamples: Figures | None, item_count: int) -> TypeGuard[Figures]:
    # One item gives the same resample every time, which says nothing.
    return item_count > 1 and is_usable(resamples)


def _verdict(spread: Interval | None, item_count: int) -> Verdict:
    if item_count < MIN_ITEMS:
        return Verdict.TOO_FEW_ITEMS
    if spread is None:
        return Verdict.UNKNOWN
    return Verdict.HOLDS if spread[0] > 0 else Verdict.TOO_CLOSE


def _comparable(figures: Figures) -> Figures:
    fraction, exponent = np.frexp(figures)
    rounded: Figures = np.ldexp(np.round(np.ldexp(fraction, _COMPARED_BITS)), exponent - _COMPARED_BITS)
    return rounded


def _ranks(merits: Figures) -> NDArray[np.intp]:
    """One more than the number that are better, within each row. An undefined figure comes last."""
    if merits.ndim > 1:
        return np.array([_ranks(row) for row in merits])
    return np.searchsorted(np.sort(-merits), -merits, side="left") + 1


def _rank_ranges(merits: Sequence[Figures], own_ranks: NDArray[np.intp]) -> list[tuple[int, int]]:
    by_resample = np.array(merits).T
    ranks = _ranks(by_resample[~np.isnan(by_resample).all(axis=1)])
    best = np.minimum(np.percentile(ranks, _BOUNDS[0], axis=0, method="lower"), own_ranks)
    worst = np.maximum(np.percentile(ranks, _BOUNDS[1], axis=0, method="higher"), own_ranks)
    return list(zip(best.tolist(), worst.tolist(), strict=True))
