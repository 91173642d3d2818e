"""What a request works with: the store, the viewer and the uploads."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import flask
from werkzeug.datastructures import FileStorage

from diva_platform import accounts
from diva_platform.accounts import Viewer
from diva_platform.catalog.calls import Upload
from diva_platform.errors import Unauthorized
from diva_platform.runs.machine import Machine
from diva_platform.runs.waiting import WaitingRoom
from diva_platform.store.database import Store

EXTENSION = "diva"


@dataclass(frozen=True)
class Services:
    store: Store
    machine: Machine
    waiting_room: WaitingRoom


class Request(flask.Request):
    def _get_file_stream(self, *args: object, **kwargs: object) -> IO[bytes]:
        # Uploads go to named files on the data disk, whatever their size. They vanish with the request.
        return tempfile.NamedTemporaryFile(dir=store().settings.scratch, prefix="upload-")


def services() -> Services:
    return cast(Services, flask.current_app.extensions[EXTENSION])


def store() -> Store:
    return services().store


def viewer() -> Viewer:
    """The token's account. Call it before opening a transaction."""
    if "viewer" not in flask.g:
        flask.g.viewer = _authenticate()
    return cast(Viewer, flask.g.viewer)


def upload(file: FileStorage) -> Upload:
    file.stream.flush()
    return Upload(file.filename or "", Path(file.stream.name))


def _authenticate() -> Viewer:
    credentials = flask.request.authorization
    if credentials is None and "Authorization" not in flask.request.headers:
        return accounts.ANONYMOUS
    token = credentials and (credentials.password if credentials.type == "basic" else credentials.token)
    if not token:
        raise Unauthorized("Send 'Authorization: Bearer TOKEN', or Basic with the token as the password.")
    with store().read() as session:
        return accounts.authenticate(session, token)
