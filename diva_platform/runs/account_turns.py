"""Accounts take turns in each lane, also when one of them has runs that do not end."""

from datetime import timedelta

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.runs.shares import PATIENCE_SECONDS
from diva_platform.store.database import Session
from diva_platform.store.models import Run, RunStatus

FIRST_PRIORITY = 1
# Anonymous callers count as one account.
_ACCOUNT = sa.func.coalesce(Run.account_id, 0)


def next_turn(session: Session, run: Run) -> int:
    """The priority with which to queue it.

    An account's runs stand two apart, and its first goes just behind the head. So a newcomer falls between the runs of
    those that filled the queue, and the head always moves on, however quickly newcomers come.
    """
    queued = (Run.status == RunStatus.QUEUED, Run.lane == run.lane)
    head = sa.select(sa.func.min(Run.priority)).where(*queued).scalar_subquery()
    own_last = sa.select(sa.func.max(Run.priority)).where(*queued, Run.account_id == run.account_id).scalar_subquery()
    return int(session.execute(sa.select(sa.func.coalesce(own_last + 2, head + 1, FIRST_PRIORITY))).scalar_one())


def must_give_way(session: Session, run: Run) -> bool:
    """Whether its account has a long run under way, while an account that has none waits behind it."""
    long_ago = clock.now() - timedelta(seconds=PATIENCE_SECONDS)
    holders = session.scalars(_running_accounts(run).where(Run.started_at < long_ago)).all()
    if (run.account_id or 0) not in holders:
        return False
    behind = (Run.status == RunStatus.QUEUED, Run.lane == run.lane, Run.priority >= run.priority)
    return session.scalar(sa.select(Run.id).where(*behind, _ACCOUNT.not_in(holders)).limit(1)) is not None


def has_a_place(session: Session, run: Run) -> bool:
    """Whether any worker is carrying out a run of its account in its lane."""
    return (run.account_id or 0) in session.scalars(_running_accounts(run)).all()


def _running_accounts(run: Run) -> sa.Select[int]:
    # A pipeline's own run has no worker, and takes no room.
    running = (Run.status == RunStatus.RUNNING, Run.lane == run.lane, Run.worker.is_not(None))
    return sa.select(_ACCOUNT).where(*running).distinct()
