import sqlalchemy as sa

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.competitions import item_reports, item_results
from diva_platform.serializers import methods, provenance, runs
from diva_platform.serializers.common import link, moment
from diva_platform.store.database import Session
from diva_platform.store.models import (
    ItemResult,
    Json,
    Run,
    RunStatus,
    Score,
    Scoring,
    ScoringStatus,
    Submission,
    SubmissionStatus,
)


def submission(session: Session, viewer: Viewer, shown: Submission, *, with_report: bool = True) -> Json:
    """For a viewer who may see the submission. The report is that of the check of its result files."""
    leaderboard, version, current = shown.leaderboard, shown.version, shown.current_scoring
    competition = leaderboard.phase.competition.name
    view = {
        "id": shown.id,
        "url": link("competitions", competition, "submissions", shown.id),
        "competition": competition,
        "phase": leaderboard.phase.name,
        "task": leaderboard.task.name,
        "team": shown.account.name,
        "way": shown.way,
        "method": shown.name,
        "version": version.number if version else None,
        "description": shown.description if policy.sees_description(viewer, shown) else "",
        "status": shown.status,
        "final": shown.final and shown.status not in SubmissionStatus.out_of_the_running(),
        "created_at": moment(shown.created_at),
        "score": scoring(session, viewer, current) if current and policy.sees_scores(viewer, leaderboard) else None,
        **(methods.inside(viewer, version) if version else {}),
    }
    if policy.acts_for(viewer, shown.account_id):
        trial = shown.trial_run
        view["error"] = _error(session, viewer, shown)
        is_seen = trial and policy.sees_run(session, viewer, trial)
        view["trial"] = runs.run(session, viewer, trial, with_report=with_report) if trial and is_seen else None
        view["queue_position"] = _queue_position(session, shown)
    return view


def scoring(session: Session, viewer: Viewer, shown: Scoring) -> Json:
    """For a viewer who may see its leaderboard's scores. Where groups are ranked apart, `rankings` has each."""
    breakdown = policy.sees_breakdown(viewer, shown.submission.leaderboard, shown)
    rankings = [figures(score, breakdown=breakdown) for score in shown.scores]
    return {
        "metric": shown.task.manifest.rank.metric,
        **(rankings[0] if len(rankings) == 1 else {"score": None}),
        "rankings": rankings,
        **costs(shown, breakdown=breakdown),
        "scored_at": moment(shown.finished_at),
        "current": shown.current,
        "verification": shown.verification,
        "provenance": provenance.of_scoring(session, viewer, shown),
    }


def figures(score: Score, *, breakdown: bool) -> Json:
    overall = {"group": score.group, "score": score.value, "metrics": score.metrics}
    return overall | {"groups": score.groups, "classes": score.classes} if breakdown else overall


def costs(shown: Scoring, *, breakdown: bool) -> Json:
    spent = {"seconds": shown.seconds, "peak_memory_bytes": shown.peak_memory_bytes} if breakdown else {}
    return {"failures": shown.failures, **spent}


def reports(session: Session, shown: Scoring) -> list[Json]:
    """For a viewer who may see the items."""
    return [session.store.blobs.read_json(score.report) for score in shown.scores if score.report]


def summaries(session: Session, shown: Scoring) -> list[Json]:
    """The same without their items."""
    return [session.store.blobs.read_json(score.summary) for score in shown.scores if score.summary]


def items(session: Session, viewer: Viewer, shown: Scoring, results: list[ItemResult]) -> list[Json]:
    """For a viewer who may see the items."""
    with_outputs = policy.sees_outputs(session, viewer, shown)
    address = (
        "competitions",
        shown.submission.leaderboard.phase.competition.name,
        "submissions",
        shown.submission_id,
    )
    views = []
    for result in results:
        name = result.item.name
        own = item_reports.of_result(result)
        view = {
            "id": name,
            "group": result.item.group,
            "metrics": own.get("metrics", {}),
            "details": own.get("details", {}),
            "error": result.error_code or own.get("error"),
        }
        if with_outputs:
            view["run_url"] = link("runs", result.run_id) if result.run_id else None
            view["outputs"] = {
                port: runs.stored_file(session.store.blobs, stored, *address, "items", name, "outputs", port)
                for port, stored in result.outputs.items()
            }
        views.append(view)
    return views


def _error(session: Session, viewer: Viewer, shown: Submission) -> Json | None:
    if not shown.error:
        return None
    if not policy.sees_trial_error(session, viewer, shown):
        dataset = shown.leaderboard.split.dataset.name
        message = (
            "The trial on a public item failed, and no quota was used. The cause and the log may quote that item, so "
            f"they need access to its dataset. Run 'diva download {dataset} --accept-terms'."
        )
        return {"code": shown.error["code"], "message": message}
    hidden = () if policy.sees_error_details(viewer, shown) else ("details",)
    return {key: value for key, value in shown.error.items() if key not in hidden}


def _queue_position(session: Session, shown: Submission) -> int | None:
    """Until its first run starts. It counts submissions, since a count of runs would time each hidden item."""
    if not shown.scorings or shown.scorings[-1].verification:
        return None
    first = session.scalar(item_results.of_scoring(shown.scorings[-1]).with_only_columns(ItemResult.run_id).limit(1))
    if session.scalar(sa.select(Run.status).where(Run.id == first)) is not RunStatus.QUEUED:
        return None
    ahead = sa.select(sa.func.count()).where(
        Scoring.status == ScoringStatus.RUNNING, Scoring.id < shown.scorings[-1].id
    )
    return session.execute(ahead).scalar_one() + 1
