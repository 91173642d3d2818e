"""Signing up, logging in and out, and one's own account."""

import re

import flask
from flask import request
from werkzeug.wrappers import Response

from diva_platform import accounts, policy
from diva_platform.accounts import Viewer, passwords, sessions
from diva_platform.api.accounts import CredentialsSchema
from diva_platform.api.context import COOKIE, client_address, require_csrf_token, store, viewer
from diva_platform.catalog import usage
from diva_platform.errors import DivaError, Invalid, Unauthorized
from diva_platform.serializers import methods as serializers
from diva_platform.site.rendering import render
from diva_platform.store.models import Json, Method

pages = flask.Blueprint("accounts", __name__)
MAX_FORM_BYTES = 20_000
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


@pages.before_request
def _check_form() -> None:
    if request.method == "POST":
        request.max_content_length = MAX_FORM_BYTES
        require_csrf_token(request.form.get("csrf_token", ""))


@pages.route("/login", methods=["GET", "POST"])
def log_in() -> Response:
    if request.method != "POST":
        return _form("login.html")
    try:
        who = _authenticate()
    except DivaError as error:
        return _form("login.html", error)
    return _with_cookie(flask.redirect(_next_path(), 303), _begin_session(who))


@pages.route("/signup", methods=["GET", "POST"])
def sign_up() -> Response:
    if request.method != "POST":
        return _form("signup.html")
    try:
        account = passwords.sign_up(store(), **_credentials())
    except DivaError as error:
        return _form("signup.html", error)
    with store().write() as session:
        token = accounts.issue_token(session, account)
    flask.g.viewer = Viewer(account.id, account.name)
    flask.g.new_key = _begin_session(flask.g.viewer)
    return _with_cookie(render("welcome.html", token=token, next_path=_next_path()), flask.g.new_key)


@pages.post("/logout")
def log_out() -> Response:
    with store().write() as session:
        sessions.end(session, request.cookies[COOKIE])
    response = flask.redirect(flask.url_for("site.competitions.home"), 303)
    response.delete_cookie(COOKIE)
    return response


@pages.get("/account")
def account() -> Response:
    account_id = policy.require_account(who := viewer())
    with store().read() as session:
        own = session.scalars(usage.search(evaluators=False).where(Method.owner_id == account_id))
        return render(
            "account.html",
            methods=[serializers.method(who, method.versions[-1]) for method in own],
            needs_current=accounts.get(session, who.name).password_hash and not who.organizer,
        )


def _credentials() -> Json:
    given = {"name": request.form.get("name", "").strip().lower(), "password": request.form.get("password", "")}
    if CredentialsSchema().validate(given):
        raise Invalid("The name or the password is too long, or is not text.")
    return given


def _authenticate() -> Viewer:
    """The form has one field for a token or a password."""
    try:
        account = passwords.log_in(store(), **_credentials(), address=client_address(), or_token=True)
        return Viewer(account.id, account.name)
    except Unauthorized:
        raise Invalid("The name, password or token is wrong. An organizer can give you a new one.") from None


def _form(template: str, error: DivaError | None = None) -> Response:
    viewer()
    # The form's CSRF token needs a cookie. Logging in replaces it.
    key = flask.g.new_key = request.cookies.get(COOKIE) or sessions.new_key()
    page = render(template, error.status if error else 200, error=error, open_signup=store().settings.open_signup)
    return page if COOKIE in request.cookies else _with_cookie(page, key)


def _begin_session(who: Viewer) -> str:
    with store().write() as session:
        sessions.end(session, request.cookies[COOKIE])
        return sessions.begin(session, policy.require_account(who))


def _with_cookie(response: Response, key: str) -> Response:
    response.set_cookie(COOKIE, key, sessions.LIFETIME, httponly=True, samesite="Lax", secure=request.is_secure)
    return response


def _next_path() -> str:
    wanted = request.args.get("next", "")
    return wanted if _LOCAL_PATH.fullmatch(wanted) else flask.url_for("site.competitions.home")
