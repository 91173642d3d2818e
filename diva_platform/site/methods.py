"""The catalogue, a method's form, and a run's result."""

import flask
import sqlalchemy as sa

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import store, viewer
from diva_platform.catalog import methods, usage
from diva_platform.catalog.books import progress
from diva_platform.catalog.search import matching
from diva_platform.competitions import notes, submission_runs
from diva_platform.files.books import opening, ranges
from diva_platform.files.books.pages import DEFAULT_DPI
from diva_platform.lookups import visible_method, visible_run
from diva_platform.serializers import catalog, runs, submissions
from diva_platform.serializers import methods as serializers
from diva_platform.site import call_forms, item_lists, snippets, texts
from diva_platform.site.rendering import render, rows
from diva_platform.site.reports.items import choose_item
from diva_platform.site.reports.sections import with_headings
from diva_platform.store.database import Session
from diva_platform.store.models import Json, Method, MethodVersion, Purpose, Run

pages = flask.Blueprint("methods", __name__)
LOG_TAIL_BYTES = 20_000


@pages.get("/<any(methods, evaluators):kind>")
def search(kind: str) -> flask.Response:
    who, words = viewer(), flask.request.args.get("q", "")[:200]
    other = "evaluators" if kind == "methods" else "methods"
    with store().read() as session:

        def matches(among: str) -> sa.Select[Method]:
            visible = usage.search(evaluators=among == "evaluators").where(policy.visible_methods(who))
            return matching(session, visible, words)

        found = rows(session, matches(kind), lambda one: serializers.method(who, methods.version_of(one)))
        elsewhere = session.scalar(sa.select(sa.func.count()).select_from(matches(other).subquery())) if words else 0
    return render("catalogue.html", kind=kind, found=found, words=words, other=other, elsewhere=elsewhere)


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
        # An evaluator takes many files as a ZIP, and gives one report.
        page_inputs = {} if found.method.is_evaluator else call_forms.page_inputs(found.manifest)
    ports = result["inputs"]
    return render(
        "method.html",
        method=result,
        is_own=is_own,
        may_call=who.id or store().settings.anonymous_calls,
        options=[
            name for name, port in ports.items() if "file" not in port and ("default" in port or port["optional"])
        ],
        automatic=[name for name in ports if snippets.is_automatic(result, name)],
        page_inputs=page_inputs,
        book_input=next((name for name, splits in page_inputs.items() if splits is not None), None),
        limits=call_forms.limits(store().settings),
        dpi={"default": DEFAULT_DPI, "min": opening.MIN_DPI, "max": opening.MAX_DPI},
        max_range=ranges.MAX_CHARACTERS,
        snippets=snippets.of_method(result, with_token=_needs_token(who)),
    )


@pages.get("/runs/<run_id>")
def run(run_id: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        found = visible_run(session, who, run_id)
        result, log = runs.run(session, who, found), log_tail(session, who, found)
        is_call, method = found.purpose is Purpose.CALL and found.parent_id is None, described(who, found.version)
        page = progress.page_of_run(session, found.id)
        in_book = page and {"id": page.book_id, "name": page.book.name, "number": page.number}
        submission = submission_runs.submission_of(session, found) if notes.is_shareable(found) else None
        is_organizers = submission and who.organizes(submission.competition_id)
        entry = (
            submissions.submission(session, who, submission, with_report=False)
            if submission and is_organizers
            else None
        )
    lines = snippets.of_run(method, result["provenance"], with_token=_needs_token(who)) if method and is_call else None
    return render(
        "run.html",
        run=result,
        log=log,
        method=method,
        is_call=is_call,
        in_book=in_book,
        snippets=lines,
        submission=entry,
        **result_parts(found, result),
    )


def described(who: Viewer, version: MethodVersion) -> Json | None:
    """The version, if it still has a page that the viewer may see."""
    has_page = version.number and not version.withdrawn and policy.sees_method(who, version.method)
    return serializers.method(who, version) if has_page else None


def result_parts(found: Run, result: Json) -> Json:
    """What run_result.html needs besides `result`, the run's JSON."""
    with store().read() as session:
        ranking, chosen = item_lists.ranking_of(session, session.get_one(MethodVersion, found.version_id)), None
    if report := result.get("report"):
        report["items"] = [with_headings(item, result["provenance"]["method"]) for item in report["items"]]
        chosen = choose_item(report, ranking, flask.request.args.get("item", type=int))
    return {"ranking": ranking, "chosen": chosen, "texts": texts.readable(store().blobs, found.outputs)}


def _needs_token(who: Viewer) -> bool:
    return who.id is not None or not store().settings.anonymous_calls


def log_tail(session: Session, who: Viewer, shown: Run) -> str | None:
    if not policy.sees_log(session, who, shown):
        return None
    return tail(runs.log(session, who, shown))


def tail(log: bytes) -> str:
    return log[-LOG_TAIL_BYTES:].decode(errors="replace")
