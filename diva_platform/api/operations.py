"""What an operator watches, and what is done for the operator around every request."""

import logging
import time

import flask
from flask_smorest import Blueprint
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from diva_platform import policy
from diva_platform.api.context import store, viewer
from diva_platform.operations import metrics, status
from diva_platform.schemas.files import PLAIN_TEXT
from diva_platform.schemas.system import ServerStatusSchema
from diva_platform.settings import GIGABYTE, MEGABYTE
from diva_platform.store import space

routes = Blueprint("operations", __name__, url_prefix="/api", description="The state of the server, for organizers.")
_log = logging.getLogger("diva_platform.requests")
# Smaller bodies pass on a full disk, so that people can still log in, cancel and delete.
_UPLOAD_BYTES = MEGABYTE // 16


@routes.get("/status")
@routes.response(200, ServerStatusSchema)
def get_status() -> status.ServerStatus:
    """The workers, the queues and the disk."""
    policy.require_organizer(viewer(), "see the server's status")
    with store().read() as session:
        return status.of_server(session)


@routes.get("/metrics")
@routes.doc(responses=PLAIN_TEXT)
def get_metrics() -> flask.Response:
    """Metrics for Prometheus."""
    policy.require_organizer(viewer(), "see the metrics, which tell how long hidden items take")
    with store().read() as session:
        return flask.Response(metrics.as_text(session), content_type=CONTENT_TYPE_PLAIN_0_0_4)


@routes.before_app_request
def _start_clock() -> None:
    flask.g.started = time.monotonic()


@routes.before_app_request
def _require_room_for_upload() -> None:
    request, settings = flask.request, store().settings
    size = request.content_length or 0
    if size > max(settings.max_upload_mb * MEGABYTE, settings.max_image_gb * GIGABYTE):
        # It will be refused as too large, which is more useful than advice to wait for room.
        return
    if size > _UPLOAD_BYTES or request.mimetype == "multipart/form-data":
        # For a moment the upload lies both in the scratch folder and in the store.
        space.require_room(settings, 2 * size)


@routes.after_app_request
def _log_request(response: flask.Response) -> flask.Response:
    request, now = flask.request, time.monotonic()
    is_routine = request.method in ("GET", "HEAD") and response.status_code < 400
    fields = {
        "method": request.method,
        # Only the pattern is logged, because an address may hold a token, a hidden item's name or a run's id.
        "route": request.url_rule and request.url_rule.rule,
        "status": response.status_code,
        "seconds": round(now - flask.g.get("started", now), 3),
        "account": flask.g.viewer.name if "viewer" in flask.g else None,
        "client": request.remote_addr,
    }
    _log.log(logging.DEBUG if is_routine else logging.INFO, "request", extra={"fields": fields})
    return response
