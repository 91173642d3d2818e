"""Signing up, logging in and out, and one's own account."""

import re
import threading
import time
from collections import Counter
from contextlib import suppress

import flask
from flask import request
from werkzeug.wrappers import Response

from diva_platform import accounts, policy
from diva_platform.accounts import Viewer, passwords, sessions
from diva_platform.api.accounts import CredentialsSchema
from diva_platform.api.context import COOKIE, require_csrf_token, store, viewer
from diva_platform.catalog import usage
from diva_platform.errors import DivaError, Invalid, TooMany, Unauthorized
from diva_platform.serializers import methods as serializers
from diva_platform.site.rendering import render
from diva_platform.store.models import Json, Method

pages = flask.Blueprint("accounts", __name__)
MAX_FAILURES_PER_MINUTE = 20
MAX_FORM_BYTES = 20_000
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


class _Failures:
    """This process's failed log-ins in the current minute, by address. `passwords` has its own limit, by account."""

    def __init__(self) -> None:
        self._counts: Counter[str | None] = Counter()
        self._since = 0.0
        self._lock = threading.Lock()

    def count(self, address: str | None, *, more: int = 0) -> int:
        with self._lock:
            if time.monotonic() - self._since > 60 or not self._counts:
                self._counts, self._since = Counter(), time.monotonic()
            if more:
                self._counts[address] += more
            return self._counts[address]


_FAILURES = _Failures()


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
    return _with_cookie(flask.redirect(_next_path(), 303), _begin_visit(who))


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
    flask.g.viewer = Viewer.of(account)
    flask.g.new_key = _begin_visit(flask.g.viewer)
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
    """By a token or a password, which share a field."""
    if _FAILURES.count(request.remote_addr) >= MAX_FAILURES_PER_MINUTE:
        raise TooMany("Too many log-ins from your address have failed. Wait a minute.")
    given = _credentials()
    with suppress(Unauthorized), store().read() as session:
        return accounts.authenticate(session, given["password"].strip())
    try:
        return Viewer.of(passwords.log_in(store(), **given))
    except Unauthorized:
        _FAILURES.count(request.remote_addr, more=1)
        raise Invalid("The name, password or token is wrong. An organizer can give you a new one.") from None


def _form(template: str, error: DivaError | None = None) -> Response:
    viewer()
    # The form's CSRF token needs a cookie. Logging in replaces it.
    key = flask.g.new_key = request.cookies.get(COOKIE) or sessions.new_key()
    page = render(template, error.status if error else 200, error=error, open_signup=store().settings.open_signup)
    return page if COOKIE in request.cookies else _with_cookie(page, key)


def _begin_visit(who: Viewer) -> str:
    with store().write() as session:
        sessions.end(session, request.cookies[COOKIE])
        return sessions.begin(session, policy.require_account(who))


def _with_cookie(response: Response, key: str) -> Response:
    response.set_cookie(COOKIE, key, sessions.LIFETIME, httponly=True, samesite="Lax", secure=request.is_secure)
    return response


def _next_path() -> str:
    wanted = request.args.get("next", "")
    return wanted if _LOCAL_PATH.fullmatch(wanted) else flask.url_for("site.competitions.home")
