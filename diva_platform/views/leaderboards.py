from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.competitions import leaderboards, phases
from diva_platform.store.database import Session
from diva_platform.store.models import Competition, Json, Leaderboard
from diva_platform.views import submissions
from diva_platform.views.common import method_link, moment


def choose(session: Session, viewer: Viewer, competition: Competition, task: str, phase: str | None) -> Leaderboard:
    """By default that of the last phase in which the viewer sees an entry."""
    if phase:
        return phases.get_leaderboard(phases.get_phase(competition, phase), task)
    candidates = [phases.get_leaderboard(one, task) for one in competition.phases]
    shown = (
        one for one in reversed(candidates) if policy.sees_scores(viewer, one) and leaderboards.placings(session, one)
    )
    return next(shown, candidates[0])


def leaderboard(session: Session, viewer: Viewer, shown: Leaderboard) -> Json:
    rank = shown.task.manifest.rank
    placings = leaderboards.placings(session, shown) if policy.sees_scores(viewer, shown) else []
    return {
        "competition": shown.phase.competition.name,
        "phase": shown.phase.name,
        "task": shown.task.name,
        "metric": rank.metric,
        "better": rank.better,
        "items": shown.split.item_count,
        "released": shown.phase.is_released,
        "entries": [_entry(viewer, shown, placed) for placed in placings],
    }


def _entry(viewer: Viewer, shown: Leaderboard, placed: leaderboards.Placed) -> Json:
    score = placed.standing.score
    submission, version = score.submission, score.submission.version
    breakdown = policy.sees_breakdown(viewer, shown, score)
    is_callable = version and not version.withdrawn and policy.sees_method(viewer, version.method)
    return {
        "rank": placed.rank,
        "team": submission.account.name,
        "method": submission.name,
        "version": version.number if version else None,
        "way": submission.way,
        "interval": placed.interval,
        **submissions.figures(placed.standing, breakdown=breakdown),
        **submissions.costs(score, breakdown=breakdown),
        "submission": submission.id,
        "submitted_at": moment(submission.created_at),
        "endpoint": method_link(version.method, version.number) if version and is_callable else None,
    }
