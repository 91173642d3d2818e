"""Each method's endpoint for a whole book."""

import json

import flask
from flask_smorest import Blueprint
from marshmallow import Schema, ValidationError, fields, validate

from diva_platform import policy
from diva_platform.api.books import answer_book
from diva_platform.api.context import store, viewer
from diva_platform.api.fields import text
from diva_platform.api.runs import call_form
from diva_platform.catalog.books import adding
from diva_platform.catalog.call_forms import Form
from diva_platform.errors import Invalid, TooLarge
from diva_platform.files import json_limits
from diva_platform.files.books.opening import MAX_DPI, MIN_DPI
from diva_platform.files.books.pages import DEFAULT_DPI, MAX_PAGES, Page
from diva_platform.lookups import callable_version, visible_book
from diva_platform.schemas.books import BookSchema
from diva_platform.schemas.runs import PREFER
from diva_platform.settings import MEGABYTE
from diva_platform.store import space
from diva_platform.store.models import Json

routes = Blueprint("book_calls", __name__, url_prefix="/api", description="Sending a method a whole book.")
# No port has a hyphen in its name.
PAGE_LIST = "page-list"
MAX_PAGE_LIST_BYTES = 8 * MEGABYTE
_FORM = (
    "By input port, as for a call. One input holds a PDF, a TIFF or a ZIP, several files, or an address. Or leave "
    f"that input out, and send `{PAGE_LIST}`: a JSON list with each page's `number`, `stem`, `label` and `is_own_file`."
)
_BODY = {"content": {"multipart/form-data": {"schema": {"type": "object", "description": _FORM}}}}
_LIST_BODY = {"content": {"multipart/form-data": {"schema": {"type": "object", "description": f"`{PAGE_LIST}`."}}}}


class BookOptionsSchema(Schema):
    page_range = text(2000, "Which pages, such as `1-20,31` or `12r-14v`. By default, all.", data_key="pages")
    dpi = fields.Integer(
        load_default=DEFAULT_DPI,
        validate=validate.Range(MIN_DPI, MAX_DPI),
        metadata={"description": "For a PDF's pages that are not scans."},
    )
    name = text(500, "What to call the book. By default, the name of its file or manifest.")
    ports = fields.List(
        text(), data_key="input", metadata={"description": "The input that takes the pages, if it is not obvious."}
    )


class ListedPageSchema(Schema):
    number = fields.Integer(required=True, strict=True, validate=validate.Range(1, 10 * MAX_PAGES))
    label = text(1000, load_default=None)
    stem = text(1000, required=True)
    is_own_file = fields.Boolean(load_default=False)


@routes.post("/methods/<owner>/<name>/books")
@routes.post("/methods/<owner>/<name>/<int:version>/books", endpoint="add_book_for_version")
@routes.post("/evaluators/<name>/books", endpoint="add_book_for_evaluator")
@routes.post("/evaluators/<name>/<int:version>/books", endpoint="add_book_for_evaluator_version")
@routes.doc(parameters=[PREFER], requestBody=_BODY)
@routes.arguments(BookOptionsSchema, location="query")
@routes.alt_response(200, schema=BookSchema, description="The book has ended.", success=True)
@routes.response(202, BookSchema, description="The book is accepted. Follow its `url`.")
def add_book(query: Json, name: str, owner: str | None = None, version: int | None = None) -> tuple[Json, int, Json]:
    """Call it on each page of a book. With `Prefer: wait=N`, wait up to N seconds for the last."""
    who, options = viewer(), adding.Options(**query)
    policy.require_caller(who, store().settings)
    space.require_room(store().settings)
    with store().read() as session:
        called = callable_version(session, who, owner, name, version)
        # This is asked before the upload is read, so that a refusal is quick and stores nothing.
        adding.check(session, who.id, incoming_bytes=flask.request.content_length or 0)
    form = call_form(who, called.manifest.inputs)
    if form.has(PAGE_LIST):
        book = adding.declare(store(), who, called, form.without([PAGE_LIST]), options, _listed_pages(form))
    else:
        book = adding.from_source(store(), who, called, form, options)
    return answer_book(who, book.id, unfinished_status=202)


@routes.post("/books/<book_id>/pages")
@routes.doc(requestBody=_LIST_BODY)
@routes.response(200, BookSchema)
def add_book_pages(book_id: str) -> tuple[Json, int, Json]:
    """List more pages of a book whose pages the caller uploads."""
    who = viewer()
    with store().read() as session:
        book = visible_book(session, who, book_id)
    if not (form := call_form(who, {})).has(PAGE_LIST):
        raise Invalid(f"{PAGE_LIST}: this field is required.")
    adding.extend(store(), book, _listed_pages(form))
    return answer_book(who, book_id, unfinished_status=200)


def _listed_pages(form: Form) -> list[Page]:
    if sent := form.uploads.get(PAGE_LIST):
        if sent[0].path.stat().st_size > MAX_PAGE_LIST_BYTES:
            raise TooLarge(f"{PAGE_LIST} may have {MAX_PAGE_LIST_BYTES // MEGABYTE} MB at most.")
        content = sent[0].path.read_bytes()
    else:
        content = form.texts[PAGE_LIST].encode(errors="replace")
    json_limits.check(content)
    try:
        listed = json.loads(content)
        if not (isinstance(listed, list) and 0 < len(listed) <= MAX_PAGES):
            raise ValueError(f"it is not a list of 1 to {MAX_PAGES:,} pages")
        schema = ListedPageSchema()
        return [Page(**schema.load(page)) for page in listed]
    except (ValueError, ValidationError) as error:
        raise Invalid(f"{PAGE_LIST} cannot be read: {str(error)[:300]}.") from None
