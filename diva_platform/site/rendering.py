"""What every page shares: its frame, its headers, its paging and its refusals."""

from collections.abc import Callable
from typing import Any

import flask
import sqlalchemy as sa
from werkzeug.wrappers import Response

from diva_platform.accounts import ANONYMOUS, sessions
from diva_platform.api import context, errors
from diva_platform.api.paging import Row, paged
from diva_platform.store.database import Session
from diva_platform.store.models import Json

CONTENT_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
# For a page that shows or previews an organizer's image on another host. Its template sets `g.remote_images`.
_POLICY_WITH_REMOTE_IMAGES = CONTENT_POLICY.replace("data:", "data: https:")
PER_PAGE = 100


def render(template: str, /, status: int = 200, **values: Any) -> flask.Response:
    key = flask.g.get("new_key") or flask.request.cookies.get(context.COOKIE)
    frame = {"me": flask.g.get("viewer", ANONYMOUS), "csrf_token": sessions.csrf_token(key) if key else ""}
    page = flask.render_template(template, **frame, **values)
    policy = _POLICY_WITH_REMOTE_IMAGES if flask.g.get("remote_images") else CONTENT_POLICY
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-store", "Referrer-Policy": "same-origin"}
    return flask.Response(page, status, headers)


def paging(per_page: int = PER_PAGE) -> Json:
    return {"page": min(max(flask.request.args.get("page", 1, type=int), 1), 10**6), "per_page": per_page}


def rows(session: Session, query: sa.Select[Row], serialize: Callable[[Row], Json], per_page: int = PER_PAGE) -> Json:
    """Returns the page of a list that the address asks for."""
    return paged(session, "rows", query, paging(per_page), serialize)


def refuse(error: Exception) -> Response:
    request, known = flask.request, errors.as_diva_error(error)
    if known.status == 401 and request.method == "GET" and "Authorization" not in request.headers:
        return flask.redirect(flask.url_for("site.accounts.log_in", next=request.full_path.rstrip("?")))
    if known.status == 404 and request.method == "GET" and "Authorization" not in request.headers:
        context.viewer()
    return render("refusal.html", known.status, error=known)
