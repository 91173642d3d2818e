import re
from urllib.parse import unquote

import flask
import sqlalchemy as sa
from flask_smorest import Blueprint
from werkzeug.http import parse_dict_header

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api import replies
from diva_platform.api.context import services, store, viewer
from diva_platform.catalog import calls
from diva_platform.errors import Forbidden, NotFound
from diva_platform.runs import queueing
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session
from diva_platform.store.models import Json, Purpose, Run
from diva_platform.views import runs as views

routes = Blueprint("runs", __name__, url_prefix="/api/runs", description="Following runs.")
MAX_WAIT_SECONDS = 600
_OUTPUT_URL = re.compile(r"\S{0,500}/api/runs/(?P<run>[0-9a-f]{32})/outputs/(?P<port>\w+)(/(?P<path>\S+))?")


def visible_run(session: Session, who: Viewer, run_id: str) -> Run:
    policy.require_caller(who, session.store.settings)
    run = queueing.get(session, run_id)
    if not policy.sees_run(session, who, run):
        raise queueing.not_found(run_id)
    return run


def answer_run(who: Viewer, run: Run, *, unfinished_status: int) -> tuple[Json, int, Json]:
    """Obeys `Prefer: wait=N` (RFC 7240)."""
    wish = parse_dict_header(flask.request.headers.get("Prefer", "").lower()).get("wait") or ""
    seconds = min(float(wish), MAX_WAIT_SECONDS) if wish.isdecimal() else None
    if seconds and not run.finished:
        services().waiting_room.wait(run.id, seconds)
    with store().read() as session:
        run = queueing.get(session, run.id)
        view = views.run(session, who, run)
    return view, 200 if run.finished and seconds is not None else unfinished_status, {"Location": view["url"]}


def output_at(who: Viewer, url: str) -> StoredFile | None:
    """The output that a URL of this API names, or None for any other text. Nothing is fetched."""
    if not (found := _OUTPUT_URL.fullmatch(url)):
        return None
    with store().read() as session:
        stored = visible_run(session, who, found["run"]).outputs.get(found["port"])
    if stored and found["path"]:
        stored = store().blobs.listing(stored).get(unquote(found["path"])) if stored.get("folder") else None
    if stored is None:
        raise NotFound(f"The run {found['run']} has no such output, or has not ended.")
    return stored


@routes.get("")
@routes.arguments(replies.PageSchema, location="query")
@routes.response(200)
def list_runs(paging: Json) -> Json:
    """The caller's own calls, newest first."""
    account_id = policy.require_account(who := viewer())
    query = sa.select(Run).where(Run.account_id == account_id, Run.purpose == Purpose.CALL, Run.parent_id.is_(None))
    with store().read() as session:
        page = replies.page_of_query(session, query.order_by(Run.created_at.desc()), paging)
        return replies.paged("runs", page, lambda run: views.run(session, who, run))


@routes.delete("/<run_id>")
@routes.response(204)
def delete_run(run_id: str) -> None:
    """Delete a call before it expires, which frees its storage."""
    who = viewer()
    with store().write() as session:
        run = visible_run(session, who, run_id)
        if run.purpose is not Purpose.CALL or run.parent_id:
            raise Forbidden("Only a call can be deleted.")
        calls.delete(session, run)


@routes.get("/<run_id>")
@routes.response(200)
def get_run(run_id: str) -> tuple[Json, int, Json]:
    """A run's status and outputs. With `Prefer: wait=N`, wait up to N seconds for it to end."""
    who = viewer()
    with store().read() as session:
        run = visible_run(session, who, run_id)
    return answer_run(who, run, unfinished_status=200)


@routes.post("/<run_id>/cancel")
@routes.response(200)
def cancel_run(run_id: str) -> Json:
    """Cancel a call. One that has ended stays as it is."""
    who = viewer()
    with store().write() as session:
        run = visible_run(session, who, run_id)
        if not policy.may_cancel(who, run):
            raise Forbidden("This run belongs to a submission. Withdraw the submission instead.")
        queueing.cancel(session, run)
        return views.run(session, who, run)


@routes.get("/<run_id>/log")
@routes.response(200)
def get_log(run_id: str) -> flask.Response:
    """What the program printed, once it has ended."""
    who = viewer()
    with store().read() as session:
        run = visible_run(session, who, run_id)
        if not policy.sees_log(session, who, run):
            raise Forbidden("The log of a closed-source method is shown only to its owner.")
        return flask.Response(views.log(session, who, run), mimetype="text/plain")


@routes.get("/<run_id>/outputs/<port>")
@routes.get("/<run_id>/outputs/<port>/<path:path>")
@routes.response(200)
def get_output(run_id: str, port: str, path: str | None = None) -> flask.Response:
    """An output file, or a file in an output folder."""
    who = viewer()
    with store().read() as session:
        run = visible_run(session, who, run_id)
    return replies.send_stored(store().blobs, run.outputs.get(port), path)
