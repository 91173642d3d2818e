"""An account's idempotency keys. All web processes share them, so one request with a key acts and the others wait."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import timedelta

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.store.database import OUTAGES, Store
from diva_platform.store.models import IdempotencyKey

LIFETIME = timedelta(hours=24)
MAX_PER_ACCOUNT = 1000
# After this long without a renewal, the request's process is taken for dead.
SILENCE = timedelta(seconds=30)
_RENEWAL_SECONDS = 5.0
_EXPIRED_AT_ONCE = 500


@dataclass(frozen=True)
class Outcome:
    """What is kept of a request that succeeded."""

    fingerprint: str
    max_request_bytes: int | None
    status: int
    location: str | None
    reply: str | None


def find(store: Store, account_id: int, key: str) -> IdempotencyKey | None:
    """Returns the request that has succeeded with this key, or is under way."""
    with store.read() as session:
        return session.scalar(sa.select(IdempotencyKey).where(_is_key(account_id, key), _is_current()))


def claim(store: Store, account_id: int, key: str) -> str | None:
    """Returns the id of the new claim, or None if another request has the key. The oldest keys make room."""
    oldest = (
        sa.select(IdempotencyKey.id)
        .where(IdempotencyKey.account_id == account_id, IdempotencyKey.status.is_not(None))
        .order_by(IdempotencyKey.created_at.desc())
        .offset(MAX_PER_ACCOUNT - 1)
    )
    with store.write() as session:
        if session.scalar(sa.select(IdempotencyKey.id).where(_is_key(account_id, key), _is_current())):
            return None
        session.execute(sa.delete(IdempotencyKey).where(_is_key(account_id, key)))
        session.execute(sa.delete(IdempotencyKey).where(IdempotencyKey.id.in_(oldest)))
        session.add(claimed := IdempotencyKey(account_id=account_id, sha256=_hash(key)))
    return claimed.id


@contextmanager
def holding(store: Store, claim_id: str) -> Iterator[None]:
    """Renews the claim while the request is worked on, and gives the key up if that raises."""
    ended = threading.Event()

    def keep_renewing() -> None:
        while not ended.wait(_RENEWAL_SECONDS):
            with suppress(*OUTAGES), store.write_out_of_turn() as session:
                session.execute(sa.update(IdempotencyKey).filter_by(id=claim_id).values(seen_at=clock.now()))

    threading.Thread(target=keep_renewing, daemon=True).start()
    try:
        yield
    except BaseException:
        with suppress(*OUTAGES), store.write() as session:
            session.execute(sa.delete(IdempotencyKey).filter_by(id=claim_id))
        raise
    finally:
        ended.set()


def keep(store: Store, claim_id: str, outcome: Outcome) -> None:
    """An outage is not raised, because the request has succeeded and its sender must hear that."""
    with suppress(*OUTAGES), store.write() as session:
        session.execute(sa.update(IdempotencyKey).filter_by(id=claim_id).values(asdict(outcome)))


def expire(store: Store) -> None:
    expired = sa.select(IdempotencyKey.id).where(IdempotencyKey.created_at < clock.now() - LIFETIME)
    while True:
        with store.read() as session:
            ids = session.scalars(expired.limit(_EXPIRED_AT_ONCE)).all()
        if not ids:
            return
        with store.write_and_rest() as session:
            session.execute(sa.delete(IdempotencyKey).where(IdempotencyKey.id.in_(ids)))


def _is_key(account_id: int, key: str) -> sa.ColumnElement[bool]:
    return (IdempotencyKey.account_id == account_id) & (IdempotencyKey.sha256 == _hash(key))


def _is_current() -> sa.ColumnElement[bool]:
    is_alive = IdempotencyKey.status.is_not(None) | (IdempotencyKey.seen_at > clock.now() - SILENCE)
    return is_alive & (IdempotencyKey.created_at >= clock.now() - LIFETIME)


def _hash(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
