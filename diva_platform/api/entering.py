"""Making a submission, in any of the ways."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import flask
from flask_smorest import Blueprint
from marshmallow import fields, post_load, validate

from diva_platform import policy
from diva_platform.api.context import allow_image_archive, began, request_time, services, store, uploads_of, viewer
from diva_platform.api.fields import PullTokenSchema, binary, text
from diva_platform.competitions import entering, incoming, submissions, ways
from diva_platform.competitions.ways.base import Request
from diva_platform.errors import DivaError
from diva_platform.lookups import visible_competition
from diva_platform.schemas.submissions import SubmissionSchema
from diva_platform.serializers import submissions as serializers
from diva_platform.store.models import Json

routes = Blueprint("entering", __name__, url_prefix="/api/competitions/<name>/submissions", description="Taking part.")
# A space may belong to these.
_VERBATIM = ("command", "vm_password")


class EntryFieldsSchema(PullTokenSchema):
    task = text(required=True)
    phase = text(description="By default, the first that is open.")
    description = text(5000, load_default="")
    team = text(description="For an organizer: the team on whose behalf this is entered.")
    baseline = fields.Boolean(metadata={"description": "For an organizer: it takes no rank, and uses no quota."})
    sha256 = fields.String(
        validate=validate.Regexp(r"\s*([0-9a-fA-F]{64}\s*)?\Z", error="A SHA-256 is 64 hexadecimal digits."),
        metadata={"description": "For a file or a link: a file with another hash is refused."},
    )

    class Meta:
        include = ways.FIELDS

    @post_load
    def _trim(self, body: Json, **_: object) -> Json:
        """Pasted text often has spaces around it. A field that is left blank counts as not given."""
        texts = {name: value.strip() for name, value in body.items() if type(value) is str and name not in _VERBATIM}
        blank = {name for name, value in texts.items() if not value} - {"task", "description"}
        return {name: value for name, value in (body | texts).items() if name not in blank}


class EntrySchema(EntryFieldsSchema):
    class Meta:
        include = ways.FIELDS | {name: text(8000, f"An http(s) address. {what}") for name, what in ways.FILES.items()}


class EntryFormSchema(EntryFieldsSchema):
    class Meta:
        include = ways.FIELDS | {name: binary(f"{what} Or its http(s) address.") for name, what in ways.FILES.items()}


@routes.post("")
@routes.doc(
    requestBody={
        "required": True,
        "content": {"application/json": {"schema": EntrySchema}, "multipart/form-data": {"schema": EntryFormSchema}},
    }
)
@routes.response(202, SubmissionSchema)
def submit(name: str) -> tuple[Json, int, Json]:
    """Enter for a task. Follow `url` until the status is no longer `preparing`."""
    with arriving(name) as arrival:
        allow_image_archive(*(kind.key for kind in ways.ALL if kind.is_large))
        body = routes.ARGUMENTS_PARSER.parse(EntrySchema(), location="json" if flask.request.is_json else "form")
        submission = entering.enter(services().machine, name, request_of(body), arrival)
    with store().read() as session:
        view = serializers.submission(session, viewer(), submissions.get(session, submission.id))
    return view, 202, {"Location": view["url"]}


@contextmanager
def arriving(name: str) -> Iterator[incoming.Arrival]:
    """Read an entry's body within it, so that batches and releases wait."""
    policy.require_account(who := viewer(key_in_url=True))
    with store().read() as session:
        incoming.check_refusals(session, who)
        competition = visible_competition(session, who, name)
        is_open = any(phase.is_open_at(began(), who.team_in(competition.id)) for phase in competition.phases)
        may_be_in_time = is_open or who.organizes(competition.id)
    with services().arrivals.announced(who, competition.id if may_be_in_time else None, began()) as arrival:
        yield arrival


def request_of(body: Json) -> Request:
    return Request(viewer(), body, {key: uploads_of(key) for key in flask.request.files}, request_time(), policy)


@routes.after_request
def record_refusal(response: flask.Response) -> flask.Response:
    """This also records a request that was refused before it reached the route, such as for a full disk."""
    request, error = flask.request, response.json["error"] if response.status_code >= 400 and response.json else None
    with suppress(DivaError):
        if error and request.view_args and (who := viewer(key_in_url=True)).id:
            incoming.record_refusal(store(), who, request.view_args["name"], began(), error)
    return response
