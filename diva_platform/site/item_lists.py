"""A scoring's items, from the worst to the best."""

from flask import url_for
from sqlalchemy.orm import contains_eager, undefer

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.catalog import tasks
from diva_platform.competitions import item_reports, item_results
from diva_platform.manifests.model import Ranking
from diva_platform.serializers import submissions as serializers
from diva_platform.site.rendering import rows
from diva_platform.store.database import Session
from diva_platform.store.models import ItemResult, Json, MethodVersion, Scoring, TaskVersion


def worst_first(session: Session, who: Viewer, scoring: Scoring) -> Json:
    """Returns the values of submission_items.html, for a viewer who may see the items."""
    reports, with_runs = serializers.summaries(session, scoring), policy.sees_outputs(session, who, scoring)
    groups = [score.group for score in scoring.scores if score.summary]
    entry = {"name": scoring.submission.leaderboard.phase.competition.name, "submission_id": scoring.submission_id}
    query = item_results.worst_first(scoring).options(undefer(ItemResult.reported), contains_eager(ItemResult.run))
    found = rows(session, query, lambda one: _row(one, entry, with_run=with_runs))
    return {
        "reports": dict(zip(groups, reports, strict=True)),
        "ranking": scoring.task.manifest.rank,
        "metric": item_metric(reports),
        "found": found,
    }


def ranking_of(session: Session, version: MethodVersion) -> Ranking | None:
    """An evaluator does not say which figure matters or which way is better. The first task that uses it does."""
    if not version.method.is_evaluator:
        return None
    newest = session.scalars(tasks.newest_of_each().order_by(None).order_by(~TaskVersion.bundled, TaskVersion.id))
    return next((task.manifest.rank for task in newest if task.manifest.evaluator == version.method.name), None)


def item_metric(summaries: list[Json]) -> str | None:
    """Returns the metric by which the items are sorted."""
    return next((summary["item_metric"] for summary in summaries if summary["item_metric"]), None)


def _row(result: ItemResult, entry: Json, *, with_run: bool) -> Json:
    error = result.error_code or (result.run and result.run.error_code) or item_reports.of_result(result).get("error")
    return {
        "item": result.item.name,
        "group": result.item.group,
        "value": result.value,
        "error": error,
        "url": url_for("site.items.item", **entry, item=result.item.name),
        "log_url": url_for("site.methods.run", run_id=result.run_id) if with_run and result.run_id else None,
    }
