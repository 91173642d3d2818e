"""A competition's news, and its feed."""

from functools import partial

import flask
from werkzeug.wrappers import Response

from diva_platform.api.context import store, viewer
from diva_platform.competitions import news
from diva_platform.lookups import visible_competition
from diva_platform.serializers import competition_pages, competitions, feeds
from diva_platform.site.rendering import render, rows

pages = flask.Blueprint("news", __name__)
ITEMS_AT_ONCE = 20


@pages.get("/competitions/<name>/news")
def listing(name: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        competition = visible_competition(session, who, name)
        serialize = partial(competition_pages.news_item, competition)
        found = rows(session, news.newest_first(competition), serialize, ITEMS_AT_ONCE)
        shown = competitions.competition(session, who, competition)
    return render("news.html", competition=shown, found=found)


@pages.get("/competitions/<name>/news/<news_id>")
def item(name: str, news_id: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        competition = visible_competition(session, who, name)
        found = competition_pages.news_item(competition, news.get(session, competition, news_id))
        shown = competitions.competition(session, who, competition)
    return render("news_item.html", competition=shown, item=found)


@pages.get("/competitions/<name>/news.atom")
def feed(name: str) -> Response:
    who = viewer()
    with store().read() as session:
        competition = visible_competition(session, who, name)
        items = session.scalars(news.newest_first(competition).limit(ITEMS_AT_ONCE)).all()
    headers = {"Content-Security-Policy": "default-src 'none'; sandbox", "Cache-Control": "private, no-cache"}
    document = feeds.atom(competition, items, flask.request.url_root.rstrip("/"))
    response = flask.Response(document, mimetype=feeds.MEDIA_TYPE, headers=headers)
    response.add_etag()
    return response.make_conditional(flask.request)
