"""Finds the submission that a run was made for."""

import sqlalchemy as sa

from diva_platform.store.database import Session
from diva_platform.store.models import Drawing, ItemResult, Run, Score, Scoring, Submission

_RUN = sa.bindparam("run_id", type_=sa.String)
_SCORINGS = sa.union_all(
    sa.select(ItemResult.scoring_id).where(ItemResult.run_id == _RUN),
    sa.select(ItemResult.scoring_id).where(ItemResult.evaluation_id == _RUN),
    sa.select(Score.scoring_id).where(Score.evaluation_id == _RUN),
    sa.select(Drawing.scoring_id).where(Drawing.run_id == _RUN),
)
_SUBMISSION = sa.union_all(
    sa.select(Submission.id).where(Submission.trial_run_id == _RUN),
    sa.select(Submission.id).where(Submission.trial_evaluation_id == _RUN),
    sa.select(Scoring.submission_id).where(Scoring.id.in_(_SCORINGS)),
).limit(1)


def submission_of(session: Session, run: Run) -> Submission | None:
    """A pipeline's step belongs where its pipeline does. A call belongs to none."""
    submission_id = session.scalar(_SUBMISSION, {"run_id": run.parent_id or run.id})
    return session.get_one(Submission, submission_id) if submission_id else None
