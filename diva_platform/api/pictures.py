"""Pages with errors or outputs laid over them, as tiles and shapes."""

import flask
from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate

from diva_platform.api.context import store, viewer
from diva_platform.api.downloads import send_private
from diva_platform.competitions import pictures
from diva_platform.errors import NotFound
from diva_platform.lookups import visible_result, visible_run
from diva_platform.schemas.files import FILE, TILE
from diva_platform.schemas.pictures import SceneSchema
from diva_platform.serializers import pictures as serializers
from diva_platform.store.models import Json

routes = Blueprint("pictures", __name__, url_prefix="/api", description="Errors and outputs over their page.")
_OF_ITEM = "/competitions/<name>/submissions/<submission_id>/items/<item>/scene"
_OF_RUN = "/runs/<run_id>/scene"
_TILE = "/<any(page, overlay):layer>/<int:level>/<int:x>/<int:y>.webp"
_COLOURED = "/coloured/<port>.png"
_ITEM = "A position among the `items` of an evaluator's report, from 0. By default, the first that is drawn."


class RunSceneQuerySchema(Schema):
    item = fields.Integer(load_default=None, validate=validate.Range(min=0), metadata={"description": _ITEM})


@routes.get(_OF_ITEM)
@routes.response(200, SceneSchema)
def get_item_scene(name: str, submission_id: str, item: str) -> Json:
    """An item's page, error picture and shapes. While the status is `drawing`, ask again."""
    return serializers.scene(store(), _item_scene(name, submission_id, item), flask.request.base_url)


@routes.post(_OF_ITEM)
@routes.response(200, SceneSchema)
def draw_item(name: str, submission_id: str, item: str) -> Json:
    """Have the evaluator draw an item's errors, if it has not yet, and get the scene."""
    if _item_scene(name, submission_id, item).status == "not-drawn":
        with store().write() as session:
            pictures.draw(session, *visible_result(session, viewer(), name, submission_id, item))
    return serializers.scene(store(), _item_scene(name, submission_id, item), flask.request.base_url)


@routes.get(_OF_ITEM + _TILE)
@routes.doc(responses=TILE)
def get_item_tile(name: str, submission_id: str, item: str, layer: str, level: int, x: int, y: int) -> flask.Response:
    """One tile. Level 0 is the full size, and each further level halves it."""
    return _tile(_item_scene(name, submission_id, item), layer, level, x, y)


@routes.get(_OF_ITEM + _COLOURED)
@routes.doc(responses=FILE)
def get_item_coloured_copy(name: str, submission_id: str, item: str, port: str) -> flask.Response:
    """An item's output that is a label image, in visible colours."""
    return _coloured_copy(_item_scene(name, submission_id, item), port)


@routes.get(_OF_RUN)
@routes.arguments(RunSceneQuerySchema, location="query")
@routes.response(200, SceneSchema)
def get_run_scene(query: Json, run_id: str) -> Json:
    """The image that a call was sent, and its result as a picture in visible colours, or as shapes."""
    same_item = "" if query["item"] is None else f"?item={query['item']}"
    return serializers.scene(store(), _run_scene(run_id, query["item"]), flask.request.base_url, same_item)


@routes.get(_OF_RUN + _TILE)
@routes.arguments(RunSceneQuerySchema, location="query")
@routes.doc(responses=TILE)
def get_run_tile(query: Json, run_id: str, layer: str, level: int, x: int, y: int) -> flask.Response:
    """One tile. Level 0 is the full size, and each further level halves it."""
    return _tile(_run_scene(run_id, query["item"]), layer, level, x, y)


@routes.get(_OF_RUN + _COLOURED)
@routes.doc(responses=FILE)
def get_run_coloured_copy(run_id: str, port: str) -> flask.Response:
    """An output that is a label image, in visible colours."""
    return _coloured_copy(_run_scene(run_id), port)


def _item_scene(name: str, submission_id: str, item: str) -> serializers.Scene:
    who = viewer()
    with store().read() as session:
        return serializers.of_item(session, who, *visible_result(session, who, name, submission_id, item))


def _run_scene(run_id: str, position: int | None = None) -> serializers.Scene:
    who = viewer()
    with store().read() as session:
        return serializers.of_run(session, who, visible_run(session, who, run_id), position)


def _tile(scene: serializers.Scene, layer: str, level: int, x: int, y: int) -> flask.Response:
    if layer not in scene.layers:
        raise NotFound("There is no such image that you may see.")
    pyramid = serializers.pyramid(store(), scene.layers[layer])
    # The browser asks each time, so that the policy is asked too, but gets the bytes only once.
    response = flask.Response(mimetype="image/webp", headers={"Cache-Control": "private, no-cache"})
    response.set_etag(pyramid.path.stem)
    if pyramid.path.stem in flask.request.if_none_match:
        response.status_code = 304
    else:
        response.data = pyramid.tile(level, x, y)
    return response


def _coloured_copy(scene: serializers.Scene, port: str) -> flask.Response:
    if not (image := scene.images.get(port)):
        raise NotFound("There is no such image that you may see.")
    path = serializers.coloured_copy(store(), image)
    return send_private(path, image.coloured_name, etag=path.stem)
