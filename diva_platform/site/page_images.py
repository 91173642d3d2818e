"""Where organizers see, replace and delete the images of a competition's page."""

from functools import partial

import flask

from diva_platform.api.context import store, viewer
from diva_platform.competitions import page_images
from diva_platform.lookups import organized_competition
from diva_platform.serializers import competition_pages, competitions
from diva_platform.site.rendering import render, rows

pages = flask.Blueprint("page_images", __name__)


@pages.get("/competitions/<name>/images")
def listing(name: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        competition = organized_competition(session, who, name, "list its images")
        query, most = page_images.of_competition(competition), page_images.MAX_PER_COMPETITION
        return render(
            "page_images.html",
            competition=competitions.competition(session, who, competition),
            found=rows(session, query, partial(competition_pages.image, competition), most),
            most=most,
            max_mb=page_images.MAX_MB,
        )
