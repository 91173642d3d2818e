"""The items of an evaluator's run on a whole set, from the worst to the best."""

from dataclasses import dataclass

from diva_platform.competitions.item_reports import metric_among
from diva_platform.manifests.model import Ranking
from diva_platform.site.reports.values import cut_note, is_nested, is_number, shortened
from diva_platform.store.models import Json

MAX_ITEMS = 200
_MAX_OTHER_COLUMNS = 4


@dataclass(frozen=True)
class ListedItems:
    metric: str | None
    # As item_lists.py makes them for a submission, with `others` for further columns.
    rows: list[Json]
    total: int
    cut: str


def list_items(report: Json, ranking: Ranking | None = None) -> ListedItems:
    """Failures come first. Without a `ranking`, the lowest values of the report's first figure follow."""
    items = report["items"]
    names = list({name: None for item in items for name in item["metrics"]})
    metric = metric_among(names, ranking.metric if ranking else next(iter(report["metrics"]), ""))
    sign = -1 if ranking and ranking.better == "lower" else 1

    def badness(item: Json) -> tuple[bool, bool, float]:
        value = item["metrics"].get(metric)
        return not item.get("error"), value is None, sign * (value or 0)

    worst = sorted(items, key=badness)[:MAX_ITEMS]
    simple = [_simple_values(item) for item in worst]
    columns = list({name: None for own in simple for name in own if name != metric})[:_MAX_OTHER_COLUMNS]
    rows = [
        {
            "item": shortened(item["id"]),
            "value": item["metrics"].get(metric),
            "error": shortened(item["error"]) if item.get("error") else None,
            "others": {shortened(name): own.get(name) for name in columns},
        }
        for item, own in zip(worst, simple, strict=True)
    ]
    return ListedItems(metric and shortened(metric), rows, len(items), cut_note(len(rows), len(items), "items"))


def _simple_values(item: Json) -> Json:
    details = {name: value for name, value in item.get("details", {}).items() if name not in item["metrics"]}
    return {
        name: value if is_number(value) else shortened(value)
        for name, value in (item["metrics"] | details).items()
        if value is not None and not is_nested(value)
    }
