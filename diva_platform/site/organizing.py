"""The organizer's pages."""

import flask
import sqlalchemy as sa

from diva_platform import policy
from diva_platform.api import replies
from diva_platform.api.context import store, viewer
from diva_platform.competitions import batches, phases, teams
from diva_platform.site.rendering import paging, render
from diva_platform.store.models import Batch, Team, TeamStatus
from diva_platform.views import competitions as views
from diva_platform.views import status as status_views

pages = flask.Blueprint("organizing", __name__)
RECENT_BATCHES = 5


@pages.get("/competitions/<name>/organize")
def organize(name: str) -> flask.Response:
    policy.require_organizer(who := viewer(), "run a competition")
    with store().read() as session:
        competition = phases.get_competition(session, name)
        pending_first = (
            teams.of_competition(competition).order_by(None).order_by(Team.status != TeamStatus.PENDING, Team.id)
        )
        recent = sa.select(Batch).where(Batch.competition == competition).order_by(Batch.created_at.desc())
        return render(
            "organize.html",
            competition=views.competition(session, who, competition),
            found=replies.paged("rows", replies.page_of_query(session, pending_first, paging()), views.team),
            batches=[
                views.batch(session, one, compare=False) for one in session.scalars(recent.limit(RECENT_BATCHES)).all()
            ],
        )


@pages.get("/competitions/<name>/batches/<batch_id>")
def batch(name: str, batch_id: str) -> flask.Response:
    policy.require_organizer(who := viewer(), "watch batches")
    with store().read() as session:
        competition = phases.get_competition(session, name)
        view = views.batch(session, batches.get(session, competition, batch_id))
        return render("batch.html", competition=views.competition(session, who, competition), batch=view)


@pages.get("/status")
def status() -> flask.Response:
    policy.require_organizer(viewer(), "see the server's status")
    with store().read() as session:
        return render("status.html", server=status_views.status(session))
