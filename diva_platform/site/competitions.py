"""A competition, its data, and taking part."""

import io
import zipfile
from functools import partial

import flask

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import store, viewer
from diva_platform.catalog import starters
from diva_platform.competitions import news, offers, phases, submissions, teams, ways
from diva_platform.files import results
from diva_platform.lookups import visible_competition
from diva_platform.manifests.model import Way
from diva_platform.serializers import competition_pages
from diva_platform.serializers import competitions as serializers
from diva_platform.serializers import datasets as dataset_serializers
from diva_platform.serializers import submissions as submission_serializers
from diva_platform.serializers import teams as team_serializers
from diva_platform.site import instructions
from diva_platform.site.rendering import PER_PAGE, render, rows
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Competition, Json, Leaderboard, Submission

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
        explained = _to_explain(who, competition)
        return render(
            "competition.html",
            latest=latest and competition_pages.news_item(competition, latest),
            warnings=competition_pages.missing_image_warnings(session, competition, *texts) if texts else [],
            competition=serializers.competition(session, who, competition),
            tasks=[_task(leaderboard) for leaderboard in pinned],
            datasets=[dataset_serializers.dataset(session, who, dataset) for dataset in used.values()],
            explained={
                "task": explained.task.name,
                "phase": explained.phase.name,
                "dataset": dataset_serializers.dataset(session, who, explained.split.dataset),
            },
            steps=instructions.write(session, explained),
            way_titles=instructions.TITLES,
            open_signup=store().settings.open_signup,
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
        team, account = teams.find(session, competition.id, who.id), session.get_one(Account, who.id)
        founds = team is None and not who.organizes(competition.id)
        refusal = offers.refusal_to_found(session, competition, account) if founds else None
        own = submissions.of_competition(competition).where(policy.own_submissions(who, competition))
        if chosen := flask.request.args.get("team"):
            own = own.where(Submission.account.has(name=chosen))
        newest_first = submission_serializers.for_a_list(own).order_by(None).order_by(Submission.created_at.desc())
        return render(
            "take_part.html",
            competition=serializers.competition(session, who, competition),
            team=team and team_serializers.team(session, team),
            inviting=[one.account.name for one in session.scalars(teams.inviting(competition, who.id).limit(PER_PAGE))],
            removable=[one.account.name for one in team.teammates if policy.may_remove(who, one)] if team else [],
            refusal_to_found=refusal and refusal.message,
            takes_part=not offers.refusal_of_team(session, who, competition, account),
            boards=_open_to(session, who, competition, account),
            default_phase=phases.phase_for_submitting(competition, None, team_id=who.team_in(competition.id)).name,
            way_titles=instructions.TITLES,
            on_behalf=[way for way in Way if who.organizer or ways.BY_NAME[way].open_to_organizers],
            chosen=chosen,
            found=rows(
                session, newest_first, partial(submission_serializers.submission, session, who, with_report=False)
            ),
        )


def _to_explain(who: Viewer, competition: Competition) -> Leaderboard:
    """The task and phase that the address asks for. By default, the first phase that is open, or else that will be."""
    asked, team_id = flask.request.args, who.team_in(competition.id)
    states = [phases.PhaseState.OPEN, phases.PhaseState.UPCOMING, phases.PhaseState.CLOSED]
    phase = min(
        competition.phases,
        key=lambda one: (one.name != asked.get("phase"), states.index(phases.state_of(one, team_id))),
    )
    return min(phase.leaderboards, key=lambda one: one.task.name != asked.get("task"))


def _open_to(session: Session, who: Viewer, competition: Competition, account: Account) -> list[Json]:
    """What the form offers for each task in each phase. An organizer may enter outside the dates."""
    organizes, team_id = who.organizes(competition.id), who.team_in(competition.id)
    return [
        {
            "task": leaderboard.task.name,
            "phase": phase.name,
            "ways": offers.usable_ways(leaderboard, for_organizer=organizes),
            "modes": phase.rules.modes,
            "refusal": (refusal := offers.refusal_to_enter(session, who, leaderboard, account)) and refusal.message,
            "result_files": results.expected(leaderboard.task.manifest),
            "online": instructions.online(leaderboard),
        }
        for phase in competition.phases
        if organizes or phases.state_of(phase, team_id) is phases.PhaseState.OPEN
        for leaderboard in phase.leaderboards
    ]


def _task(leaderboard: Leaderboard) -> Json:
    manifest = leaderboard.task.manifest
    boards = (one for phase in leaderboard.phase.competition.phases for one in phase.leaderboards)
    taken = {way for one in boards if one.task.name == manifest.name for way in offers.usable_ways(one)}
    return {
        "takes_programs": bool(taken - {Way.RESULTS}),
        "is_run_here": any(ways.BY_NAME[way].runs_method for way in taken),
        "name": manifest.name,
        "description": manifest.description,
        "arguments": manifest.arguments,
        "limits": manifest.limits,
        "rank": manifest.rank,
        "evaluator": manifest.evaluator,
    }
