"""A submission, its items from the worst to the best, and the error viewer."""

from dataclasses import dataclass

import flask
import sqlalchemy as sa

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api import replies
from diva_platform.api.context import store, viewer
from diva_platform.api.pictures import visible_result
from diva_platform.api.submissions import visible_submission
from diva_platform.competitions import item_results
from diva_platform.site.leaderboards import metric_among
from diva_platform.site.methods import log_tail
from diva_platform.site.rendering import paging, render
from diva_platform.store.database import Session
from diva_platform.store.models import Item, ItemResult, Json, Run, Score
from diva_platform.views import competitions, leaderboards
from diva_platform.views import methods as method_views
from diva_platform.views import submissions as views

pages = flask.Blueprint("submissions", __name__, url_prefix="/competitions/<name>/submissions/<submission_id>")
MAX_RIVALS = 200


@dataclass(frozen=True)
class Row:
    item: str
    group: str | None
    value: float | None
    error: str | None
    run_id: str | None


@pages.get("")
def submission(name: str, submission_id: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        found = visible_submission(session, who, name, submission_id)
        score, version = found.current_score or next(reversed(found.scores), None), found.version
        is_own = policy.acts_for(who, found.account_id)
        shown: Json = {}
        if score and policy.sees_items(who, score):
            shown["reports"] = views.reports(session, score)
            shown["metric"], ordered = _worst_first(session, who, score, shown["reports"])
            rows, links = replies.page_of_list(ordered, paging())
            shown["found"] = {"rows": rows, **links}
        if who.organizer and found.scores:
            shown["fault"] = found.scores[-1].error
        if is_own and found.trial_run:
            shown["log"] = log_tail(session, who, found.trial_run)
        if version and policy.sees_method(who, version.method):
            shown["method"] = method_views.method(who, version)
        return render(
            "submission.html",
            competition=competitions.competition(session, who, found.leaderboard.phase.competition),
            submission=views.submission(session, who, found),
            is_own=is_own,
            **shown,
        )


@pages.get("/items/<item>")
def item(name: str, submission_id: str, item: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        score, result = visible_result(session, who, name, submission_id, item)
        metric, ordered = _worst_first(session, who, score, views.reports(session, score))
        entry = views.submission(session, who, score.submission)
        (shown,) = views.items(session, who, score, [result])
    board = leaderboards.read(store(), who, name, entry["task"], entry["phase"]).view
    rivals = [one for one in board["entries"] if one["group"] in (None, shown["group"])]
    names = [row.item for row in ordered]
    return render(
        "item.html",
        submission=entry,
        item=shown,
        metric=metric,
        names=names,
        position=names.index(item),
        rivals=rivals[:MAX_RIVALS],
    )


def _worst_first(session: Session, who: Viewer, score: Score, reports: list[Json]) -> tuple[str | None, list[Row]]:
    """The metric by which the items are sorted, and the items. Failures come first, even while others still run."""
    rank = score.task.manifest.rank
    reported = {one["id"]: one for report in reports for one in report["items"]}
    names = dict.fromkeys(name for one in reported.values() for name in one["metrics"])
    metric, with_runs = metric_among(list(names), rank.metric), policy.sees_outputs(session, who, score)
    failure = sa.func.coalesce(ItemResult.error_code, Run.error_code)
    query = item_results.of_score(score).outerjoin(Run, ItemResult.run_id == Run.id)
    rows = []
    for name, group, code, run_id in session.execute(query.with_only_columns(Item.name, Item.group, failure, Run.id)):
        own = reported.get(name, {})
        value = own.get("metrics", {}).get(metric)
        rows.append(Row(name, group, value, code or own.get("error"), run_id if with_runs else None))
    sign = 1 if rank.better == "higher" else -1
    return metric, sorted(rows, key=lambda row: (not row.error, row.value is None, sign * (row.value or 0)))
