"""Which scores a leaderboard holds, and which of those are ranked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import contains_eager, joinedload, undefer

from diva_platform.competitions import finals, phases, ranking, statuses
from diva_platform.store.database import Session
from diva_platform.store.models import Leaderboard, Score, Scoring, Submission

NO_SCORE = "It has no finite score"
NOT_FINAL = "It is not one of its team's final entries"
OUTDATED = "It awaits a re-score with the present truth and evaluator"
BASELINE = "It is a baseline"
_IN_THE_RUNNING = Submission.status.in_(statuses.IN_THE_RUNNING)


@dataclass(frozen=True)
class Placed:
    score: Score
    place: ranking.Place | None = None
    # The entry that `place.lead` is about.
    next_submission_id: str | None = None
    # Why it has no place.
    unranked: str | None = None
    # A baseline has one too.
    interval: ranking.Interval | None = None


def compared_with(leaderboard: Leaderboard) -> Leaderboard | None:
    phase = leaderboard.phase
    if phase.rules.compare_with is None:
        return None
    return phases.get_leaderboard(phases.get_phase(phase.competition, phase.rules.compare_with), leaderboard.task.name)


def has_entries(session: Session, leaderboard: Leaderboard) -> bool:
    return session.scalar(_scores([leaderboard]).with_only_columns(Score.id).limit(1)) is not None


def placings(session: Session, leaderboard: Leaderboard, *beside: Leaderboard) -> list[Placed]:
    """Within each group the best first, baselines among them, and then the other unranked.

    The entries of `beside` are ranked among them.
    """
    query = _scores([leaderboard, *beside]).options(
        undefer(Score.packed_resamples),
        contains_eager(Score.scoring).contains_eager(Scoring.submission).options(joinedload(Submission.version)),
    )
    by_group: dict[str, list[Score]] = defaultdict(list)
    scores = session.scalars(query.order_by(Submission.created_at, Submission.id)).all()
    for score in scores:
        by_group[score.group or ""].append(score)
    counted = {score for one in (leaderboard, *beside) for score in finals.among(session, one, scores)}
    return [placed for group in sorted(by_group) for placed in _place(by_group[group], leaderboard, counted)]


def too_few_items(subject: str, count: int) -> str:
    return (
        f"{subject} has too few items ({count}, where {ranking.MIN_ITEMS} are needed) to tell a lead from luck. "
        "Its intervals and ranges of ranks are too narrow."
    )


def _scores(leaderboards: Sequence[Leaderboard]) -> sa.Select[Score]:
    query = sa.select(Score).join(Scoring).join(Submission).where(Scoring.current, _IN_THE_RUNNING)
    return query.where(Submission.leaderboard_id.in_([one.id for one in leaderboards]))


def _place(scores: Sequence[Score], leaderboard: Leaderboard, counted: set[Score]) -> list[Placed]:
    ranked, contenders, baselines, unranked = [], [], [], []
    for score in scores:
        if score.scoring.versions != leaderboard.versions:
            unranked.append(Placed(score, unranked=OUTDATED))
        elif score.value is None:
            unranked.append(Placed(score, unranked=NO_SCORE))
        elif score.scoring.submission.baseline:
            interval = ranking.own_interval(ranking.Contender(score.value, score.resamples), score.item_count)
            baselines.append(Placed(score, unranked=BASELINE, interval=interval))
        elif score not in counted:
            unranked.append(Placed(score, unranked=NOT_FINAL))
        else:
            ranked.append(score)
            contenders.append(ranking.Contender(score.value, score.resamples))
    better = leaderboard.task.manifest.rank.better
    listed = [
        Placed(
            ranked[place.contender],
            place,
            ranked[place.lead.over].scoring.submission_id if place.lead else None,
            interval=place.interval,
        )
        for place in (ranking.places(contenders, better, ranked[0].item_count) if ranked else [])
    ] + baselines
    # The sort is stable, so a baseline comes after the teams that equal it.
    positions = ranking.ranks_of(np.array([one.score.value for one in listed], dtype=float), better)
    return [listed[index] for index in np.argsort(positions, kind="stable")] + unranked
