"""The header `Idempotency-Key`: a POST that is sent twice acts once, and both get its reply."""

import functools
import hashlib
import hmac
import json
import time
from collections.abc import Callable
from typing import Any

import flask
from werkzeug.exceptions import HTTPException

from diva_platform.accounts import idempotency
from diva_platform.api.context import authenticate, store, viewer
from diva_platform.catalog import turns
from diva_platform.errors import Conflict, DivaError, Invalid
from diva_platform.schemas.base import header
from diva_platform.store.models import IdempotencyKey

HEADER = "Idempotency-Key"
PARAMETER = header(
    HEADER, "A random text of your choice. For 24 hours, a repeat with it gets the first reply and does nothing more."
)
MAX_KEY_CHARACTERS = 255
MAX_REPLY_BYTES = 64 * 1024
# Longer than `idempotency.SILENCE`, so that a repeat outwaits a first request that has died.
WAIT_SECONDS = 40.0
_POLL_SECONDS = 0.1
_WAITING = turns.Turns(64)
# A reply that holds a token is never kept.
_WITH_SECRETS = {"accounts.sign_up", "accounts.log_in", "accounts.add_account", "accounts.replace_token"}
# A call's key is kept with its run, so that a repeat gives the run as it is by then.
_CALLS = "methods.call_"


class InProgress(DivaError):
    status = 409
    code = "in-progress"


def covers(endpoint: str) -> bool:
    return endpoint not in _WITH_SECRETS and not endpoint.startswith(_CALLS)


def add_to(app: flask.Flask) -> None:
    """Call it when the app has the API's routes and no others."""
    for endpoint in {rule.endpoint for rule in app.url_map.iter_rules() if "POST" in (rule.methods or ())}:
        if covers(endpoint):
            app.view_functions[endpoint] = _acting_once(app.view_functions[endpoint])


def given_key() -> str | None:
    key = flask.request.headers.get(HEADER)
    if key and not (len(key) <= MAX_KEY_CHARACTERS and key.isprintable()):
        raise Invalid(f"An {HEADER} is text of at most {MAX_KEY_CHARACTERS} characters.")
    return key


def _acting_once(route: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(route)
    def answer(**arguments: Any) -> Any:
        # Anonymous callers' keys cannot be told apart.
        if flask.request.method != "POST" or not (key := given_key()) or not (account_id := _sender()):
            return route(**arguments)
        deadline = time.monotonic() + WAIT_SECONDS
        while not (claim_id := idempotency.claim(store(), account_id, key)):
            if earlier := _await_earlier(account_id, key, deadline):
                return _replay(earlier, key)
        # A route refuses by raising, so only a success is kept.
        with idempotency.holding(store(), claim_id):
            response = flask.make_response(route(**arguments))
            idempotency.keep(store(), claim_id, _outcome(response, key))
        return response

    return answer


def _sender() -> int | None:
    """Whether a token may come in the address is for the route to say, so that one does not become the viewer."""
    token = flask.request.args.get("api_key")
    return (authenticate(token) if token else viewer()).id


def _await_earlier(account_id: int, key: str, deadline: float) -> IdempotencyKey | None:
    """Returns the earlier request once it has succeeded, or None if it was refused or has died."""
    while (earlier := idempotency.find(store(), account_id, key)) and earlier.status is None:
        if time.monotonic() >= deadline:
            raise InProgress("This was sent before, and the server is still working on it. Send it again in a moment.")
        with _WAITING.take(account_id):
            time.sleep(_POLL_SECONDS)
    return earlier


def _outcome(response: flask.Response, key: str) -> idempotency.Outcome:
    try:
        fingerprint = _fingerprint(key)
    except (DivaError, HTTPException):
        # The route has acted without reading its faulty body. No repeat matches this, so none acts.
        fingerprint = ""
    reply = response.get_data(as_text=True) if len(response.get_data()) <= MAX_REPLY_BYTES else None
    limit, location = flask.request.max_content_length, response.headers.get("Location")
    return idempotency.Outcome(fingerprint, limit, response.status_code, location, reply)


def _replay(earlier: IdempotencyKey, key: str) -> flask.Response:
    flask.request.max_content_length = earlier.max_request_bytes
    if earlier.fingerprint != _fingerprint(key):
        raise Conflict(f"This {HEADER} was used for a different request. Send a new key with each.")
    if earlier.reply is None:
        raise Conflict("This was sent before, and has been done. Its reply was too large to keep.")
    headers = {"Idempotent-Replayed": "true"} | ({"Location": earlier.location} if earlier.location else {})
    return flask.Response(earlier.reply, earlier.status, headers, mimetype="application/json")


def _fingerprint(key: str) -> str:
    """A body may hold a password. The key is not stored, so a guess at that cannot be checked against this."""
    request = flask.request
    # A form's bytes differ each time, by its boundary.
    fields, files = list(request.form.items(multi=True)), []
    for field, file in request.files.items(multi=True):
        with turns.idle():
            file.stream.seek(0)
            files.append((field, file.filename, hashlib.file_digest(file.stream, "sha256").hexdigest()))  # type: ignore[call-overload]
    described = json.dumps([request.full_path, fields, files]).encode()
    return hmac.new(key.encode(), described + request.get_data(), hashlib.sha256).hexdigest()
