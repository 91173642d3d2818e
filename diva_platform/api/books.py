"""Following and steering books. A book begins at its method's endpoint."""

from functools import partial
from pathlib import PurePosixPath

import flask
from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import services, store, viewer
from diva_platform.api.downloads import send_stored, send_zip
from diva_platform.api.fields import text
from diva_platform.api.paging import PageSchema, paged
from diva_platform.api.runs import call_form, wished_seconds
from diva_platform.catalog import turns
from diva_platform.catalog.books import pages, progress, removal, steering
from diva_platform.errors import Invalid
from diva_platform.files.books.pages import BadPage
from diva_platform.files.portable_names import portable
from diva_platform.lookups import listed_books, visible_book
from diva_platform.schemas.books import BookListSchema, BookPageListSchema, BookPageSchema, BookSchema
from diva_platform.schemas.files import FILE, ZIP
from diva_platform.schemas.runs import PREFER
from diva_platform.serializers import book_zip
from diva_platform.serializers import books as serializers
from diva_platform.store import space
from diva_platform.store.models import Json

routes = Blueprint("books", __name__, url_prefix="/api/books", description="Many pages that go through one method.")
_PAGE_BODY = {"content": {"multipart/form-data": {"schema": {"type": "object", "description": "Its files, by port."}}}}
_PICTURES = "Whether to add the pages' pictures. By default, where XML results name a file that the caller lacks."


class BookQuerySchema(PageSchema):
    status = fields.String(load_default=None, validate=validate.OneOf(["unfinished", "finished"]))


class BookPageQuerySchema(PageSchema):
    status = fields.Enum(progress.PageStatus, by_value=True, load_default=None)
    after = fields.Integer(
        load_default=0, validate=validate.Range(0, 10**9), metadata={"description": "Only pages with a higher number."}
    )


class PageUploadSchema(Schema):
    note = text(pages.MAX_TEXT_CHARACTERS, "How the picture was made.")
    error = text(pages.MAX_TEXT_CHARACTERS, "In place of files: why the caller could not read the page.")


class BookResultsQuerySchema(Schema):
    pictures = fields.Boolean(metadata={"description": _PICTURES})


def answer_book(who: Viewer, book_id: str, *, unfinished_status: int) -> tuple[Json, int, Json]:
    """Obeys `Prefer: wait=N`."""
    if seconds := wished_seconds():
        with turns.idle():
            services().waiting_room.poll_if_free(partial(progress.has_ended, store(), book_id), seconds)
    result = _described(who, book_id)
    status = 200 if result["finished_at"] and seconds is not None else unfinished_status
    return result, status, {"Location": result["url"]}


@routes.get("")
@routes.arguments(BookQuerySchema, location="query")
@routes.response(200, BookListSchema)
def list_books(query: Json) -> Json:
    """The caller's own books, newest first."""
    who = viewer()
    with store().read() as session:
        found = listed_books(session, who, query["status"])
        return paged(session, "books", found, query, partial(serializers.book, session, who))


@routes.get("/<book_id>")
@routes.doc(parameters=[PREFER])
@routes.response(200, BookSchema)
def get_book(book_id: str) -> tuple[Json, int, Json]:
    """How far a book is. With `Prefer: wait=N`, wait up to N seconds for it to end."""
    return answer_book(_viewer_of(book_id), book_id, unfinished_status=200)


@routes.delete("/<book_id>")
@routes.response(204)
def delete_book(book_id: str) -> None:
    """Delete a book with its pages' runs, which frees their storage."""
    _viewer_of(book_id)
    removal.delete(store(), book_id)


@routes.post("/<book_id>/cancel")
@routes.response(200, BookSchema)
def cancel_book(book_id: str) -> Json:
    """Cancel the pages that have not ended. The results so far stay."""
    who = viewer()
    with store().write() as session:
        steering.cancel(session, who, visible_book(session, who, book_id))
    return _described(who, book_id)


@routes.post("/<book_id>/retry")
@routes.response(200, BookSchema)
def retry_book(book_id: str) -> Json:
    """Go on with a book that has stopped, and run the pages again that have failed or were cancelled."""
    who = _viewer_of(book_id)
    space.require_room(store().settings)
    steering.retry(store(), book_id, policy.require_book_callable)
    return _described(who, book_id)


@routes.get("/<book_id>/results.zip")
@routes.doc(responses=ZIP)
@routes.arguments(BookResultsQuerySchema, location="query")
def get_book_results(query: Json, book_id: str) -> flask.Response:
    """The results so far, named after their pages, and `pages.csv` with a line for every page."""
    who = viewer()
    with store().read() as session:
        book = visible_book(session, who, book_id)
        title = PurePosixPath(book.name).stem if book.name == book.file_name else book.name
        name = portable(f"{title}-{book.version.method.name}.zip")
    return send_zip(book_zip.stream(store(), who, book_id, pictures=query.get("pictures")), name)


@routes.get("/<book_id>/pages")
@routes.arguments(BookPageQuerySchema, location="query")
@routes.response(200, BookPageListSchema)
def list_book_pages(query: Json, book_id: str) -> Json:
    """A book's pages in their order, each with its run."""
    who = viewer()
    with store().read() as session:
        found = progress.pages_of(visible_book(session, who, book_id), query["status"], query["after"])
        return paged(session, "pages", found, query, partial(serializers.page, session, who))


@routes.get("/<book_id>/pages/<int:number>")
@routes.response(200, BookPageSchema)
def get_book_page(book_id: str, number: int) -> Json:
    """One page, with its run."""
    return _described_page(viewer(), book_id, number)


@routes.put("/<book_id>/pages/<int:number>")
@routes.doc(requestBody=_PAGE_BODY)
@routes.arguments(PageUploadSchema, location="query")
@routes.response(200, BookPageSchema)
def put_book_page(query: Json, book_id: str, number: int) -> Json:
    """Upload or replace a page. If its files cannot be used, the page fails, and the reply says why."""
    who = viewer()
    space.require_room(store().settings)
    with store().read() as session:
        book = visible_book(session, who, book_id)
        version, page = book.version, progress.get_page(session, book, number)
        steering.check_upload(session, book, flask.request.content_length or 0, policy.require_book_callable)
    form = call_form(who, version.manifest.inputs)
    given = {*form.uploads, *form.texts}
    if bool(given) == ("error" in query) or not given <= set(book.ports):
        raise Invalid(f"Send the page's files as {', '.join(book.ports)} and nothing else, or give `error`.")
    if given:
        taken = pages.take(store(), book, version, page, form, query.get("note"))
    else:
        taken = pages.Taken.failed(BadPage(query["error"]))
    with turns.CALLING.wait(), store().write() as session:
        page = progress.get_page(session, progress.get(session, book_id), number)
        steering.put_page(session, page, taken, policy.require_book_callable)
    return _described_page(who, book_id, number)


@routes.get("/<book_id>/pages/<int:number>/picture")
@routes.doc(responses=FILE)
def get_book_page_picture(book_id: str, number: int) -> flask.Response:
    """The picture that the page's results fit, under the name by which they refer to it."""
    who = viewer()
    with store().read() as session:
        picture = pages.picture(progress.get_page(session, visible_book(session, who, book_id), number))
    return send_stored(store().blobs, picture)


def _viewer_of(book_id: str) -> Viewer:
    """Refuses one who may not see the book."""
    who = viewer()
    with store().read() as session:
        visible_book(session, who, book_id)
    return who


def _described(who: Viewer, book_id: str) -> Json:
    with store().read() as session:
        return serializers.book(session, who, progress.get(session, book_id))


def _described_page(who: Viewer, book_id: str, number: int) -> Json:
    with store().read() as session:
        return serializers.page(session, who, progress.get_page(session, visible_book(session, who, book_id), number))
