from functools import lru_cache

import flask
from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate

from diva_platform import accounts
from diva_platform.accounts import Viewer
from diva_platform.api.context import store, viewer
from diva_platform.api.downloads import send_attachment
from diva_platform.api.fields import text
from diva_platform.api.paging import PageSchema, page_of_list
from diva_platform.schemas import overall as overall_schemas
from diva_platform.schemas.files import HTML
from diva_platform.schemas.leaderboards import EXPORT, LeaderboardPageSchema
from diva_platform.serializers import leaderboards as serializers
from diva_platform.serializers import overall, sorting
from diva_platform.serializers.exports import report, tables
from diva_platform.store.models import Json

routes = Blueprint("leaderboards", __name__, url_prefix="/api/competitions/<name>", description="Rankings.")
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"
_SORT = (
    "`rank`, `name` or `score`. A task's leaderboard also has `failures`, `seconds`, `groups.NAME`, `classes.NAME` and "
    "`metrics.NAME`, and the overall ranking has `tasks.NAME`."
)


class LeaderboardQuerySchema(PageSchema):
    phase = text(load_default=None)
    sort = fields.String(load_default=sorting.RANK, validate=validate.Length(max=1000), metadata={"description": _SORT})
    order = fields.String(
        load_default=None,
        validate=validate.OneOf([sorting.ASCENDING, sorting.DESCENDING]),
        metadata={"description": "By default, the best comes first."},
    )


class ExportQuerySchema(Schema):
    phase = text(load_default=None)
    public = fields.Boolean(load_default=False, metadata={"description": "Only what anyone may see."})


class ReportQuerySchema(ExportQuerySchema):
    task = text(load_default=None)


@routes.get("/leaderboards/<task>")
@routes.arguments(LeaderboardQuerySchema, location="query")
@routes.response(200, LeaderboardPageSchema)
def get_leaderboard(query: Json, name: str, task: str) -> flask.Response:
    """The ranking of one task in one phase. It has no entries until the phase's results are released."""
    board = serializers.read(store(), viewer(), name, task, query["phase"])
    page = _rendered_page(board, query["page"], query["per_page"], query["sort"], query["order"], flask.request.url)
    return flask.Response(page, mimetype="application/json")


@routes.get("/leaderboards/<task>/export.<any(csv, json, tex):kind>")
@routes.arguments(ExportQuerySchema, location="query")
@routes.doc(responses=EXPORT)
def export_leaderboard(query: Json, name: str, task: str, kind: str) -> flask.Response:
    """The whole leaderboard as CSV, JSON or a LaTeX table."""
    board = serializers.read(store(), _reader(query), name, task, query["phase"]).json
    return _attachment(tables.FORMATS[kind], board, f"{board['task']}-{board['phase']}.{kind}")


@routes.get("/overall")
@routes.arguments(LeaderboardQuerySchema, location="query")
@routes.response(200, overall_schemas.OverallPageSchema)
def get_overall_ranking(query: Json, name: str) -> Json:
    """The ranking of one phase's teams across the tasks, if the competition has `overall`."""
    board = overall.read(store(), viewer(), name, query["phase"])
    column = sorting.find(sorting.overall_columns(board), query["sort"])
    entries, links = page_of_list(sorting.sort(board["entries"], column, query["order"]), query)
    return board | {"entries": entries} | links


@routes.get("/overall/export.<any(csv, json, tex):kind>")
@routes.arguments(ExportQuerySchema, location="query")
@routes.doc(responses=overall_schemas.EXPORT)
def export_overall_ranking(query: Json, name: str, kind: str) -> flask.Response:
    """The whole overall ranking as CSV, JSON or a LaTeX table."""
    board = overall.read(store(), _reader(query), name, query["phase"])
    return _attachment(overall.FORMATS[kind], board, f"{name}-overall-{board['phase']}.{kind}")


@routes.get("/report.html")
@routes.arguments(ReportQuerySchema, location="query")
@routes.doc(responses=HTML)
def export_report(query: Json, name: str) -> flask.Response:
    """One page with the leaderboards and their plots, which needs no server."""
    page = report.of_competition(store(), _reader(query), name, phase=query["phase"], task=query["task"])
    return flask.Response(page, headers={"Content-Security-Policy": _REPORT_POLICY})


@lru_cache(maxsize=32)
def _rendered_page(
    board: serializers.Board, page: int, per_page: int, sort: str, order: str | None, _url: str
) -> bytes:
    """Writing the JSON costs more than all the rest of a read. The URL is in the key because `next` is made from it."""
    column = sorting.find(sorting.leaderboard_columns(board.json), sort)
    entries, links = page_of_list(
        sorting.sort(board.json["entries"], column, order), {"page": page, "per_page": per_page}
    )
    return flask.jsonify(board.json | {"entries": entries} | links).get_data()


def _attachment(file_format: tuple[str, tables.Writer], board: Json, name: str) -> flask.Response:
    media_type, write = file_format
    return send_attachment(write(board), media_type, name)


def _reader(query: Json) -> Viewer:
    who = viewer()
    return accounts.ANONYMOUS if query["public"] else who
