"""Lists of runs: a caller's own calls, and everyone's runs for an organizer."""

import flask

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import store, viewer
from diva_platform.api.runs import RunQuerySchema
from diva_platform.errors import Invalid
from diva_platform.lookups import listed_runs
from diva_platform.serializers import runs as serializers
from diva_platform.site.rendering import render, rows
from diva_platform.store.database import Session
from diva_platform.store.models import Json, Purpose, RunStatus

pages = flask.Blueprint("calls", __name__)
STATUSES = ["unfinished", *RunStatus]
# The page is fetched again and again while a run is unfinished.
PER_PAGE = 50


@pages.get("/calls")
def own_calls() -> flask.Response:
    account_id, chosen = policy.require_account(who := viewer()), _chosen("status")
    with store().read() as session:
        found, storage = _runs(session, who, chosen), serializers.storage(session, account_id)
    return render("calls.html", found=found, chosen=chosen, statuses=STATUSES, storage=storage)


@pages.get("/runs")
def all_runs() -> flask.Response:
    policy.require_organizer(who := viewer(), "list the runs of others")
    chosen = {"status": "unfinished", "all": True} | _chosen("account", "purpose", "status")
    with store().read() as session:
        found = _runs(session, who, chosen)
    return render("runs.html", found=found, chosen=chosen, purposes=list(Purpose), statuses=STATUSES)


def _chosen(*keys: str) -> Json:
    chosen = {key: text for key in keys if (text := flask.request.args.get(key, "").strip())}
    if problems := RunQuerySchema().validate(chosen):
        raise Invalid(f"There is no such {min(problems)}.")
    return chosen


def _runs(session: Session, who: Viewer, chosen: Json) -> Json:
    query = listed_runs(session, who, RunQuerySchema().load(chosen))
    return rows(session, query, lambda run: serializers.run(session, who, run, with_report=False), PER_PAGE)
