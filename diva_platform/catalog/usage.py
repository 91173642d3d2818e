"""What the catalogue knows of a method from its runs, and which methods it lists."""

import statistics

import sqlalchemy as sa

from diva_platform.store.database import Session
from diva_platform.store.models import Method, MethodVersion, Purpose, Run, RunStatus

_RECENT_RUNS = 50


def usual_seconds(session: Session, version: MethodVersion) -> float | None:
    """The median of its recent calls and trials. A time on hidden items is never shown."""
    query = sa.select(Run.seconds).where(
        Run.version_id == version.id,
        Run.purpose.in_((Purpose.CALL, Purpose.TRIAL)),
        Run.status == RunStatus.SUCCEEDED,
        Run.item_list.is_(None),
        ~Run.cached,
    )
    times = session.scalars(query.order_by(Run.created_at.desc()).limit(_RECENT_RUNS)).all()
    return round(statistics.median(time or 0 for time in times), 2) if times else None


def search(*, evaluators: bool) -> sa.Select[Method]:
    """The methods that still answer. The caller adds the policy, and `search.matching` narrows them by words."""
    query = sa.select(Method).where(Method.is_evaluator == evaluators, Method.versions.any(~MethodVersion.withdrawn))
    return query.order_by(Method.name, Method.id)
