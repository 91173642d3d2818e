from functools import partial

import flask
from flask_smorest import Blueprint
from marshmallow import Schema, fields

from diva_platform.api.context import store, uploads_of, viewer
from diva_platform.api.downloads import send_stored
from diva_platform.api.fields import binary
from diva_platform.api.paging import PageSchema, paged
from diva_platform.competitions import page_images
from diva_platform.errors import Invalid
from diva_platform.lookups import organized_competition, visible_competition
from diva_platform.schemas.competition_pages import PageImagePageSchema, PageImageSchema
from diva_platform.schemas.files import FILE
from diva_platform.serializers import competition_pages as serializers
from diva_platform.store.models import Json

routes = Blueprint(
    "page_images",
    __name__,
    url_prefix="/api/competitions/<name>/images",
    description="The images in a competition's description, rules and news.",
)


class NewImageSchema(Schema):
    file = binary(f"A PNG, JPEG, GIF or WebP file of up to {page_images.MAX_MB} MB. Its name becomes the image's.")


class ReplacingSchema(Schema):
    replace = fields.Boolean(
        load_default=False,
        metadata={"description": "Replace an image of the same name. By default, the new one's name gets a number."},
    )


@routes.post("")
@routes.arguments(ReplacingSchema, location="query")
@routes.doc(requestBody={"required": True, "content": {"multipart/form-data": {"schema": NewImageSchema}}})
@routes.response(201, PageImageSchema)
def add_page_image(query: Json, name: str) -> Json:
    """Upload an image, which Markdown then shows by its name. Whoever sees the competition can fetch it."""
    who = viewer()
    with store().read() as session:
        organized_competition(session, who, name, "add an image")
    if len(uploads := uploads_of("file")) != 1:
        raise Invalid("Send one image, as the field `file` of a multipart form.")
    image, file = page_images.store_file(store(), who, uploads[0].name, uploads[0].path)
    with store().write() as session:
        competition = organized_competition(session, who, name, "add an image")
        return serializers.image(competition, page_images.add(session, who, competition, image, file, **query))


@routes.get("")
@routes.arguments(PageSchema, location="query")
@routes.response(200, PageImagePageSchema)
def list_page_images(paging: Json, name: str) -> Json:
    """The competition's images, for its organizers."""
    who = viewer()
    with store().read() as session:
        competition = organized_competition(session, who, name, "list its images")
        query = page_images.of_competition(competition)
        return paged(session, "images", query, paging, partial(serializers.image, competition))


@routes.get("/<image>")
@routes.doc(responses=FILE)
def get_page_image(name: str, image: str) -> flask.Response:
    """One image."""
    who = viewer()
    with store().read() as session:
        file = page_images.get(session, visible_competition(session, who, name), image).file
    return send_stored(store().blobs, file)


@routes.delete("/<image>")
@routes.response(204)
def delete_page_image(name: str, image: str) -> None:
    """Delete an image, even if a text still shows it."""
    who = viewer()
    with store().write() as session:
        page_images.delete(session, who, organized_competition(session, who, name, "delete an image"), image)
