import re
from urllib.parse import unquote

import flask
import sqlalchemy as sa
from flask_smorest import Blueprint
from marshmallow import fields, validate
from werkzeug.http import parse_dict_header

from diva_platform import accounts, policy
from diva_platform.accounts import Viewer
from diva_platform.api import replies
from diva_platform.api.context import services, store, viewer
from diva_platform.api.schemas import text
from diva_platform.catalog import calls
from diva_platform.catalog.turns import idle
from diva_platform.errors import Forbidden, NotFound
from diva_platform.runs import queueing
from diva_platform.schemas.files import FILE_OR_FOLDER, PLAIN_TEXT
from diva_platform.schemas.runs import PREFER, RunPageSchema, RunSchema
from diva_platform.serializers import runs as serializers
from diva_platform.store import audit
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session
from diva_platform.store.models import UNFINISHED, Json, Purpose, Run, RunStatus

routes = Blueprint("runs", __name__, url_prefix="/api/runs", description="Following runs.")
MAX_WAIT_SECONDS = 600
_OUTPUT_URL = re.compile(r"\S{0,500}/api/runs/(?P<run>[0-9a-f]{32})/outputs/(?P<port>\w+)(/(?P<path>\S+))?")


class RunQuerySchema(replies.PageSchema):
    all = fields.Boolean(load_default=False, metadata={"description": "For an organizer: everyone's, of any purpose."})
    account = text(metadata={"description": "For an organizer: that account's, of any purpose."})
    purpose = fields.Enum(Purpose, by_value=True)
    status = fields.String(validate=validate.OneOf(["unfinished", *(status.value for status in RunStatus)]))


def listed_runs(session: Session, who: Viewer, wanted: Json) -> sa.Select[Run]:
    """`wanted` is what RunQuerySchema loads."""
    query = sa.select(Run).where(Run.parent_id.is_(None)).order_by(Run.created_at.desc())
    if wanted["all"] or "account" in wanted:
        policy.require_organizer(who, "list the runs of others")
    else:
        query = query.where(Run.account_id == policy.require_account(who), Run.purpose == Purpose.CALL)
    if "account" in wanted:
        query = query.where(Run.account_id == accounts.get(session, wanted["account"]).id)
    if "purpose" in wanted:
        query = query.where(Run.purpose == wanted["purpose"])
    if status := wanted.get("status"):
        query = query.where(Run.status.in_(UNFINISHED if status == "unfinished" else [status]))
    return query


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
        with idle():
            services().waiting_room.wait_if_free(run.id, seconds)
    with store().read() as session:
        run = queueing.get(session, run.id)
        view = serializers.run(session, who, run)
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
@routes.arguments(RunQuerySchema, location="query")
@routes.response(200, RunPageSchema)
def list_runs(wanted: Json) -> Json:
    """The caller's own calls, newest first. An organizer may list anyone's runs."""
    who = viewer()
    with store().read() as session:
        page = replies.page_of_query(session, listed_runs(session, who, wanted), wanted)
        return replies.paged("runs", page, lambda run: serializers.run(session, who, run))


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
@routes.doc(parameters=[PREFER])
@routes.response(200, RunSchema)
def get_run(run_id: str) -> tuple[Json, int, Json]:
    """A run's status and outputs. With `Prefer: wait=N`, wait up to N seconds for it to end."""
    who = viewer()
    with store().read() as session:
        run = visible_run(session, who, run_id)
    return answer_run(who, run, unfinished_status=200)


@routes.post("/<run_id>/cancel")
@routes.response(200, RunSchema)
def cancel_run(run_id: str) -> Json:
    """Cancel a call; an organizer, any run. One that has ended stays as it is."""
    who = viewer()
    with store().write() as session:
        run = visible_run(session, who, run_id)
        if not policy.may_cancel(who, run):
            raise Forbidden("This run belongs to a submission. Withdraw the submission instead.")
        if queueing.cancel(session, Run.id == run.id) and who.organizer and run.account_id != who.id:
            audit.record(
                session, who, "cancel-run", run.id, account=run.account and run.account.name, purpose=run.purpose
            )
    with store().read() as session:
        return serializers.run(session, who, queueing.get(session, run_id))


@routes.get("/<run_id>/log")
@routes.doc(responses=PLAIN_TEXT)
def get_log(run_id: str) -> flask.Response:
    """What the program printed, once it has ended."""
    who = viewer()
    with store().read() as session:
        run = visible_run(session, who, run_id)
        if not policy.sees_log(session, who, run):
            raise Forbidden("The log of a closed-source method is shown only to its owner.")
        return flask.Response(serializers.log(session, who, run), mimetype="text/plain")


@routes.get("/<run_id>/outputs/<port>")
@routes.get("/<run_id>/outputs/<port>/<path:path>", endpoint="get_output_file")
@routes.doc(responses=FILE_OR_FOLDER)
def get_output(run_id: str, port: str, path: str | None = None) -> flask.Response:
    """An output file, or a file in an output folder."""
    who = viewer()
    with store().read() as session:
        run = visible_run(session, who, run_id)
    return replies.send_stored(store().blobs, run.outputs.get(port), path)
