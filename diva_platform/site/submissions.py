"""A submission, its items from the worst to the best, and the error viewer."""

import flask
from sqlalchemy.orm import contains_eager, undefer

from diva_platform import policy
from diva_platform.api.context import store, viewer
from diva_platform.competitions import item_reports, item_results
from diva_platform.lookups import visible_result, visible_submission
from diva_platform.serializers import competitions, leaderboards
from diva_platform.serializers import methods as method_serializers
from diva_platform.serializers import submissions as serializers
from diva_platform.site.methods import log_tail, tail
from diva_platform.site.rendering import render, rows
from diva_platform.store.models import Item, ItemResult, Json

pages = flask.Blueprint("submissions", __name__, url_prefix="/competitions/<name>/submissions/<submission_id>")
MAX_RIVALS = 200


@pages.get("")
def submission(name: str, submission_id: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        found = visible_submission(session, who, name, submission_id)
        scoring, version = found.shown_scoring, found.version
        is_own = policy.acts_for_entrant(who, found)
        shown: Json = {}
        if scoring and policy.sees_items(who, scoring):
            shown["reports"] = serializers.summaries(session, scoring)
            shown["metric"], with_runs = _item_metric(shown["reports"]), policy.sees_outputs(session, who, scoring)
            query = item_results.worst_first(scoring).options(
                undefer(ItemResult.reported), contains_eager(ItemResult.run)
            )
            shown["found"] = rows(session, query, lambda one: _row(one, with_run=with_runs))
        if policy.sees_fault(who, found) and found.scorings:
            shown["fault"] = found.scorings[-1].error
        if is_own:
            shown["shared_logs"] = [tail(store().blobs.read(note.log)) if note.log else None for note in found.notes]
        if is_own and found.trial_run:
            shown["log"] = log_tail(session, who, found.trial_run)
        if version and version.number and policy.sees_method(who, version.method):
            shown["method"] = method_serializers.method(who, version)
        return render(
            "submission.html",
            competition=competitions.competition(session, who, found.leaderboard.phase.competition),
            submission=serializers.submission(session, who, found, with_report=False),
            is_own=is_own,
            **shown,
        )


@pages.get("/items/<item>")
def item(name: str, submission_id: str, item: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        scoring, result = visible_result(session, who, name, submission_id, item)
        metric = _item_metric(serializers.summaries(session, scoring))
        names = session.scalars(item_results.worst_first(scoring).with_only_columns(Item.name)).all()
        entry = serializers.submission(session, who, scoring.submission, with_report=False)
        (shown,) = serializers.items(session, who, scoring, [result])
    board = leaderboards.read(store(), who, name, entry["task"], entry["phase"]).json
    rivals = [one for one in board["entries"] if one["group"] in (None, shown["group"])]
    return render(
        "item.html",
        submission=entry,
        item=shown,
        metric=metric,
        names=names,
        position=names.index(item),
        rivals=rivals[:MAX_RIVALS],
    )


def _item_metric(summaries: list[Json]) -> str | None:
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
