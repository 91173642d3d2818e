"""The score report of a `mode: item` evaluator: means over the items."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from diva_platform.runs.resampling import resamples
from diva_platform.store.models import Json

Metrics = Mapping[str, float | None]


@dataclass(frozen=True)
class ScoredItem:
    id: str
    group: str | None
    metrics: Metrics
    error: str | None
    warnings: Sequence[str] = ()


def report(items: Sequence[ScoredItem], metric: str, worst: float) -> Json:
    # An item without a figure counts as the worst, or a method could gain by making hard items undefined.
    ranked = [worst if item.error or (value := item.metrics.get(metric)) is None else value for item in items]
    figures = [{**item.metrics, metric: value} for item, value in zip(items, ranked, strict=True)]
    groups: dict[str, list[Metrics]] = defaultdict(list)
    for item, own in zip(items, figures, strict=True):
        if item.group is not None:
            groups[item.group].append(own)
    overall = _means(figures)
    failed = sum(item.error is not None for item in items)
    values = np.array(ranked, dtype=float)
    return {
        "metrics": overall,
        "items": [
            {"id": item.id, "metrics": own} | ({"error": item.error} if item.error else {})
            for item, own in zip(items, figures, strict=True)
        ],
        "groups": {group: _means(members) for group, members in groups.items()},
        "details": {},
        "warnings": (
            [f"{failed} failed items count as {worst} in {metric}, and are left out of the other metrics."]
            if failed and len(overall) > 1
            else []
        )
        + [f"{item.id}: {warning}" for item in items for warning in item.warnings],
        "resamples": [float(values[positions].mean()) for positions in resamples(len(items))],
    }


def _means(items: Sequence[Metrics]) -> dict[str, float | None]:
    values: dict[str, list[float]] = defaultdict(list)
    for metrics in items:
        for name, value in metrics.items():
            values[name] += [] if value is None else [value]
    return {name: fmean(known) if known else None for name, known in values.items()}
