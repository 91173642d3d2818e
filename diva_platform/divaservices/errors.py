"""The protocol's one error shape."""

from collections.abc import Iterator
from contextlib import contextmanager

import flask

from diva_platform.api.errors import as_diva_error
from diva_platform.errors import DivaError, Invalid

_TYPES = {401: "AccessError", 403: "AccessError", 410: "MethodNoLongerAvailable", 413: "LimitError", 429: "LimitError"}


class ProtocolError(DivaError):
    """An error with one of the protocol's `errorType` names."""

    def __init__(self, error_type: str, message: str, status: int = 422) -> None:
        super().__init__(message)
        self.error_type, self.status = error_type, status


@contextmanager
def invalid_as(error_type: str) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise ProtocolError(error_type, str(error)) from None


def respond(error: Exception) -> flask.Response:
    known = as_diva_error(error)
    # One Java client cannot read a reply with the status 400.
    status = 422 if known.status == 400 else known.status
    usual = _TYPES.get(status, "RequestError" if status < 500 else "ServerError")
    error_type = known.error_type if isinstance(known, ProtocolError) else usual
    response = flask.jsonify(message=str(known), errorType=error_type, statusCode=status)
    response.status_code = status
    if status == 401:
        # A browser would remember Basic credentials, and send them on behalf of any site.
        response.headers["WWW-Authenticate"] = 'Bearer realm="diva"'
    return response
