"""Which scores a leaderboard holds, and in what order."""

from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import contains_eager, joinedload, undefer

from diva_platform.store.database import Session
from diva_platform.store.models import Leaderboard, Score, Standing, Submission, SubmissionStatus


@dataclass(frozen=True)
class Placed:
    standing: Standing
    rank: int | None
    interval: tuple[float, float] | None


def placings(session: Session, leaderboard: Leaderboard) -> list[Placed]:
    """Best first within each group. Equal scores share a rank, and an entry without a score has none."""
    query = (
        sa.select(Standing)
        .join(Score)
        .join(Submission)
        .where(Submission.leaderboard_id == leaderboard.id, Score.current)
        .where(Submission.status.not_in((SubmissionStatus.WITHDRAWN, SubmissionStatus.DISQUALIFIED)))
        .order_by(Submission.created_at)
        .options(
            undefer(Standing.resamples),
            contains_eager(Standing.score).contains_eager(Score.submission).options(joinedload(Submission.version)),
        )
    )
    sign = -1 if leaderboard.task.manifest.rank.better == "higher" else 1
    standings = sorted(
        session.scalars(query), key=lambda one: (one.group or "", one.value is None, sign * (one.value or 0))
    )
    placed = []
    for standing in standings:
        rivals = [other.value for other in standings if other.group == standing.group]
        rank = None if standing.value is None else rivals.index(standing.value) + 1
        placed.append(Placed(standing, rank, _interval(standing)))
    return placed


def _interval(standing: Standing) -> tuple[float, float] | None:
    known = [value for value in standing.resamples or () if value is not None]
    if not known:
        return None
    low, high = np.percentile(known, [2.5, 97.5])
    return float(low), float(high)
