import re
from collections.abc import Mapping
from functools import partial
from urllib.parse import unquote

import flask
from flask_smorest import Blueprint
from marshmallow import fields, validate
from werkzeug.http import parse_dict_header

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import services, store, uploads_of, viewer
from diva_platform.api.downloads import send_stored
from diva_platform.api.fields import text
from diva_platform.api.paging import PageSchema, paged
from diva_platform.catalog import calls
from diva_platform.catalog.call_forms import Form
from diva_platform.catalog.turns import idle
from diva_platform.errors import Forbidden, Invalid, NotFound
from diva_platform.lookups import listed_runs, visible_run
from diva_platform.manifests.model import Port
from diva_platform.runs import queueing
from diva_platform.schemas.files import FILE_OR_FOLDER, PLAIN_TEXT, STEM
from diva_platform.schemas.runs import PREFER, RunPageSchema, RunSchema
from diva_platform.serializers import runs as serializers
from diva_platform.store.blobs import StoredFile
from diva_platform.store.models import Json, Purpose, Run, RunStatus

routes = Blueprint("runs", __name__, url_prefix="/api/runs", description="Following runs.")
MAX_WAIT_SECONDS = 600
_OUTPUT_URL = re.compile(r"\S{0,500}/api/runs/(?P<run>[0-9a-f]{32})/outputs/(?P<port>\w+)(/(?P<path>\S+))?")


class RunQuerySchema(PageSchema):
    all = fields.Boolean(load_default=False, metadata={"description": "For an organizer: everyone's, of any purpose."})
    account = text(metadata={"description": "For an organizer: that account's, of any purpose."})
    purpose = fields.Enum(Purpose, by_value=True)
    status = fields.String(validate=validate.OneOf(["unfinished", *(status.value for status in RunStatus)]))
    in_book = fields.Boolean(metadata={"description": "Only the pages of books, or with `false` only other runs."})


def wished_seconds() -> float | None:
    """Reads `Prefer: wait=N` (RFC 7240)."""
    wish = parse_dict_header(flask.request.headers.get("Prefer", "").lower()).get("wait") or ""
    return min(float(wish), MAX_WAIT_SECONDS) if wish.isdecimal() else None


def answer_run(who: Viewer, run: Run, *, unfinished_status: int) -> tuple[Json, int, Json]:
    """Obeys `Prefer: wait=N`."""
    seconds = wished_seconds()
    if seconds and not run.finished:
        with idle():
            services().waiting_room.wait_if_free(run.id, seconds)
    with store().read() as session:
        run = queueing.get(session, run.id)
        result = serializers.run(session, who, run)
    return result, 200 if run.finished and seconds is not None else unfinished_status, {"Location": result["url"]}


def call_form(who: Viewer, ports: Mapping[str, Port]) -> Form:
    request = flask.request
    uploads = {field: sent for field in request.files if (sent := uploads_of(field))}
    if repeated := [field for field, texts in request.form.lists() if len(texts) > 1]:
        raise Invalid(f"{repeated[0]}: this field was sent twice.")
    texts = request.form.to_dict()
    stored = {
        field: output | {"sent_output": text[text.index("/api/runs/") :].removeprefix("/api/")}
        for field, text in texts.items()
        if field in ports and ports[field].is_path and (output := output_at(who, text))
    }
    return Form(uploads, texts, stored)


def output_at(who: Viewer, url: str) -> StoredFile | None:
    """Returns the output that a URL of this API names, or None for any other text. Nothing is fetched."""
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
        return paged(session, "runs", listed_runs(session, who, wanted), wanted, partial(serializers.run, session, who))


@routes.delete("/<run_id>")
@routes.response(204)
def delete_run(run_id: str) -> None:
    """Delete a call before it expires, which frees its storage."""
    who = viewer()
    with store().write() as session:
        calls.delete(session, visible_run(session, who, run_id))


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
    """Cancel a call. An organizer may cancel any run. One that has ended stays as it is."""
    who = viewer()
    with store().write() as session:
        run = visible_run(session, who, run_id)
        if not policy.may_cancel(who, run):
            raise Forbidden("This run belongs to a submission. Withdraw the submission instead.")
        calls.cancel(session, who, run)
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
@routes.doc(parameters=[STEM], responses=FILE_OR_FOLDER)
def get_output(run_id: str, port: str, path: str | None = None) -> flask.Response:
    """An output file, or a file in an output folder."""
    who = viewer()
    with store().read() as session:
        run = visible_run(session, who, run_id)
    return send_stored(store().blobs, run.outputs.get(port), path)
