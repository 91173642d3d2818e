"""Who did what."""

from typing import Protocol

from diva_platform.store.database import Session
from diva_platform.store.models import AuditEntry


class Actor(Protocol):
    @property
    def name(self) -> str: ...


def record(session: Session, actor: Actor, action: str, subject: str, **details: object) -> None:
    session.add(AuditEntry(actor=actor.name, action=action, subject=subject, details=details))
