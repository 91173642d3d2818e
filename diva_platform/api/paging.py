"""Cutting a list into pages."""

from collections.abc import Callable, Sequence
from typing import TypeVar
from urllib.parse import urlencode

import flask
import sqlalchemy as sa
from marshmallow import Schema, fields, validate

from diva_platform.store.database import Session
from diva_platform.store.models import Json

Row = TypeVar("Row")
MAX_PER_PAGE = 1000


class PageSchema(Schema):
    page = fields.Integer(load_default=1, validate=validate.Range(1, 10**6))
    per_page = fields.Integer(load_default=100, validate=validate.Range(1, MAX_PER_PAGE))


def page_of_query(session: Session, query: sa.Select[Row], paging: Json) -> tuple[list[Row], Json]:
    """Returns the rows of one page, and the keys `total` and `next`."""
    total = session.execute(sa.select(sa.func.count()).select_from(query.order_by(None).subquery())).scalar_one()
    rows = session.scalars(query.offset((paging["page"] - 1) * paging["per_page"]).limit(paging["per_page"]))
    return list(rows), _links(total, paging)


def page_of_list(rows: Sequence[Row], paging: Json) -> tuple[list[Row], Json]:
    start = (paging["page"] - 1) * paging["per_page"]
    return list(rows[start : start + paging["per_page"]]), _links(len(rows), paging)


def paged(session: Session, key: str, query: sa.Select[Row], paging: Json, serialize: Callable[[Row], Json]) -> Json:
    """Returns one page as JSON, with its rows under `key`."""
    rows, links = page_of_query(session, query, paging)
    return {key: [serialize(row) for row in rows], **links}


def _links(total: int, paging: Json) -> Json:
    following = {**flask.request.args.to_dict(), "page": paging["page"] + 1}
    has_more = paging["page"] * paging["per_page"] < total
    return {"total": total, "next": f"{flask.request.base_url}?{urlencode(following)}" if has_more else None}
