import flask
from flask_smorest import Blueprint
from marshmallow import Schema

from diva_platform import policy
from diva_platform.api import fields
from diva_platform.api.context import store, viewer
from diva_platform.lookups import organized_competition
from diva_platform.schemas.competition_pages import PreviewSchema
from diva_platform.serializers import competition_pages, markdown
from diva_platform.store.models import Json

routes = Blueprint("markdown", __name__, url_prefix="/api/markdown", description="Previews of an organizer's texts.")


class MarkdownSchema(Schema):
    text = fields.text(100_000, required=True)
    competition = fields.text(description="The competition whose images the text shows.")


@routes.post("")
@routes.arguments(MarkdownSchema)
@routes.response(200, PreviewSchema)
def preview_markdown(body: Json) -> Json:
    """Render a description, rules or news as the site would. Nothing is stored."""
    who, name, warnings = viewer(), body.get("competition", ""), []
    if name:
        with store().read() as session:
            competition = organized_competition(session, who, name, "preview its texts")
            warnings = competition_pages.missing_image_warnings(session, competition, body["text"])
    elif not who.competitions:
        policy.require_host(who, "preview a text")
    html = markdown.to_html(body["text"], competition=name, root=flask.request.script_root)
    return {"html": str(html), "warnings": warnings}
