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
    # As item_lists.py makes them for a submission, with `others` for further columns and the `position` in the report.
    rows: list[Json]
    total: int
    cut: str


@dataclass(frozen=True)
class ChosenItem:
    item: Json
    # Its row in the list, and its place there, from 1.
    row: Json
    metric: str | None
    place: int
    # The addresses of its neighbours in the list.
    worse: str | None
    better: str | None


def list_items(report: Json, ranking: Ranking | None = None) -> ListedItems:
    """Failures come first. Without a `ranking`, the lowest values of the report's first figure follow."""
    items = report["items"]
    names = list({name: None for item in items for name in item["metrics"]})
    metric = metric_among(names, ranking.metric if ranking else next(iter(report["metrics"]), ""))
    sign = -1 if ranking and ranking.better == "lower" else 1

    def badness(position: int) -> tuple[bool, bool, float]:
        item = items[position]
        value = item["metrics"].get(metric)
        return not item.get("error"), value is None, sign * (value or 0)

    positions = sorted(range(len(items)), key=badness)[:MAX_ITEMS]
    worst = [items[position] for position in positions]
    simple = [_simple_values(item) for item in worst]
    columns = list({name: None for own in simple for name in own if name != metric})[:_MAX_OTHER_COLUMNS]
    rows = [
        {
            "item": shortened(item["id"]),
            "position": position,
            "url": f"?item={position}#item",
            "value": item["metrics"].get(metric),
            "error": shortened(item["error"]) if item.get("error") else None,
            "others": {shortened(name): own.get(name) for name in columns},
        }
        for position, item, own in zip(positions, worst, simple, strict=True)
    ]
    return ListedItems(metric and shortened(metric), rows, len(items), cut_note(len(rows), len(items), "items"))


def choose_item(report: Json, ranking: Ranking | None, position: int | None) -> ChosenItem | None:
    """The item at `position` in the report, or else the worst. None unless the report has several."""
    if len(items := report["items"]) < 2:
        return None
    listed = list_items(report, ranking)
    order = [row["position"] for row in listed.rows]
    if position not in order:
        position = order[0]
    place = order.index(position)
    worse, better = (listed.rows[at]["url"] if 0 <= at < len(order) else None for at in (place - 1, place + 1))
    item = items[order[place]]
    return ChosenItem(item, listed.rows[place], listed.metric, place + 1, worse, better)


def _simple_values(item: Json) -> Json:
    details = {name: value for name, value in item.get("details", {}).items() if name not in item["metrics"]}
    return {
        name: value if is_number(value) else shortened(value)
        for name, value in (item["metrics"] | details).items()
        if value is not None and not is_nested(value)
    }
