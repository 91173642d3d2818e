"""How much one caller may use. Anonymous callers share one allowance."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.errors import TooLarge, TooMany
from diva_platform.settings import GIGABYTE, Settings
from diva_platform.store import space
from diva_platform.store.database import Session
from diva_platform.store.models import UNFINISHED, Collection, Purpose, Run


def check(session: Session, account_id: int | None, *, calls: int = 1, incoming_bytes: int = 0) -> None:
    settings = session.store.settings
    space.require_room(settings)
    own = sa.select(sa.func.count()).where(Run.account_id == account_id, Run.purpose == Purpose.CALL)
    whole = own.where(Run.parent_id.is_(None))
    recent = session.execute(whole.where(Run.created_at > clock.now() - timedelta(minutes=1))).scalar_one()
    if recent + calls > settings.max_calls_per_minute:
        raise TooMany(f"The limit is {settings.max_calls_per_minute} calls a minute. Try again shortly.")
    if session.execute(whole.where(Run.status.in_(UNFINISHED))).scalar_one() + calls > settings.max_unfinished_calls:
        raise TooMany(f"The limit is {settings.max_unfinished_calls} unfinished calls. Wait for some, or cancel them.")
    if incoming_bytes > settings.max_call_storage_gb * GIGABYTE:
        raise TooLarge(
            f"This alone is more than the {settings.max_call_storage_gb:g} GB that a caller's files may take."
        )
    stored = session.scalar(own.with_only_columns(sa.func.sum(Run.stored_bytes))) or 0
    collected = sa.select(sa.func.sum(Collection.stored_bytes)).where(Collection.account_id == account_id)
    stored += session.scalar(collected) or 0
    if stored + incoming_bytes > settings.max_call_storage_gb * GIGABYTE:
        raise TooLarge(
            f"Your calls' files would exceed the limit of {settings.max_call_storage_gb:g} GB. Delete some runs "
            f"or collections, or wait: each expires after {settings.call_retention_days:g} days."
        )


def expiry(run: Run, settings: Settings) -> datetime | None:
    """When a call and its files are deleted. Other runs are kept."""
    if run.purpose is Purpose.CALL and run.finished_at:
        return run.finished_at + timedelta(days=settings.call_retention_days)
    return None


def expire(session: Session) -> int:
    """Delete the calls whose time is up, with their steps, and count them. Collections expire likewise."""
    oldest = clock.now() - timedelta(days=session.store.settings.call_retention_days)
    session.execute(sa.delete(Collection).where(Collection.filled_at <= oldest))
    expired = sa.delete(Run).where(Run.purpose == Purpose.CALL, Run.parent_id.is_(None), Run.finished_at <= oldest)
    return session.connection().execute(expired).rowcount
