from functools import partial

from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate

from diva_platform import policy
from diva_platform.api import fields as shared
from diva_platform.api.context import store, viewer
from diva_platform.api.paging import PageSchema, paged
from diva_platform.competitions import news
from diva_platform.lookups import organized_competition, visible_competition
from diva_platform.schemas.competition_pages import NewsItemSchema, NewsPageSchema, PostedNewsItemSchema
from diva_platform.serializers import competition_pages as serializers
from diva_platform.store.models import Competition, Json, NewsItem

routes = Blueprint("news", __name__, url_prefix="/api/competitions/<name>/news", description="A competition's news.")


class NewsQuerySchema(PageSchema):
    unseen = fields.Boolean(
        load_default=False, metadata={"description": "Only what the caller has not marked as seen."}
    )


class NewNewsItemSchema(Schema):
    title = shared.text(required=True)
    text = shared.text(news.MAX_TEXT_CHARACTERS, "Markdown.", load_default="")


class NewsChangeSchema(Schema):
    title = shared.text()
    text = shared.text(news.MAX_TEXT_CHARACTERS, "Markdown.")


class SeenNewsSchema(Schema):
    ids = fields.List(shared.text(), required=True, validate=validate.Length(max=news.MAX_PER_COMPETITION))


@routes.get("")
@routes.arguments(NewsQuerySchema, location="query")
@routes.response(200, NewsPageSchema)
def list_news(query: Json, name: str) -> Json:
    """The news, newest first. Its Atom feed is at /competitions/{name}/news.atom."""
    who = viewer()
    with store().read() as session:
        found = visible_competition(session, who, name)
        items = news.unseen(found, policy.require_account(who)) if query["unseen"] else news.newest_first(found)
        return paged(session, "news", items, query, partial(serializers.news_item, found))


@routes.post("")
@routes.arguments(NewNewsItemSchema)
@routes.response(201, PostedNewsItemSchema)
def post_news(body: Json, name: str) -> Json:
    """Post a news item, dated now."""
    who = viewer()
    with store().write() as session:
        competition = organized_competition(session, who, name, "post news")
        item = news.post(session, who, competition, **body)
    return _with_warnings(competition, item)


@routes.post("/seen")
@routes.arguments(SeenNewsSchema)
@routes.response(204)
def mark_news_seen(body: Json, name: str) -> None:
    """Note that the caller has been shown these items."""
    account_id = policy.require_account(who := viewer())
    with store().write() as session:
        news.mark_seen(session, visible_competition(session, who, name), account_id, body["ids"])


@routes.get("/<news_id>")
@routes.response(200, NewsItemSchema)
def get_news_item(name: str, news_id: str) -> Json:
    """One news item."""
    who = viewer()
    with store().read() as session:
        competition = visible_competition(session, who, name)
        return serializers.news_item(competition, news.get(session, competition, news_id))


@routes.patch("/<news_id>")
@routes.arguments(NewsChangeSchema)
@routes.response(200, PostedNewsItemSchema)
def edit_news_item(body: Json, name: str, news_id: str) -> Json:
    """Change a news item. It keeps its date, and `diva submit` does not show it again."""
    who = viewer()
    with store().write() as session:
        competition = organized_competition(session, who, name, "edit news")
        item = news.edit(session, who, competition, news_id, **body)
    return _with_warnings(competition, item)


@routes.delete("/<news_id>")
@routes.response(204)
def delete_news_item(name: str, news_id: str) -> None:
    """Delete a news item. The audit log keeps its text."""
    who = viewer()
    with store().write() as session:
        news.delete(session, who, organized_competition(session, who, name, "delete news"), news_id)


def _with_warnings(competition: Competition, item: NewsItem) -> Json:
    with store().read() as session:
        warnings = serializers.missing_image_warnings(session, competition, item.text)
    return serializers.news_item(competition, item) | {"warnings": warnings}
