"""What every page shares: its frame, its headers, its paging and its refusals."""

from collections.abc import Callable, Sequence
from typing import Any

import flask
import sqlalchemy as sa
from werkzeug.wrappers import Response

from diva_platform.accounts import ANONYMOUS, sessions
from diva_platform.api import context, errors
from diva_platform.api.paging import Row, page_of_list, paged
from diva_platform.site.filters import with_query
from diva_platform.store.database import Session
from diva_platform.store.models import Json

CONTENT_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
# For a page that shows or previews an organizer's image on another host. Its template sets `g.remote_images`.
_POLICY_WITH_REMOTE_IMAGES = CONTENT_POLICY.replace("data:", "data: https:")
PER_PAGE = 100
_REFUSAL_TITLES = {
    401: "You need to log in",
    403: "You may not do this",
    404: "This page was not found",
    405: "This address cannot be opened that way",
    409: "This cannot be done now",
    410: "This is no longer here",
    413: "That was too large",
    429: "That was too much at once",
    500: "The server failed",
    503: "The server cannot do this now",
}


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
    """Returns the page of a list that the address asks for. A page past the end leads to the last."""
    return _unless_past_the_end(paged(session, "rows", query, paging(per_page), serialize), per_page)


def listed(everything: Sequence[Row], per_page: int = PER_PAGE) -> Json:
    """The same as `rows`, for a list that is in memory."""
    found, links = page_of_list(everything, paging(per_page))
    return _unless_past_the_end({"rows": found, **links}, per_page)


def _unless_past_the_end(found: Json, per_page: int) -> Json:
    request, last = flask.request, max(1, -(-found["total"] // per_page))
    if paging()["page"] > last:
        path = flask.url_for(str(request.endpoint), **request.view_args or {})
        flask.abort(flask.redirect(path + with_query({"page": last if last > 1 else None}).removesuffix("?")))
    return found


def refuse(error: Exception) -> Response:
    request, known = flask.request, errors.as_diva_error(error)
    if known.status == 401 and request.method == "GET" and "Authorization" not in request.headers:
        return flask.redirect(flask.url_for("site.accounts.log_in", next=request.full_path.rstrip("?")))
    # After a fault of the server, the database may not be there to ask.
    if known.status < 500 and "viewer" not in flask.g:
        flask.g.viewer = context.logged_in()
    title = _REFUSAL_TITLES.get(known.status, "This request was not understood")
    return render("refusal.html", known.status, error=known, title=title)
