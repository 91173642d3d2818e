"""The audit log, which records who did what."""

from datetime import timedelta
from typing import Protocol

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.store.database import Session
from diva_platform.store.models import AuditEntry


class Actor(Protocol):
    @property
    def name(self) -> str: ...


def record(
    session: Session, actor: Actor, action: str, subject: str, *, competition_id: int | None = None, **details: object
) -> None:
    """With a `competition_id`, that competition's organizers may read the entry."""
    session.add(
        AuditEntry(actor=actor.name, action=action, subject=subject, details=details, competition_id=competition_id)
    )


def search(*, actor: str | None = None, action: str | None = None, subject: str | None = None) -> sa.Select[AuditEntry]:
    """Returns a query for the matching entries, newest first."""
    wanted = {"actor": actor, "action": action, "subject": subject}
    query = sa.select(AuditEntry).filter_by(**{key: value for key, value in wanted.items() if value is not None})
    return query.order_by(AuditEntry.id.desc())


def count(
    session: Session, action: str, *, within: timedelta, subject: str | None = None, actor: str | None = None
) -> int:
    query = search(action=action, subject=subject, actor=actor).where(AuditEntry.at > clock.now() - within)
    return session.execute(query.order_by(None).with_only_columns(sa.func.count(AuditEntry.id))).scalar_one()
