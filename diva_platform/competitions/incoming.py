"""Entries whose requests have begun and not yet ended. Every web process writes them down, so that all can wait."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.accounts import Viewer
from diva_platform.errors import DivaError, PlatformFault, TooMany
from diva_platform.store import audit
from diva_platform.store.database import OUTAGES, Session, Store
from diva_platform.store.models import (
    Account,
    Batch,
    BatchKind,
    Competition,
    EntryFile,
    IncomingEntry,
    Json,
    Leaderboard,
    Phase,
    ResumableUpload,
    Submission,
    Team,
    Teammate,
)
from diva_platform.store.models.base import new_id

MAX_PER_ACCOUNT = 32
MAX_REFUSALS_PER_HOUR = 1000
_REFUSAL = "refuse-entry"
_RENEWAL_SECONDS = 10
# After this long without a renewal, the request's process is taken for dead.
_SILENCE = timedelta(seconds=60)
# After this long it is given up for good.
_DEAD = timedelta(minutes=5)


class EntriesOnTheirWay(DivaError):
    status = 409
    code = "entries-on-their-way"


@dataclass(eq=False)
class Arrival:
    competition_id: int | None
    account_id: int | None
    began_at: datetime
    # Set once its body is here. It is then waited for, however long the platform takes over it.
    phase: str | None = None
    id: str = field(default_factory=new_id)

    def end(self, session: Session) -> None:
        """Call it in the transaction that records the entry, so that at every moment one of the two is seen."""
        if self.competition_id is not None:
            session.connection().execute(sa.delete(IncomingEntry).where(IncomingEntry.id == self.id))


class Arrivals:
    """The arrivals in this process. They are written together, so that a rush needs few transactions."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._all: set[Arrival] = set()
        self._unwritten: set[Arrival] = set()
        self._changing, self._writing = threading.Lock(), threading.Lock()
        self._is_renewing = False

    @contextmanager
    def announced(self, who: Viewer, competition_id: int | None, began: datetime) -> Iterator[Arrival]:
        """With no `competition_id`, no batch or release can be waiting for the entry, so no row is written."""
        arrival = Arrival(competition_id, who.id, began)
        if competition_id is None:
            yield arrival
            return
        self._add(who, arrival)
        try:
            self._write_new(arrival)
            yield arrival
        except BaseException:
            with suppress(*OUTAGES), self._store.write_out_of_turn() as session:
                arrival.end(session)
            raise
        finally:
            with self._changing:
                self._all.remove(arrival)

    def _add(self, who: Viewer, arrival: Arrival) -> None:
        with self._changing:
            if not who.organizer and sum(one.account_id == who.id for one in self._all) >= MAX_PER_ACCOUNT:
                raise TooMany(f"The limit is {MAX_PER_ACCOUNT} entries on their way at once. Wait for one of yours.")
            self._all.add(arrival)
            self._unwritten.add(arrival)
            if not self._is_renewing:
                self._is_renewing = True
                threading.Thread(target=self._keep_renewing, daemon=True).start()

    def _write_new(self, own: Arrival) -> None:
        with self._writing:
            if own not in self._unwritten:
                return
            new = {own}
            try:
                with self._store.write_out_of_turn() as session:
                    with self._changing:
                        new = set(self._unwritten)
                    session.connection().execute(sa.insert(IncomingEntry), [vars(one) for one in new])
            except BaseException:
                # The other requests stay unwritten, and each tries again in its own thread.
                new = {own}
                raise
            finally:
                with self._changing:
                    self._unwritten -= new

    def _keep_renewing(self) -> None:
        renew = sa.update(IncomingEntry).where(IncomingEntry.id == sa.bindparam("row"))
        while True:
            # Often enough for a body's arrival to be known before the grace ends.
            time.sleep(min(_RENEWAL_SECONDS, 1 + self._store.settings.deadline_grace_seconds / 4))
            with self._changing:
                rows = [{"row": one.id, "phase": one.phase, "seen_at": clock.now()} for one in self._all]
                if not rows:
                    self._is_renewing = False
                    return
            with suppress(*OUTAGES), self._store.write_out_of_turn() as session:
                session.connection().execute(renew, rows)


def count(
    session: Session, competition_id: int, phase: str | None, *, before: datetime, team_id: int | None = None
) -> int:
    """Counts those that began before that time. One whose body is still arriving counts only until the grace ends.

    With a `team_id`, it leaves out uploads in pieces, which are never an online entry's answers.
    """
    grace = timedelta(seconds=session.store.settings.deadline_grace_seconds)
    is_in_grace = clock.now() < before + grace
    has_arrived = IncomingEntry.phase == phase if phase else IncomingEntry.phase.is_not(None)
    query = sa.select(sa.func.count()).where(
        IncomingEntry.competition_id == competition_id,
        IncomingEntry.began_at <= before,
        has_arrived | IncomingEntry.phase.is_(None) if is_in_grace else has_arrived,
        IncomingEntry.seen_at > clock.now() - _SILENCE,
    )
    if team_id:
        teammates = sa.select(Teammate.account_id).join(Team).where(Team.competition_id == competition_id)
        is_teammates = IncomingEntry.account_id.in_(teammates.where(Team.account_id == team_id, Teammate.joined))
        return session.execute(query.where((IncomingEntry.account_id == team_id) | is_teammates)).scalar_one()
    # An upload that had been idle for longer than the grace by then was most likely given up.
    in_pieces = sa.select(sa.func.count(ResumableUpload.id)).join(Leaderboard).join(Phase)
    in_pieces = in_pieces.where(
        Phase.competition_id == competition_id,
        Phase.name == phase if phase else sa.true(),
        ResumableUpload.unfinished(),
        ResumableUpload.began_at <= before,
        ResumableUpload.seen_at > before - grace,
    )
    return session.execute(query).scalar_one() + (session.execute(in_pieces).scalar_one() if is_in_grace else 0)


def count_changeable_links(session: Session, phase: Phase) -> int:
    """Counts the links whose files have not arrived, and which no hash has pinned."""
    query = sa.select(sa.func.count()).select_from(EntryFile).join(Submission).join(Leaderboard)
    is_changeable = EntryFile.request.is_not(None), EntryFile.arrived_at.is_(None), EntryFile.sha256.is_(None)
    return session.execute(query.where(Leaderboard.phase_id == phase.id, *is_changeable)).scalar_one()


def join_batches(session: Session, submission: Submission, began: datetime) -> None:
    """Add the submission to the batches that were launched while its request was under way."""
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
    """The audit log then shows whether a refused entry was in time."""
    with suppress(TooMany, *OUTAGES), store.write_out_of_turn() as session:
        check_refusals(session, who)
        _write_refusal(session, who, competition, began, error)


def remove_dead(store: Store) -> None:
    """Record the entries of a server that stopped as refused, so that their teams can show they were in time."""
    dead = (
        sa.select(IncomingEntry, Account, Competition.name)
        .join_from(IncomingEntry, Account)
        .join_from(IncomingEntry, Competition)
    )
    error = PlatformFault("The server stopped while this entry was on its way.").as_json()
    with store.write() as session:
        for entry, account, competition in session.execute(
            dead.where(IncomingEntry.seen_at < clock.now() - _DEAD)
        ).all():
            _write_refusal(session, account, competition, entry.began_at, error)
            session.delete(entry)


def _write_refusal(session: Session, who: audit.Actor, competition: str, began: datetime, error: Json) -> None:
    cause = {"began_at": began.isoformat(timespec="milliseconds"), "code": error["code"]}
    competition_id = session.scalar(sa.select(Competition.id).where(Competition.name == competition))
    audit.record(
        session,
        who,
        _REFUSAL,
        competition[:200],
        competition_id=competition_id,
        **cause,
        message=error["message"][:500],
    )
