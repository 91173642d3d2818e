"""A scoring's items, from the worst to the best."""

from sqlalchemy.orm import contains_eager, undefer

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.competitions import item_reports, item_results
from diva_platform.serializers import submissions as serializers
from diva_platform.site.rendering import rows
from diva_platform.store.database import Session
from diva_platform.store.models import ItemResult, Json, Scoring


def worst_first(session: Session, who: Viewer, scoring: Scoring) -> Json:
    """Returns the values of submission_items.html, for a viewer who may see the items."""
    reports, with_runs = serializers.summaries(session, scoring), policy.sees_outputs(session, who, scoring)
    query = item_results.worst_first(scoring).options(undefer(ItemResult.reported), contains_eager(ItemResult.run))
    found = rows(session, query, lambda one: _row(one, with_run=with_runs))
    return {"reports": reports, "metric": item_metric(reports), "found": found}


def item_metric(summaries: list[Json]) -> str | None:
    """Returns the metric by which the items are sorted."""
    return next((summary["item_metric"] for summary in summaries if summary["item_metric"]), None)


def _row(result: ItemResult, *, with_run: bool) -> Json:
    error = result.error_code or (result.run and result.run.error_code) or item_reports.of_result(result).get("error")
    run_id = result.run_id if with_run else None
    return {
        "item": result.item.name,
        "group": result.item.group,
        "value": result.value,
        "error": error,
        "run_id": run_id,
    }
