"""Signing up, logging in and out, and one's own account."""

import re
import shlex
from datetime import timedelta

import flask
from flask import request
from werkzeug.wrappers import Response

from diva_platform import accounts, policy
from diva_platform.accounts import Viewer, passwords, sessions
from diva_platform.api.accounts import CredentialsSchema
from diva_platform.api.context import COOKIE, client_address, is_csrf_token, logged_in, store, viewer
from diva_platform.catalog import usage
from diva_platform.errors import DivaError, Forbidden, Invalid, Unauthorized
from diva_platform.serializers import methods as serializers
from diva_platform.site.rendering import render
from diva_platform.store.models import Json, Method

pages = flask.Blueprint("accounts", __name__)
MAX_FORM_BYTES = 20_000
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")
# It carries a new account's token to the welcome page, so that the page can be reloaded and the server keeps no token.
_WELCOME_COOKIE = "diva_welcome"
WELCOME_LIFETIME = timedelta(minutes=15)


@pages.before_request
def _check_form() -> None:
    if request.method == "POST":
        request.max_content_length = MAX_FORM_BYTES
        if not _is_from_this_site():
            raise Forbidden("That form did not come from this site, so nothing was done. Use the site's own form.")


def _is_from_this_site() -> bool:
    """A stale tab's CSRF token is out of date, but its browser vouches for it in headers that no page can set."""
    source = request.headers.get("Sec-Fetch-Site", "none")
    if source != "none":
        return source == "same-origin"
    # Browsers send that header only over HTTPS and to localhost.
    return request.origin == request.host_url.rstrip("/") or is_csrf_token(request.form.get("csrf_token", ""))


@pages.route("/login", methods=["GET", "POST"])
def log_in() -> Response:
    if request.method != "POST":
        return _form("login.html")
    try:
        who = _authenticate()
    except DivaError as error:
        return _form("login.html", error)
    return _logged_in_at(_next_path(), who)


@pages.route("/signup", methods=["GET", "POST"])
def sign_up() -> Response:
    if request.method != "POST":
        return _form("signup.html")
    try:
        account = passwords.sign_up_or_repeat(store(), **_credentials(), address=client_address())
    except DivaError as error:
        return _form("signup.html", error)
    with store().write() as session:
        token = accounts.issue_token(session, account)
    address = flask.url_for(".welcome", next=request.args.get("next"))
    return _with_welcome_cookie(_logged_in_at(address, Viewer(account.id, account.name)), token)


@pages.get("/welcome")
def welcome() -> Response:
    account_id, token = policy.require_account(viewer()), request.cookies.get(_WELCOME_COOKIE, "")
    with store().read() as session:
        holder = accounts.find_by_token(session, token)
    return render(
        "welcome.html",
        token=token if holder and holder.id == account_id else None,
        login_line=shlex.join(["diva", "login", request.url_root.rstrip("/"), "--token", token]),
        minutes=WELCOME_LIFETIME // timedelta(minutes=1),
        next_path=_next_path(),
    )


@pages.post("/logout")
def log_out() -> Response:
    with store().write() as session:
        sessions.end(session, request.cookies.get(COOKIE, ""))
    response = flask.redirect(flask.url_for("site.competitions.home"), 303)
    return _with_welcome_cookie(_with_cookie(response, ""), "")


@pages.get("/account")
def account() -> Response:
    account_id = policy.require_account(who := viewer())
    with store().read() as session:
        own = session.scalars(usage.search(evaluators=False).where(Method.owner_id == account_id))
        return render(
            "account.html",
            methods=[serializers.method(who, method.versions[-1]) for method in own],
            has_password=accounts.get(session, who.name).password_hash is not None,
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
        advice = "With a token, give its own account's name or none. An organizer can give you a new one."
        raise Invalid(f"The name, password or token is wrong. {advice}") from None


def _form(template: str, error: DivaError | None = None) -> Response:
    flask.g.viewer = logged_in()
    # The form's CSRF token needs a cookie. Logging in replaces it.
    key = flask.g.new_key = request.cookies.get(COOKIE) or sessions.new_key()
    page = render(template, error.status if error else 200, error=error, open_signup=store().settings.open_signup)
    return page if COOKIE in request.cookies else _with_cookie(page, key)


def _logged_in_at(address: str, who: Viewer) -> Response:
    with store().write() as session:
        sessions.end(session, request.cookies.get(COOKIE, ""))
        key = sessions.begin(session, policy.require_account(who))
    return _with_cookie(flask.redirect(address, 303), key)


def _with_cookie(response: Response, key: str) -> Response:
    return _set_cookie(response, COOKIE, key, sessions.LIFETIME, "/")


def _with_welcome_cookie(response: Response, token: str) -> Response:
    return _set_cookie(response, _WELCOME_COOKIE, token, WELCOME_LIFETIME, flask.url_for(".welcome"))


def _set_cookie(response: Response, name: str, value: str, lifetime: timedelta, path: str) -> Response:
    """An empty value deletes it."""
    max_age = lifetime if value else 0
    response.set_cookie(name, value, max_age, path=path, httponly=True, samesite="Lax", secure=request.is_secure)
    return response


def _next_path() -> str:
    wanted = request.args.get("next", "")
    return wanted if _LOCAL_PATH.fullmatch(wanted) else flask.url_for("site.competitions.home")
