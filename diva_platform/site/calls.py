"""Lists of runs: a caller's own calls and books, and everyone's runs for an organizer."""

import flask
import sqlalchemy as sa

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import store, viewer
from diva_platform.api.runs import RunQuerySchema
from diva_platform.catalog.books import progress
from diva_platform.errors import Invalid
from diva_platform.lookups import listed_books, listed_runs
from diva_platform.serializers import books
from diva_platform.serializers import runs as serializers
from diva_platform.site.rendering import render, rows
from diva_platform.store.database import Session
from diva_platform.store.models import Book, BookPage, Json, Purpose, Run, RunStatus

pages = flask.Blueprint("calls", __name__)
STATUSES = ["unfinished", *RunStatus]
# The page is fetched again and again while a run is unfinished.
PER_PAGE = 50


@pages.get("/calls")
def own_calls() -> flask.Response:
    account_id, chosen = policy.require_account(who := viewer()), _chosen("status")
    with store().read() as session:
        found, storage = _calls_and_books(session, who, chosen), serializers.storage(session, account_id)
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


def _calls_and_books(session: Session, who: Viewer, chosen: Json) -> Json:
    """A book stands for the calls of its pages."""
    calls = listed_runs(session, who, RunQuerySchema().load(chosen) | {"in_book": False}).order_by(None)
    own_books = listed_books(session, who).where(_has_status(chosen.get("status"))).order_by(None)
    both = sa.union_all(
        calls.with_only_columns(Run.id, Run.created_at), own_books.with_only_columns(Book.id, Book.created_at)
    ).subquery()

    def serialize(row_id: str) -> Json:
        if run := session.get(Run, row_id):
            return serializers.run(session, who, run, with_report=False)
        return books.book(session, who, session.get_one(Book, row_id))

    return rows(session, sa.select(both.c.id).order_by(both.c.created_at.desc(), both.c.id), serialize, PER_PAGE)


def _has_status(status: str | None) -> sa.ColumnElement[bool]:
    """Whether `progress.of` gives a book this status."""
    is_unfinished = progress.is_unfinished()
    is_done = BookPage.run.has(Run.status == RunStatus.SUCCEEDED)
    is_incomplete = sa.exists().where(BookPage.book_id == Book.id, ~is_done)
    is_cancelled = sa.func.coalesce(Book.stop["code"].as_string(), "") == progress.CANCELLED["code"]
    conditions: dict[str | None, sa.ColumnElement[bool]] = {
        None: sa.true(),
        "unfinished": is_unfinished,
        RunStatus.RUNNING: is_unfinished,
        RunStatus.SUCCEEDED: ~is_incomplete,
        RunStatus.FAILED: ~is_unfinished & is_incomplete & ~is_cancelled,
        RunStatus.CANCELLED: ~is_unfinished & is_incomplete & is_cancelled,
    }
    return conditions.get(status, sa.false())
