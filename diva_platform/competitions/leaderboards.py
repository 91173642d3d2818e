"""Which scores a leaderboard holds, and which of those are ranked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import contains_eager, joinedload, undefer

from diva_platform.competitions import phases, ranking
from diva_platform.store.database import Session
from diva_platform.store.models import Leaderboard, Score, Standing, Submission, SubmissionStatus

NO_SCORE = "It has no finite score"
NOT_FINAL = "It is not one of its team's final entries"
OUTDATED = "It awaits a re-score with the present truth and evaluator"
_IN_THE_RUNNING = Submission.status.not_in(SubmissionStatus.out_of_the_running())


@dataclass(frozen=True)
class Placed:
    standing: Standing
    place: ranking.Place | None = None
    # The entry that `place.lead` is about.
    next_submission_id: str | None = None
    # Why it has no place.
    unranked: str | None = None


def compared_with(leaderboard: Leaderboard) -> Leaderboard | None:
    phase = leaderboard.phase
    if phase.rules.compare_with is None:
        return None
    return phases.get_leaderboard(phases.get_phase(phase.competition, phase.rules.compare_with), leaderboard.task.name)


def has_entries(session: Session, leaderboard: Leaderboard) -> bool:
    return session.scalar(_standings([leaderboard]).with_only_columns(Standing.id).limit(1)) is not None


def placings(session: Session, leaderboard: Leaderboard, *beside: Leaderboard) -> list[Placed]:
    """Best first within each group, and then the unranked. The entries of `beside` are ranked among them."""
    query = _standings([leaderboard, *beside]).options(
        undefer(Standing.packed_resamples),
        contains_eager(Standing.score).contains_eager(Score.submission).options(joinedload(Submission.version)),
    )
    by_group: dict[str, list[Standing]] = defaultdict(list)
    for standing in session.scalars(query.order_by(Submission.created_at, Submission.id)):
        by_group[standing.group or ""].append(standing)
    finals = {submission_id for one in (leaderboard, *beside) for submission_id in final_entries(session, one)}
    return [placed for group in sorted(by_group) for placed in _place(by_group[group], leaderboard, finals)]


def final_entries(session: Session, leaderboard: Leaderboard) -> set[str]:
    """The submissions that count: of each team those that it has chosen, else its latest with a score."""
    query = sa.select(Submission.id, Submission.account_id, Submission.final).where(
        Submission.leaderboard_id == leaderboard.id,
        _IN_THE_RUNNING,
        Submission.final | Submission.scores.any(Score.current),
    )
    by_team: dict[int, dict[bool, list[str]]] = defaultdict(lambda: {True: [], False: []})
    for submission_id, account_id, chosen in session.execute(query.order_by(Submission.created_at.desc())):
        by_team[account_id][chosen].append(submission_id)
    limit = leaderboard.phase.rules.finals_per_team
    return {submission_id for own in by_team.values() for submission_id in (own[True] or own[False])[:limit]}


def _standings(leaderboards: Sequence[Leaderboard]) -> sa.Select[Standing]:
    query = sa.select(Standing).join(Score).join(Submission).where(Score.current, _IN_THE_RUNNING)
    return query.where(Submission.leaderboard_id.in_([one.id for one in leaderboards]))


def _place(standings: Sequence[Standing], leaderboard: Leaderboard, finals: set[str]) -> list[Placed]:
    ranked, contenders, unranked = [], [], []
    for standing in standings:
        if standing.score.versions != leaderboard.versions:
            unranked.append(Placed(standing, unranked=OUTDATED))
        elif standing.value is None:
            unranked.append(Placed(standing, unranked=NO_SCORE))
        elif standing.score.submission_id not in finals:
            unranked.append(Placed(standing, unranked=NOT_FINAL))
        else:
            ranked.append(standing)
            contenders.append(ranking.Contender(standing.value, standing.resamples))
    places = ranking.places(contenders, leaderboard.task.manifest.rank.better, ranked[0].item_count) if ranked else []
    return [
        Placed(ranked[place.contender], place, ranked[place.lead.over].score.submission_id if place.lead else None)
        for place in places
    ] + unranked
