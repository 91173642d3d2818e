"""A few figures lead, and the rest is folded."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from diva_platform.site.reports.values import cut_note, shortened

Metrics = Mapping[str, float | None]
LEADING = 6
MAX_FIGURES = 300
# Folding fewer would save no room.
_MIN_FOLDED = 3
_MIN_FAMILY = 6
_MAX_PREFIX_WORDS = 3


@dataclass(frozen=True)
class Family:
    """Figures whose names pair each of some prefixes with each of some suffixes, as `row_missed` and `cell_correct`."""

    columns: list[str]
    rows: dict[str, list[float | None]]


@dataclass(frozen=True)
class Figures:
    # The main figure is the first.
    leading: Metrics
    total: int
    family: Family | None = None
    # What is neither leading nor in the family.
    others: Metrics | None = None
    cut: str = ""


def arrange_figures(metrics: Metrics, main: str | None = None) -> Figures:
    """Without a `main` figure, the evaluator's first leads."""
    ordered = {main: metrics[main], **metrics} if main is not None and main in metrics else metrics
    kept = {shortened(name): value for name, value in islice(ordered.items(), MAX_FIGURES)}
    if len(kept) < LEADING + _MIN_FOLDED:
        return Figures(kept, len(metrics))
    leading = dict(islice(kept.items(), LEADING))
    prefixes, suffixes = _largest_grid([name for name in metrics if name in kept])
    placed = {f"{prefix}_{suffix}" for prefix in prefixes for suffix in suffixes} | leading.keys()
    return Figures(
        leading,
        len(metrics),
        _family(kept, prefixes, suffixes) if prefixes else None,
        {name: value for name, value in kept.items() if name not in placed},
        cut_note(len(kept), len(metrics), "figures"),
    )


def _largest_grid(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns prefixes and suffixes of which every pair is a name, or none if that would make no table."""
    suffixes: dict[str, dict[str, None]] = defaultdict(dict)
    for name in names:
        words = name.split("_", _MAX_PREFIX_WORDS)
        for split in range(1, len(words)):
            suffixes["_".join(words[:split])]["_".join(words[split:])] = None
    grids = [
        ([prefix for prefix, own in suffixes.items() if own.keys() >= shared.keys()], list(shared))
        for shared in suffixes.values()
        if len(shared) > 1
    ]
    tables = [grid for grid in grids if len(grid[0]) > 1 and len(grid[0]) * len(grid[1]) >= _MIN_FAMILY]
    return max(tables, key=lambda grid: len(grid[0]) * len(grid[1]), default=([], []))


def _family(metrics: Metrics, prefixes: list[str], suffixes: list[str]) -> Family:
    """The longer side runs down, since a page is narrow."""
    if len(prefixes) > len(suffixes):
        return Family(suffixes, {row: [metrics[f"{row}_{column}"] for column in suffixes] for row in prefixes})
    return Family(prefixes, {row: [metrics[f"{column}_{row}"] for column in prefixes] for row in suffixes})
