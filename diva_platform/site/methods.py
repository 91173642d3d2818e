"""The catalogue, a method's form, and a run's result."""

import flask

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import store, viewer
from diva_platform.catalog import methods, usage
from diva_platform.competitions import notes, submission_runs
from diva_platform.lookups import visible_method, visible_run
from diva_platform.serializers import catalog, runs, submissions
from diva_platform.serializers import methods as serializers
from diva_platform.site import snippets
from diva_platform.site.rendering import render, rows
from diva_platform.store.database import Session
from diva_platform.store.models import Purpose, Run

pages = flask.Blueprint("methods", __name__)
LOG_TAIL_BYTES = 20_000


@pages.get("/<any(methods, evaluators):kind>")
def search(kind: str) -> flask.Response:
    who, words = viewer(), flask.request.args.get("q", "")[:200]
    query = usage.search(words, evaluators=kind == "evaluators").where(policy.visible_methods(who))
    with store().read() as session:
        found = rows(session, query, lambda one: serializers.method(who, methods.version_of(one)))
    return render("catalogue.html", kind=kind, found=found, words=words)


@pages.get("/methods/<owner>/<name>")
@pages.get("/methods/<owner>/<name>/<int:version>")
@pages.get("/evaluators/<name>")
@pages.get("/evaluators/<name>/<int:version>")
def method(name: str, owner: str | None = None, version: int | None = None) -> flask.Response:
    who = viewer()
    with store().read() as session:
        found = methods.version_of(visible_method(session, who, owner, name), version)
        result = catalog.entry(session, who, found)
        is_own = owner is not None and policy.acts_for(who, found.method.owner_id)
    files = {port: its.get("file", port) for port, its in result["inputs"].items() if snippets.is_required_file(its)}
    values = {port: its["default"] for port, its in result["inputs"].items() if "default" in its}
    return render(
        "method.html",
        method=result,
        is_own=is_own,
        may_call=who.id or store().settings.anonymous_calls,
        snippets=snippets.of_call(result, files, values),
    )


@pages.get("/runs/<run_id>")
def run(run_id: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        found = visible_run(session, who, run_id)
        result, log = runs.run(session, who, found), log_tail(session, who, found)
        described = serializers.method(who, found.version) if policy.sees_method(who, found.version.method) else None
        submission = submission_runs.submission_of(session, found) if notes.is_shareable(found) else None
        is_organizers = submission and who.organizes(submission.competition_id)
        entry = (
            submissions.submission(session, who, submission, with_report=False)
            if submission and is_organizers
            else None
        )
    is_call = described is not None and found.purpose is Purpose.CALL
    files = {port: stored["name"] for port, stored in result["provenance"]["inputs"].items()}
    lines = snippets.of_call(described, files, result["provenance"]["parameters"]) if described and is_call else None
    return render("run.html", run=result, log=log, method=described, is_call=is_call, snippets=lines, submission=entry)


def log_tail(session: Session, who: Viewer, shown: Run) -> str | None:
    if not policy.sees_log(session, who, shown):
        return None
    return tail(runs.log(session, who, shown))


def tail(log: bytes) -> str:
    return log[-LOG_TAIL_BYTES:].decode(errors="replace")
