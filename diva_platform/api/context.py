"""What a request works with: the store, the viewer and the uploads."""

import hmac
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any, cast

import flask
from werkzeug.datastructures import FileStorage

from diva_platform import accounts, clock
from diva_platform.accounts import Viewer, sessions
from diva_platform.catalog.calls import Upload
from diva_platform.competitions.incoming import Arrivals
from diva_platform.competitions.rules import RequestTime
from diva_platform.errors import Forbidden, TooLarge, Unauthorized
from diva_platform.files import json_limits
from diva_platform.runs.machine import Machine
from diva_platform.runs.waiting import WaitingRoom
from diva_platform.settings import GIGABYTE
from diva_platform.store.database import Store

EXTENSION = "diva"
COOKIE = "diva_visit"
CSRF_HEADER = "X-CSRF-Token"
# The web server adds this to a request's WSGI environment: when its first bytes arrived.
BEGAN = "diva.began"


@dataclass(frozen=True)
class Services:
    store: Store
    machine: Machine
    waiting_room: WaitingRoom
    arrivals: Arrivals
    # The OpenAPI document of the routes that every server has.
    fixed_routes: Callable[[], dict[str, Any]]


class Request(flask.Request):
    def _get_file_stream(self, *args: object, **kwargs: object) -> IO[bytes]:
        # Uploads go to named files on the data disk, whatever their size. They vanish with the request.
        return tempfile.NamedTemporaryFile(dir=store().settings.scratch, prefix="upload-")

    def get_data(self, *args: Any, **options: Any) -> Any:
        data = super().get_data(*args, **options)
        if self.is_json:
            json_limits.check(data)
        return data


def services() -> Services:
    return cast(Services, flask.current_app.extensions[EXTENSION])


def store() -> Store:
    return services().store


def viewer(*, key_in_url: bool = False) -> Viewer:
    """Returns the account of the token, or else of the site's cookie. Call it before opening a transaction."""
    if "viewer" not in flask.g:
        flask.g.viewer = authenticate(flask.request.args.get("api_key") if key_in_url else None)
    return cast(Viewer, flask.g.viewer)


def client_address() -> str:
    return flask.request.remote_addr or "unknown"


def began() -> datetime:
    """Returns when the request began. A deadline is compared with this time."""
    return cast(datetime, flask.request.environ.setdefault(BEGAN, clock.now()))


def request_time() -> RequestTime:
    """Call it as soon as the body has been read."""
    return RequestTime(began(), clock.now())


def allow_image_archive(*large: str) -> None:
    """Parse the form, in which only the files of the fields `large` may exceed the usual limit."""
    request, settings = flask.request, store().settings
    if request.mimetype == "multipart/form-data":
        usual = request.max_content_length or 0
        request.max_content_length = max(usual, int(settings.max_image_gb * GIGABYTE))
        if sum(one.path.stat().st_size for key in request.files if key not in large for one in uploads_of(key)) > usual:
            raise TooLarge(f"An upload may have {settings.max_upload_mb:g} MB at most.")


def uploads_of(field: str) -> list[Upload]:
    # A browser sends an empty part with no name for a file that was not chosen.
    return [upload(file) for file in flask.request.files.getlist(field) if file.filename]


def upload(file: FileStorage) -> Upload:
    file.stream.flush()
    return Upload(file.filename or "", Path(file.stream.name))


def is_csrf_token(token: str) -> bool:
    key = flask.request.cookies.get(COOKIE)
    return bool(key and hmac.compare_digest(token.encode(), sessions.csrf_token(key).encode()))


def logged_in() -> Viewer:
    """Returns the account of the site's cookie, to name it on a page. Only `viewer` says who may act."""
    if not (key := flask.request.cookies.get(COOKIE)):
        return accounts.ANONYMOUS
    with store().read() as session:
        return sessions.viewer_of(session, key)


def login_session_id() -> str | None:
    key = flask.request.cookies.get(COOKIE)
    return sessions.id_of(key) if key else None


def _viewer_of_cookie() -> Viewer:
    request, who = flask.request, logged_in()
    if who.id and request.method not in ("GET", "HEAD") and not is_csrf_token(request.headers.get(CSRF_HEADER, "")):
        raise Forbidden(f"With the site's cookie, this needs the {CSRF_HEADER} of a current page. Or send a token.")
    return who


def authenticate(key: str | None) -> Viewer:
    """`key` is a token that came in the address."""
    credentials = flask.request.authorization
    if key is None and "Authorization" not in flask.request.headers:
        return _viewer_of_cookie()
    token = key or (credentials and (credentials.password if credentials.type == "basic" else credentials.token))
    if not token:
        raise Unauthorized("Send 'Authorization: Bearer TOKEN', or Basic with the token as the password.")
    with store().read() as session:
        return accounts.authenticate(session, token)
