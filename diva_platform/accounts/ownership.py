"""Who owns a dataset, a task or an evaluator: whoever added its first version. A bundled name is the server's."""

from collections.abc import Sequence
from datetime import timedelta

from diva_platform.accounts import Viewer
from diva_platform.errors import Forbidden, TooMany
from diva_platform.store import audit
from diva_platform.store.database import Session
from diva_platform.store.models import Account, DatasetVersion, MethodVersion, TaskVersion

MAX_ADDED_PER_HOUR = 200
# All the versions under one name, oldest first.
Versions = Sequence[DatasetVersion] | Sequence[TaskVersion] | Sequence[MethodVersion]


def owner_id(versions: Versions) -> int | None:
    # A release may bundle a name that a host had taken.
    return versions[0].added_by_id if versions and all(one.added_by_id for one in versions) else None


def require_own(actor: Viewer | Account, kind: str, name: str, versions: Versions) -> None:
    """Ask it in the transaction that adds a version, so that two hosts cannot take one name."""
    if versions and not actor.organizer and owner_id(versions) != actor.id:
        raise taken(kind, name)


def taken(kind: str, name: str) -> Forbidden:
    return Forbidden(f"The {kind} {name} belongs to someone else, so you cannot change it. Choose another name.")


def check_rate(session: Session, actor: Viewer, kind: str) -> None:
    """Each manifest stays in the audit log."""
    added = audit.count(session, f"add-{kind}", actor=actor.name, within=timedelta(hours=1))
    if added >= MAX_ADDED_PER_HOUR and not actor.organizer:
        raise TooMany(f"The limit is {MAX_ADDED_PER_HOUR} changes to {kind}s in an hour. Try again later.")


def warnings(actor: Viewer, kind: str, name: str, versions: Versions) -> list[str]:
    """For whoever has just added a version."""
    if len(versions) < 2 or versions[-1].added_by_id != actor.id or (before := versions[-2]).added_by_id == actor.id:
        return []
    whose = f"{before.added_by.name} added" if before.added_by else "came with the server"
    return [replaced(f"version {before.number} of the {kind} {name}, which {whose}")]


def replaced(what: str) -> str:
    return f"This replaces {what}. The audit log keeps what changed."
