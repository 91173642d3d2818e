"""A competition, its data, and taking part."""

import io
import zipfile
from functools import partial

import flask

from diva_platform import policy
from diva_platform.api.context import store, viewer
from diva_platform.catalog import starters
from diva_platform.competitions import news, phases, submissions, teams
from diva_platform.lookups import visible_competition
from diva_platform.serializers import competition_pages
from diva_platform.serializers import competitions as serializers
from diva_platform.serializers import datasets as dataset_serializers
from diva_platform.serializers import submissions as submission_serializers
from diva_platform.serializers import teams as team_serializers
from diva_platform.site.rendering import PER_PAGE, render, rows
from diva_platform.store.models import Json, Leaderboard, Submission

pages = flask.Blueprint("competitions", __name__)


@pages.get("/")
def home() -> flask.Response:
    who = viewer()
    with store().read() as session:
        query = phases.newest_first().where(policy.visible_competitions(who))
        return render("home.html", found=rows(session, query, partial(serializers.competition, session, who)))


@pages.get("/competitions/<name>")
def overview(name: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        competition = visible_competition(session, who, name)
        pinned = phases.phase_for_submitting(competition, None).leaderboards
        used = {one.split.dataset.name: one.split.dataset for one in pinned}
        latest = session.scalar(news.newest_first(competition).limit(1))
        texts = (competition.manifest.description, competition.manifest.rules) if who.organizes(competition.id) else ()
        return render(
            "competition.html",
            latest=latest and competition_pages.news_item(competition, latest),
            warnings=competition_pages.missing_image_warnings(session, competition, *texts) if texts else [],
            competition=serializers.competition(session, who, competition),
            tasks=[_task(leaderboard) for leaderboard in pinned],
            datasets=[dataset_serializers.dataset(session, who, dataset) for dataset in used.values()],
        )


@pages.get("/competitions/<name>/starters/<task>.zip")
def starter_kit(name: str, task: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        phase = phases.phase_for_submitting(visible_competition(session, who, name), None)
        files = starters.kit(phases.get_leaderboard(phase, task).task.manifest, store().settings.base_image)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for file, text in files.items():
            archive.writestr(f"my-method/{file}", text)
    stream.seek(0)
    return flask.send_file(stream, as_attachment=True, download_name=f"{task}-starter.zip")


@pages.get("/competitions/<name>/submissions")
def take_part(name: str) -> flask.Response:
    policy.require_account(who := viewer())
    with store().read() as session:
        competition = visible_competition(session, who, name)
        team = teams.find(session, competition.id, who.id)
        own = submissions.of_competition(competition).where(policy.own_submissions(who, competition))
        if chosen := flask.request.args.get("team"):
            own = own.where(Submission.account.has(name=chosen))
        newest_first = own.order_by(None).order_by(Submission.created_at.desc())
        return render(
            "take_part.html",
            competition=serializers.competition(session, who, competition),
            team=team and team_serializers.team(session, team),
            inviting=[one.account.name for one in session.scalars(teams.inviting(competition, who.id).limit(PER_PAGE))],
            chosen=chosen,
            found=rows(
                session, newest_first, partial(submission_serializers.submission, session, who, with_report=False)
            ),
        )


def _task(leaderboard: Leaderboard) -> Json:
    manifest = leaderboard.task.manifest
    return {
        "name": manifest.name,
        "description": manifest.description,
        "arguments": manifest.arguments,
        "limits": manifest.limits,
        "rank": manifest.rank,
        "evaluator": manifest.evaluator,
    }
