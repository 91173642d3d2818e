"""The download of an entry's link: its limits, its progress, and its next try."""

import time
from datetime import datetime, timedelta
from typing import IO

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.competitions import rules
from diva_platform.competitions.ways.base import Entry
from diva_platform.downloads import resuming
from diva_platform.downloads.web import DownloadFailed, Interrupted, OutOfTime, Web
from diva_platform.errors import Forbidden
from diva_platform.store import space
from diva_platform.store.database import Session, Store
from diva_platform.store.models import EntryFile, Phase, Submission
from diva_platform.worker import queues
from diva_platform.worker.jobs import FetchEntryFile

# The pauses between tries are 1, 2, 4 ... 120 seconds, so these outlast half an hour's outage.
MAX_FAILURES = 23
_LONGEST_PAUSE_SECONDS = 120
_REPORT_SECONDS = 1


class _Stopped(Exception):
    """The submission has ended, or the worker is leaving."""


def download(store: Store, file: EntryFile, kind: type[Entry], target: IO[bytes]) -> resuming.Downloaded | None:
    """One try. Returns None if another has been queued, or none is needed. A DivaError rejects the entry."""
    with store.write() as session:
        _excuse_waiting(session, current := session.get_one(EntryFile, file.submission_id))
        seconds = _seconds_left(session, current)
    web = Web(store.settings.fetch_hosts, max_seconds=seconds)
    try:
        found = resuming.download(web, file.address or "", target, _Progress(store, file.submission_id, kind))
    except _Stopped:
        with store.write() as session:
            if session.get_one(EntryFile, file.submission_id).request:
                queues.enqueue(session, FetchEntryFile(file.submission_id))
        return None
    except (Interrupted, OutOfTime) as cause:
        with store.write() as session:
            current = session.get_one(EntryFile, file.submission_id)
            current.failures = 1 if target.tell() > file.fetched_bytes else current.failures + 1
            current.fetched_bytes = target.tell()
            _put_off(session, current, _could_not(cause))
        return None
    except DownloadFailed as cause:
        raise _could_not(cause) from None
    # A result may be HTML, as hOCR is.
    if found.is_web_page and found.sha256 != file.sha256 and not found.name.lower().endswith(".hocr"):
        raise DownloadFailed(resuming.WEB_PAGE)
    return found


def _could_not(cause: DownloadFailed) -> DownloadFailed:
    return DownloadFailed(f"The link could not be fetched: {cause.message}.")


def _put_off(session: Session, file: EntryFile, cause: DownloadFailed) -> None:
    if file.request:
        _seconds_left(session, file)
        if file.failures >= MAX_FAILURES:
            raise DownloadFailed(f"{cause.message} It was tried {MAX_FAILURES} times.")
        pause = min(2 ** (file.failures - 1), _LONGEST_PAUSE_SECONDS)
        _count_time(session, file)
        file.delay_reason = cause.message
        file.next_try_at = file.counted_until = clock.now() + timedelta(seconds=pause)
        queues.enqueue(session, FetchEntryFile(file.submission_id), delay_seconds=pause)


class _Progress:
    """Holds the download to its limits, and writes down how far it is."""

    def __init__(self, store: Store, submission_id: str, kind: type[Entry]) -> None:
        self._store, self._submission_id, self._kind, self._next_report = store, submission_id, kind, 0.0

    def __call__(self, done: int, total: int | None) -> None:
        size = max(done, total or 0)
        self._kind.check_size(self._store.settings, size)
        if time.monotonic() < self._next_report and done != total:
            return
        # For a moment the file lies both here and in the store.
        space.require_room(self._store.settings, 2 * size - done)
        with self._store.write() as session:
            file = session.get_one(EntryFile, self._submission_id)
            if not file.request or queues.is_stopping():
                raise _Stopped
            _seconds_left(session, file)
            _count_time(session, file)
            if size != file.submission.stored_bytes and not file.sender.organizer:
                file.submission.stored_bytes = 0
                self._kind.check_storage_ahead(session, file.submission.owner, size)
            file.submission.stored_bytes, file.size, file.fetched_bytes = size, total, done
            file.delay_reason = file.next_try_at = None
        self._next_report = time.monotonic() + _REPORT_SECONDS


def _seconds_left(session: Session, file: EntryFile) -> float:
    """Raises if its time is over. Without a hash the file can still be changed, so it has the grace of an upload."""
    settings, submission = session.store.settings, file.submission
    phase, last = submission.leaderboard.phase, f" {file.delay_reason}" if file.delay_reason else ""

    def left(since: datetime, seconds: float) -> float:
        return (since - clock.now()).total_seconds() + seconds + file.excused_seconds

    if (seconds := left(submission.created_at, settings.max_link_seconds)) <= 0:
        raise DownloadFailed(f"The link's file did not arrive within {settings.max_link_seconds:g} seconds.{last}")
    closes = phase.closes_for(submission.account_id)
    if file.sha256 or not closes or file.sender.organizer or not file.is_teams:
        return seconds
    if (grace := left(closes, settings.deadline_grace_seconds)) <= 0:
        raise _late(phase, f"{settings.deadline_grace_seconds:g} seconds after that.{last}")
    if rules.is_overtaken(session, phase, submission.account_id, rules.RequestTime(submission.created_at, clock.now())):
        raise _late(phase, "when an organizer handed out the results or the truth.")
    return min(seconds, grace)


def _late(phase: Phase, when: str) -> Forbidden:
    return Forbidden(
        f"This link was entered without a SHA-256 before the phase {phase.name} closed, "
        f"but its file had not arrived {when}"
    )


def _excuse_waiting(session: Session, file: EntryFile) -> None:
    """The time in which no worker was fetching any of the team's links is the platform's."""
    for one in _files_of_team(session, file):
        one.excused_seconds += max(0, (clock.now() - one.counted_until).total_seconds())
    _count_time(session, file)


def _count_time(session: Session, file: EntryFile) -> None:
    """It counts for all the team's links, or a slow one could keep another waiting until its file is better."""
    for one in _files_of_team(session, file):
        one.counted_until = max(one.counted_until, clock.now())


def _files_of_team(session: Session, file: EntryFile) -> list[EntryFile]:
    own = sa.select(EntryFile).join(Submission).where(Submission.account_id == file.submission.account_id)
    return list(session.scalars(own.where(EntryFile.request.is_not(None))))
