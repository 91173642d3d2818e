"""Turns staged pages into runs: a window of them at a time, and within the caller's quotas."""

from collections.abc import Callable, Sequence
from datetime import timedelta

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.catalog import call_quotas, pipelines, unproved
from diva_platform.catalog.books import pages, progress
from diva_platform.errors import DivaError, TooLarge
from diva_platform.manifests.model import Mode
from diva_platform.runs import queueing
from diva_platform.store.database import Session
from diva_platform.store.models import Book, BookPage, PageStep, Purpose, Run, RunStatus
from diva_platform.worker import queues
from diva_platform.worker.jobs import AdvanceBook

# The most runs that a book keeps unfinished. The worker makes sets of what is queued, so such a method gets more.
WINDOW, SET_WINDOW = 64, 200
# Pages for a set wait this long for others, so that a slow source does not leave the workers idle.
_GATHERING = timedelta(seconds=10)
# The policy's check that the book's caller may still call its method.
RequireCallable = Callable[[Session, Book], None]


def window(session: Session, book: Book) -> int:
    parts = [book.version, *(step for _, step in pipelines.steps_of(session, book.version))]
    return SET_WINDOW if any(part.manifest.mode is Mode.SET for part in parts) else WINDOW


def wake(session: Session, book: Book) -> None:
    if not book.has_job:
        book.has_job = True
        queues.enqueue(session, AdvanceBook(book.id))


def order(session: Session, book: Book, require_callable: RequireCallable) -> int:
    """Orders what may be ordered now, and counts it. A refusal that waiting will not lift stops the book."""
    if book.stop:
        return 0
    try:
        require_callable(session, book)
        unproved.check_version(session, book.version)
        call_quotas.check(session, book.account_id, calls=0)
    except DivaError as error:
        stop(book, error)
        return 0
    most = window(session, book)
    room = min(most - len(progress.unfinished_runs(session, book)), call_quotas.spare_calls(session, book.account_id))
    if room <= 0 or (most == SET_WINDOW and _is_gathering(session, book, room)):
        return 0
    staged = session.scalars(progress.at_step(book, PageStep.STAGED).limit(room)).all()
    _start(session, book, staged)
    return len(staged)


def stop(book: Book, error: DivaError) -> None:
    advice = " Then retry the book." if isinstance(error, TooLarge) else ""
    book.stop, book.changed_at = book.stop or {"code": error.code, "message": error.message + advice}, clock.now()


def _is_gathering(session: Session, book: Book, room: int) -> bool:
    times = session.scalars(progress.at_step(book, PageStep.STAGED).with_only_columns(BookPage.changed_at).limit(room))
    is_early = len(staged := times.all()) < room and all(time > clock.now() - _GATHERING for time in staged)
    return is_early and progress.has_page(session, book, PageStep.AWAITED)


def _start(session: Session, book: Book, staged: Sequence[BookPage]) -> None:
    orders = [
        queueing.Order(
            book.version, Purpose.CALL, book.account_id, book.inputs | (page.inputs or {}), book.values | page.values
        )
        for page in staged
    ]
    for page, run in zip(staged, queueing.start_all(session, orders), strict=True):
        book.stored_bytes -= (size := pages.size_of(page.inputs))
        run.stored_bytes = _new_bytes(session, book, run) if run.cached else size
        page.step, page.run, page.inputs, book.changed_at = PageStep.ORDERED, run, None, clock.now()


def _new_bytes(session: Session, book: Book, repeat: Run) -> int:
    """A repeat shares the files of the earlier run, but that may have been a single call, which keeps no original."""
    port = book.ports[0]
    if port not in repeat.inputs or not (original := repeat.inputs[port].get("sent_file")):
        return 0
    is_twin = (Run.cache_key == repeat.cache_key, Run.status == RunStatus.SUCCEEDED, Run.id != repeat.id)
    same_file = Run.inputs[port, "sent_file", "sha256"].as_string() == original["sha256"]
    return 0 if session.scalar(sa.select(Run.id).where(*is_twin, same_file).limit(1)) else original["size"]
