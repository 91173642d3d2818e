"""What the catalogue knows of a method from its runs, and finding one in it."""

import statistics

import sqlalchemy as sa

from diva_platform.store.database import Session
from diva_platform.store.models import Account, Method, MethodVersion, Purpose, Run, RunStatus

_RECENT_RUNS = 50
_SEARCHED = ("description", "authors", "task", "licence", "citation")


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


def search(words: str = "", *, evaluators: bool = False) -> sa.Select[Method]:
    """The methods that still answer and hold every word in their name or description. The caller adds the policy."""
    query = sa.select(Method).where(Method.is_evaluator == evaluators, Method.versions.any(~MethodVersion.withdrawn))
    for word in words.split():
        # Only what every viewer of a method sees is searched, or the search would reveal images and commands.
        described = (MethodVersion.document[key].as_string().icontains(word, autoescape=True) for key in _SEARCHED)
        query = query.where(
            Method.name.icontains(word, autoescape=True)
            | Method.owner.has(Account.name.icontains(word, autoescape=True))
            | Method.versions.any(sa.or_(*described))
        )
    return query.order_by(Method.name, Method.id)
