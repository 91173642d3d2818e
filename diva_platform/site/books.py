"""A book's page, and leafing through its results."""

import flask
import sqlalchemy as sa
from werkzeug.wrappers import Response

from diva_platform.api.context import store, viewer
from diva_platform.catalog.books import progress, steering
from diva_platform.errors import Invalid
from diva_platform.files.books import ranges
from diva_platform.files.books.pages import Page
from diva_platform.lookups import visible_book
from diva_platform.serializers import books as serializers
from diva_platform.site import call_forms, methods, snippets
from diva_platform.site.rendering import PER_PAGE, render, rows
from diva_platform.store.database import Session
from diva_platform.store.models import Book, BookPage, Json, PageStep, SourceKind

pages = flask.Blueprint("books", __name__)


@pages.get("/books/<book_id>")
def book(book_id: str) -> Response:
    """With `?to=`, it leads to the page of that number or label."""
    who, status, wanted = viewer(), flask.request.args.get("status"), flask.request.args.get("to", "").strip()
    if status and status not in list(progress.PageStatus):
        raise Invalid("There is no such status.")
    with store().read() as session:
        found, problem = visible_book(session, who, book_id), None
        if wanted:
            try:
                return flask.redirect(flask.url_for(".page", book_id=book_id, number=_find(session, found, wanted)))
            except Invalid as error:
                problem = error
        result, method = serializers.book(session, who, found), methods.described(who, found.version)
        query = progress.pages_of(found, progress.PageStatus(status) if status else None)
        listed = rows(session, query, lambda one: serializers.page(session, who, one, with_run=False))
        own_files = sa.exists().where(BookPage.book_id == found.id, BookPage.is_own_file)
        takes_files = found.kind is SourceKind.DECLARED and session.scalar(sa.select(own_files))
        awaits_files = progress.has_page(session, found, PageStep.AWAITED)
        can_retry = session.scalar(sa.select(steering.to_retry(found).exists()))
        uploads = call_forms.page_inputs(found.version.manifest) if method and takes_files else None
    return render(
        "book.html",
        book=result,
        method=method,
        found=listed,
        per_page=PER_PAGE,
        chosen_status=status,
        problem=problem,
        page_inputs=uploads,
        awaits_files=awaits_files,
        can_retry=can_retry,
        limits=call_forms.limits(store().settings),
        snippets=snippets.of_book(result, method, with_token=who.id is not None),
    )


@pages.get("/books/<book_id>/pages/<int:number>")
def page(book_id: str, number: int) -> flask.Response:
    who = viewer()
    with store().read() as session:
        found = visible_book(session, who, book_id)
        shown, numbers = progress.get_page(session, found, number), BookPage.number
        around = sa.select(
            sa.func.max(numbers).filter(numbers < number),
            sa.func.min(numbers).filter(numbers > number),
            sa.func.count().filter(numbers < number),
        )
        previous, following, before = session.execute(around.where(BookPage.book_id == found.id)).one()
        values: Json = {
            "book": {"id": found.id, "name": found.name, "page_count": found.page_count},
            "page": serializers.page(session, who, shown),
        }
        run = shown.run
    values |= methods.result_parts(run, values["page"]["run"]) if run else {}
    part = before // PER_PAGE + 1
    return render("book_page.html", previous=previous, following=following, place=before + 1, part=part, **values)


def _find(session: Session, book: Book, wanted: str) -> int:
    """As in a range, a number is a position. Of several pages with one label, it takes the first."""
    listed = sa.select(BookPage.number, BookPage.label, BookPage.stem).where(BookPage.book_id == book.id)
    known = [Page(*row) for row in session.execute(listed.order_by(BookPage.number))]
    labelled = [one for one in known if one.label == wanted]
    if labelled and not (wanted.isdecimal() and any(str(one.number) == wanted for one in known)):
        return labelled[0].number
    if not (chosen := ranges.select(known, wanted)):
        raise Invalid(f"Page {wanted[:100]} was not among those chosen for this book.")
    return chosen[0].number
