"""What an account may do on the server, apart from any competition."""

import sqlalchemy as sa

from diva_platform.accounts import Viewer
from diva_platform.errors import Forbidden, Unauthorized
from diva_platform.settings import Settings
from diva_platform.store.models import (
    AuditEntry,
)


def require_account(viewer: Viewer) -> int:
    if viewer.id is None:
        raise Unauthorized("This needs a token. Set DIVA_TOKEN, or send 'Authorization: Bearer TOKEN'.")
    return viewer.id


def require_organizer(viewer: Viewer, act: str) -> None:
    require_account(viewer)
    if not viewer.organizer:
        raise Forbidden(f"Only an organizer of the whole server may {act}.")


def is_host(viewer: Viewer) -> bool:
    return viewer.organizer or viewer.host


def require_host(viewer: Viewer, act: str) -> None:
    require_account(viewer)
    if not is_host(viewer):
        raise Forbidden(f"Only an organizer or a host may {act}.")


def require_caller(viewer: Viewer, settings: Settings) -> None:
    if not settings.anonymous_calls:
        require_account(viewer)


def acts_for(viewer: Viewer, account_id: int | None) -> bool:
    return viewer.organizer or (viewer.id is not None and viewer.id == account_id)


def require_named(viewer: Viewer, account: str, act: str) -> None:
    """Ask it before the account is looked up, so that a refusal does not tell whether that exists."""
    require_account(viewer)
    if not (viewer.organizer or viewer.name == account):
        raise Forbidden(f"Only the account itself, or an organizer of the whole server, may {act}.")


def readable_audit_entries(viewer: Viewer) -> sa.ColumnElement[bool]:
    if viewer.organizer:
        return sa.true()
    if not viewer.competitions:
        require_host(viewer, "read the audit log")
    is_own_act = (AuditEntry.actor == viewer.name) & AuditEntry.competition_id.is_(None)
    return AuditEntry.competition_id.in_(viewer.competitions) | is_own_act
