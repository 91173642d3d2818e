"""The organizer's pages."""

from functools import partial

import flask
import sqlalchemy as sa

from diva_platform import policy
from diva_platform.accounts import BUNDLED
from diva_platform.api.context import store, viewer
from diva_platform.competitions import batches, phase_actions, teams
from diva_platform.lookups import organized_competition
from diva_platform.operations.status import of_server
from diva_platform.schemas.accounts import AccountSchema, AuditEntrySchema
from diva_platform.schemas.system import ServerStatusSchema
from diva_platform.serializers import competitions as serializers
from diva_platform.serializers import teams as team_serializers
from diva_platform.site.rendering import render, rows
from diva_platform.store import audit
from diva_platform.store.models import Account, AuditEntry, Team, TeamStatus

pages = flask.Blueprint("organizing", __name__)
RECENT_BATCHES = 5


@pages.get("/competitions/<name>/organize")
def organize(name: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        competition = organized_competition(session, who, name, "run a competition")
        pending_first = (
            teams.of_competition(competition).order_by(None).order_by(Team.status != TeamStatus.PENDING, Team.id)
        )
        recent = batches.of_competition(competition).limit(RECENT_BATCHES)
        return render(
            "organize.html",
            competition=serializers.competition(session, who, competition),
            found=rows(session, pending_first, partial(team_serializers.team, session)),
            over=[one.name for one in competition.phases if phase_actions.is_over(session, one)],
            release_warnings={one.name: phase_actions.release_warnings(session, one) for one in competition.phases},
            batches=[serializers.batch(session, who, one, compare=False) for one in session.scalars(recent).all()],
        )


@pages.get("/competitions/<name>/batches/<batch_id>")
def batch(name: str, batch_id: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        competition = organized_competition(session, who, name, "watch batches")
        result = serializers.batch(session, who, batches.get(session, competition, batch_id))
        return render("batch.html", competition=serializers.competition(session, who, competition), batch=result)


@pages.get("/competitions/<name>/audit")
def audit_log(name: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        competition = organized_competition(session, who, name, "read its audit log")
        query = audit.search(action=flask.request.args.get("action") or None)
        found = rows(session, query.where(AuditEntry.competition_id == competition.id), AuditEntrySchema.of)
        return render("audit.html", competition=serializers.competition(session, who, competition), found=found)


@pages.get("/accounts")
def accounts() -> flask.Response:
    policy.require_organizer(viewer(), "list accounts")
    words = flask.request.args.get("q", "").strip()[:200]
    query = sa.select(Account).where(Account.name.icontains(words, autoescape=True), Account.name != BUNDLED)
    with store().read() as session:
        return render("accounts.html", found=rows(session, query.order_by(Account.name), AccountSchema.of), words=words)


@pages.get("/status")
def status() -> flask.Response:
    policy.require_organizer(viewer(), "see the server's status")
    with store().read() as session:
        return render("status.html", server=ServerStatusSchema.of(of_server(session)))
