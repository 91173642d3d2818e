"""Pages of lists, and files."""

from collections.abc import Callable, Sequence
from typing import TypeVar
from urllib.parse import urlencode

import flask
import sqlalchemy as sa
from marshmallow import Schema, fields, validate

from diva_platform.errors import NotFound
from diva_platform.files.formats import media_type
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.database import Session
from diva_platform.store.models import Json

Row = TypeVar("Row")
MAX_PER_PAGE = 1000
# A browser runs no script in these. Anything else that a stranger wrote is only ever downloaded.
_INLINE_TYPES = ("image/png", "image/jpeg", "text/plain", "application/json")


class PageSchema(Schema):
    page = fields.Integer(load_default=1, validate=validate.Range(1, 10**6))
    per_page = fields.Integer(load_default=100, validate=validate.Range(1, MAX_PER_PAGE))


def page_of_query(session: Session, query: sa.Select[Row], paging: Json) -> tuple[list[Row], Json]:
    """The rows of one page, and the keys that tell of the others."""
    total = session.execute(sa.select(sa.func.count()).select_from(query.order_by(None).subquery())).scalar_one()
    rows = session.scalars(query.offset((paging["page"] - 1) * paging["per_page"]).limit(paging["per_page"]))
    return list(rows), _links(total, paging)


def page_of_list(rows: Sequence[Row], paging: Json) -> tuple[list[Row], Json]:
    start = (paging["page"] - 1) * paging["per_page"]
    return list(rows[start : start + paging["per_page"]]), _links(len(rows), paging)


def paged(key: str, page: tuple[list[Row], Json], view: Callable[[Row], Json]) -> Json:
    rows, links = page
    return {key: [view(row) for row in rows], **links}


def send_stored(blobs: Blobs, stored: StoredFile | None, path: str | None = None) -> flask.Response:
    """A stored file, or the one at `path` in a stored folder; for the folder itself, its files' paths."""
    if stored and stored.get("folder"):
        listing = blobs.listing(stored)
        if path is None:
            return flask.jsonify(files=list(listing))
        stored, path = listing.get(path), None
    if stored is None or path is not None:
        raise NotFound("There is no such file that you may see.")
    kind = media_type(stored["name"])
    response = flask.send_file(
        blobs.path(stored["sha256"]),
        mimetype=kind,
        as_attachment=kind not in _INLINE_TYPES,
        download_name="".join(filter(str.isprintable, stored["name"])),
        etag=stored["sha256"],
    )
    response.headers["Content-Security-Policy"] = "default-src 'none'; sandbox"
    response.headers["Cache-Control"] = "private, no-cache"
    # A blob's time tells when anyone first stored that content.
    del response.headers["Last-Modified"]
    return response


def _links(total: int, paging: Json) -> Json:
    following = {**flask.request.args.to_dict(), "page": paging["page"] + 1}
    has_more = paging["page"] * paging["per_page"] < total
    return {"total": total, "next": f"{flask.request.base_url}?{urlencode(following)}" if has_more else None}
