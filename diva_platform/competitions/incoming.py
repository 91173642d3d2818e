"""Entries whose requests have begun and not yet ended. Every web process writes them down, so that all can wait."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.accounts import Viewer
from diva_platform.errors import DivaError, TooMany
from diva_platform.runs import faults
from diva_platform.store import audit
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Batch, BatchKind, IncomingEntry, Json, Submission

MAX_PER_ACCOUNT = 32
MAX_REFUSALS_PER_HOUR = 1000
_REFUSAL = "refuse-entry"
_RENEWAL_SECONDS = 10
# After this long without a renewal, the request's process is taken for dead.
_SILENCE = timedelta(seconds=60)


class EntriesOnTheirWay(DivaError):
    status = 409
    code = "entries-on-their-way"


@dataclass
class Arrival:
    """A request's row, for as long as it has one."""

    store: Store
    row_id: str | None = None

    def note_phase(self, phase: str) -> None:
        """Its body is here, so it is waited for however long the platform takes over it."""
        self._update(phase=phase)

    def renew_until(self, ended: threading.Event) -> None:
        while not ended.wait(_RENEWAL_SECONDS):
            with suppress(*faults.OUTAGES):
                self._update(seen_at=clock.now())

    def end(self, session: Session) -> None:
        """Call it in the transaction that records the entry, so that at every moment one of the two is seen."""
        session.execute(sa.delete(IncomingEntry).where(IncomingEntry.id == self.row_id))

    def _update(self, **values: object) -> None:
        if self.row_id:
            with self.store.write_out_of_turn() as session:
                session.execute(sa.update(IncomingEntry).where(IncomingEntry.id == self.row_id).values(values))


@contextmanager
def announced(store: Store, who: Viewer, competition_id: int | None, began: datetime) -> Iterator[Arrival]:
    """With no competition, there is nothing that could wait, and no row."""
    arrival, ended = Arrival(store), threading.Event()
    if competition_id is not None:
        with store.write_out_of_turn() as session:
            own = sa.select(sa.func.count()).where(IncomingEntry.account_id == who.id, _is_alive())
            if not who.organizer and session.execute(own).scalar_one() >= MAX_PER_ACCOUNT:
                raise TooMany(f"The limit is {MAX_PER_ACCOUNT} entries on their way at once. Wait for one of yours.")
            session.add(row := IncomingEntry(competition_id=competition_id, account_id=who.id, began_at=began))
        arrival.row_id = row.id
        threading.Thread(target=arrival.renew_until, args=(ended,), daemon=True).start()
    try:
        yield arrival
    except BaseException:
        if arrival.row_id:
            with suppress(*faults.OUTAGES), store.write_out_of_turn() as session:
                arrival.end(session)
        raise
    finally:
        ended.set()


def count(
    session: Session, competition_id: int, phase: str | None, *, before: datetime, account_id: int | None = None
) -> int:
    """Those that began before that time, for the phase or for any. One that still sends gets the grace and no more."""
    is_in_grace = clock.now() < before + timedelta(seconds=session.store.settings.deadline_grace_seconds)
    has_arrived = IncomingEntry.phase == phase if phase else IncomingEntry.phase.is_not(None)
    query = sa.select(sa.func.count()).where(
        IncomingEntry.competition_id == competition_id,
        IncomingEntry.began_at <= before,
        has_arrived | IncomingEntry.phase.is_(None) if is_in_grace else has_arrived,
        _is_alive(),
    )
    return session.execute(query.where(IncomingEntry.account_id == account_id) if account_id else query).scalar_one()


def join_batches(session: Session, submission: Submission, began: datetime) -> None:
    """A batch that was launched while its request was under way takes it in."""
    phase = submission.leaderboard.phase
    launched_since = sa.select(Batch).where(
        Batch.competition_id == phase.competition_id,
        Batch.kind == BatchKind.RUN,
        Batch.phase.is_(None) | (Batch.phase == phase.name),
        Batch.created_at >= began,
        Batch.cancelled_at.is_(None),
    )
    for batch in session.scalars(launched_since):
        batch.submission_ids, submission.launched = [*batch.submission_ids, submission.id], True


def check_refusals(session: Session, who: Viewer) -> None:
    """A refusal costs work and a line of the audit log, so these are limited too."""
    if audit.count(session, _REFUSAL, actor=who.name, within=timedelta(hours=1)) >= MAX_REFUSALS_PER_HOUR:
        raise TooMany(f"{MAX_REFUSALS_PER_HOUR} of your entries were refused within an hour. Try again later.")


def record_refusal(store: Store, who: Viewer, competition: str, began: datetime, error: Json) -> None:
    """It is what a team and an organizer go by when they differ on whether an entry was in time."""
    cause = {"began_at": began.isoformat(timespec="milliseconds"), "code": error["code"]}
    with suppress(TooMany, *faults.OUTAGES), store.write_out_of_turn() as session:
        check_refusals(session, who)
        audit.record(session, who, _REFUSAL, competition[:200], **cause, message=error["message"][:500])


def remove_dead(store: Store) -> None:
    with store.write_out_of_turn() as session:
        session.execute(sa.delete(IncomingEntry).where(IncomingEntry.seen_at < clock.now() - timedelta(hours=1)))


def _is_alive() -> sa.ColumnElement[bool]:
    return IncomingEntry.seen_at > clock.now() - _SILENCE
