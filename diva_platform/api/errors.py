"""The one error shape."""

import errno
import logging
from collections.abc import Iterator

import flask
import sqlalchemy as sa
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from diva_platform.errors import DivaError, Invalid, PlatformFault, TooLarge
from diva_platform.settings import MEGABYTE

_log = logging.getLogger(__name__)


def as_diva_error(error: Exception) -> DivaError:
    match error:
        case DivaError():
            return error
        case RequestEntityTooLarge():
            request = flask.request
            return TooLarge(
                f"The request is too large. The limits are {(request.max_content_length or 0) / MEGABYTE:g} MB in all, "
                f"{request.max_form_parts} form fields, and {request.max_form_memory_size} bytes for a field of text."
            )
        case HTTPException():
            return _from_http(error)
        case OSError(errno=errno.ENOSPC):
            return PlatformFault("The server's disk is full. Nothing was lost; try again later.")
        case sa.exc.TimeoutError():
            return PlatformFault("The server has no free connection to its database. Try again shortly.")
        case sa.exc.OperationalError():
            _log.warning("The database failed: %s", error.orig)
            return PlatformFault("The server cannot reach its database. Try again shortly.")
    _log.error("A request failed", exc_info=error)
    unexpected = PlatformFault("The server failed. Its log has the cause.")
    unexpected.status = 500
    return unexpected


def respond(error: Exception) -> flask.Response:
    known = as_diva_error(error)
    response = flask.jsonify(error=known.as_json())
    response.status_code = known.status
    if known.status == 401:
        response.headers["WWW-Authenticate"] = 'Bearer realm="diva"'
    if isinstance(error, HTTPException):
        response.headers.extend(header for header in error.get_headers() if header[0] == "Allow")
    return response


def _from_http(error: HTTPException) -> DivaError:
    # webargs puts a schema's messages here, by location and then by field.
    if messages := getattr(error, "data", {}).get("messages"):
        problems = [problem for by_field in messages.values() for problem in _problems(by_field, ())]
        return Invalid(" ".join(problems[:3]), problems[:100] if len(problems) > 3 else ())
    known = DivaError(error.description or error.name)
    known.status, known.code = error.code or 500, error.name.lower().replace(" ", "-")
    return known


def _problems(messages: object, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(messages, dict):
        for key, inner in messages.items():
            yield from _problems(inner, path if key == "_schema" else (*path, str(key)))
    else:
        text = " ".join(map(str, messages)) if isinstance(messages, list) else str(messages)
        yield f"{'.'.join(path)}: {text}" if path else text
