"""How much one caller may use. Anonymous callers share one quota."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache

import sqlalchemy as sa

from diva_platform import accounts, clock
from diva_platform.errors import TooLarge, TooMany
from diva_platform.settings import GIGABYTE, Settings
from diva_platform.store.database import Session, Store
from diva_platform.store.models import UNFINISHED, Account, Book, BookPage, Collection, Purpose, Run, RunStatus

_DELETED_AT_ONCE = 50


def check(session: Session, account_id: int | None, *, calls: int = 1, incoming_bytes: int = 0) -> None:
    settings = session.store.settings
    if account_id is not None:
        accounts.require_active(session.get_one(Account, account_id))
    minute_ago = clock.now() - timedelta(minutes=1)
    recent, unfinished, stored = session.execute(_usage(account_id), {"minute_ago": minute_ago}).one()
    if calls and recent + calls > settings.max_calls_per_minute:
        raise TooMany(f"The limit is {settings.max_calls_per_minute} calls a minute. Try again shortly.")
    if calls and unfinished + calls > settings.max_unfinished_calls:
        raise TooMany(f"The limit is {settings.max_unfinished_calls} unfinished calls. Wait for some, or cancel them.")
    if incoming_bytes > settings.max_call_storage_gb * GIGABYTE:
        raise TooLarge(
            f"This alone is more than the {settings.max_call_storage_gb:g} GB that a caller's files may take."
        )
    if stored + incoming_bytes > settings.max_call_storage_gb * GIGABYTE:
        raise TooLarge(
            f"Your calls' files would exceed the limit of {settings.max_call_storage_gb:g} GB. Delete some runs, "
            f"books or collections, or wait: each expires after {settings.call_retention_days:g} days."
        )


def spare_calls(session: Session, account_id: int | None) -> int:
    """How many a book may order now. It leaves a tenth of each limit to its caller's single calls."""
    settings, minute_ago = session.store.settings, clock.now() - timedelta(minutes=1)
    recent, unfinished, _ = session.execute(_usage(account_id), {"minute_ago": minute_ago}).one()
    limits = [(settings.max_calls_per_minute, recent), (settings.max_unfinished_calls, unfinished)]
    return min(limit - limit // 10 - int(used) for limit, used in limits)


def stored_bytes(session: Session, account_id: int) -> int:
    *_, stored = session.execute(_usage(account_id), {"minute_ago": clock.now()}).one()
    return int(stored)


def expiry(run: Run, settings: Settings) -> datetime | None:
    """When a call and its files are deleted. Other runs are kept."""
    if run.purpose is Purpose.CALL and run.finished_at:
        return run.finished_at + timedelta(days=settings.call_retention_days)
    return None


def delete_calls(session: Session, ids: Sequence[str]) -> None:
    """Their steps go too. A repeat from the cache holds the same files, and is charged for them from now on."""
    is_going = Run.id.in_(ids) | Run.parent_id.in_(ids)
    going = session.execute(sa.select(Run.id, Run.parent_id, Run.cache_key, Run.stored_bytes).where(is_going)).all()
    keys, charges = {run.id: run.cache_key for run in going}, Counter[str | None]()
    for run in going:
        charges.update(dict.fromkeys((run.cache_key, keys.get(run.parent_id)), run.stored_bytes))
    twins = sa.select(sa.func.max(Run.id)).where(
        Run.cache_key.in_([key for key, size in charges.items() if key and size]),
        Run.status == RunStatus.SUCCEEDED,
        Run.id.not_in(keys),
    )
    for heir in session.scalars(sa.select(Run).where(Run.id.in_(twins.group_by(Run.cache_key, Run.purpose)))):
        if heir.purpose is Purpose.CALL:
            heir.stored_bytes = max(heir.stored_bytes, charges[heir.cache_key])
    session.execute(sa.delete(Run).where(Run.id.in_(ids)))


def count_expired(session: Session) -> int:
    return session.execute(_expired(session.store.settings).with_only_columns(sa.func.count())).scalar_one()


def expire(store: Store) -> int:
    """Delete the calls whose time is up, a few at a time, and count them. Collections expire likewise."""
    is_old = Collection.filled_at <= oldest_kept(store.settings)
    with store.read() as session:
        collections = session.scalars(sa.select(Collection.id).where(is_old)).all()
        calls = session.scalars(_expired(store.settings)).all()
    for collection in collections:
        with store.write() as session:
            session.execute(sa.delete(Collection).where(Collection.id == collection, is_old))
    _delete_in_turns(store, calls)
    return len(calls)


def delete_finished(store: Store, account_id: int) -> None:
    """A book's pages are left to go with their book."""
    is_own_call = (Run.account_id == account_id, Run.purpose == Purpose.CALL, Run.parent_id.is_(None), ~is_page())
    with store.read() as session:
        calls = session.scalars(sa.select(Run.id).where(*is_own_call, Run.status.not_in(UNFINISHED))).all()
    _delete_in_turns(store, calls)


def is_page() -> sa.ColumnElement[bool]:
    return sa.exists().where(BookPage.run_id == Run.id)


def _delete_in_turns(store: Store, calls: Sequence[str]) -> None:
    for start in range(0, len(calls), _DELETED_AT_ONCE):
        with store.write_and_rest() as session:
            delete_calls(session, calls[start : start + _DELETED_AT_ONCE])


@lru_cache(maxsize=1000)
def _usage(account_id: int | None) -> sa.Select[int, int, int]:
    """Selects the recent calls, the unfinished calls and the bytes. Building it costs more than running it."""
    is_own, is_call, is_whole = Run.account_id == account_id, Run.purpose == Purpose.CALL, Run.parent_id.is_(None)
    recent = sa.select(sa.func.count()).where(is_own, is_call, is_whole, Run.created_at > sa.bindparam("minute_ago"))
    # Selected by status alone, since SQLite would otherwise read through all of the account's calls.
    unfinished = sa.select(sa.func.count().filter(is_call, is_whole)).where(is_own, Run.status.in_(UNFINISHED))
    of_runs = sa.select(sa.func.sum(Run.stored_bytes)).where(is_own, is_call, Run.stored_bytes > 0)
    of_collections = sa.select(sa.func.sum(Collection.stored_bytes)).where(Collection.account_id == account_id)
    of_books = sa.select(sa.func.sum(Book.stored_bytes)).where(Book.account_id == account_id)
    in_runs, in_collections, in_books = (
        sa.func.coalesce(part.scalar_subquery(), 0) for part in (of_runs, of_collections, of_books)
    )
    stored = in_runs + in_collections + in_books
    return sa.select(recent.scalar_subquery(), unfinished.scalar_subquery(), sa.cast(stored, sa.BigInteger))


def oldest_kept(settings: Settings) -> datetime:
    return clock.now() - timedelta(days=settings.call_retention_days)


def _expired(settings: Settings) -> sa.Select[str]:
    is_old = Run.finished_at <= oldest_kept(settings)
    return sa.select(Run.id).where(Run.purpose == Purpose.CALL, is_old, Run.parent_id.is_(None))
