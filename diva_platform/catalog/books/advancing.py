"""The job that reads a book's pages a window ahead, and orders them. It works in short turns, and queues its next.

It is not its runs' waiter, since a lost run ends all of its waiter's runs, and a page must fail alone. So it looks
again after a pause, for as long as pages are left to order.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import timedelta
from functools import cache

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.catalog import call_quotas
from diva_platform.catalog.books import ordering, pages, progress, sources
from diva_platform.catalog.books.ordering import RequireCallable
from diva_platform.catalog.call_forms import Form
from diva_platform.catalog.calls import Upload
from diva_platform.downloads.polite import MustWait
from diva_platform.errors import DivaError, Invalid, PlatformFault, TooLarge, TooMany
from diva_platform.files.books.pages import Reader
from diva_platform.runs.machine import Machine
from diva_platform.store import space
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Book, BookPage, MethodVersion, PageStep, Run, RunStatus
from diva_platform.worker import queues
from diva_platform.worker.jobs import AdvanceBook

PAUSE_SECONDS = 2
# No page is begun after this time, so that other books get their turn.
_TURN_SECONDS = 10
# Even while a host wants a long pause, the pages that are here already must be ordered.
_LONGEST_PAUSE_SECONDS = 30
_PATIENCE = timedelta(hours=3)


def advance(require_callable: RequireCallable, machine: Machine, book_id: str) -> None:
    store, pause = machine.store, None
    try:
        has_read = _read_ahead(store, book_id, require_callable)
    except MustWait as busy:
        has_read, pause = False, min(busy.seconds, _LONGEST_PAUSE_SECONDS)
    with store.write_and_rest() as session:
        if not (book := session.get(Book, book_id)):
            return
        if pause:
            _wait_for_host(session, book)
        has_ordered = _has_work(session, book) and ordering.order(session, book, require_callable)
        _drop_source(session, book)
        book.has_job = _has_work(session, book)
        if book.has_job:
            delay = pause or (0 if has_read or has_ordered else PAUSE_SECONDS)
            queues.enqueue(session, AdvanceBook(book_id), delay_seconds=delay)


def give_up(store: Store, book_id: str, message: str) -> None:
    with store.write() as session:
        if book := session.get(Book, book_id):
            ordering.stop(book, PlatformFault(f"The server could not go on with this book. {message}"))
            book.has_job = False


def _wait_for_host(session: Session, book: Book) -> None:
    if page := session.scalar(progress.at_step(book, PageStep.AWAITED).limit(1)):
        page.note = "its host is busy"
    if book.changed_at < clock.now() - _PATIENCE:
        ordering.stop(book, TooMany("The book's host has been too busy to give a page for hours. Retry it later."))


def _has_work(session: Session, book: Book) -> bool:
    steps = (PageStep.STAGED, PageStep.AWAITED) if book.source else (PageStep.STAGED,)
    return book.is_whole and not book.stop and any(progress.has_page(session, book, step) for step in steps)


def _read_ahead(store: Store, book_id: str, require_callable: RequireCallable) -> bool:
    """Returns True if there was a page to read."""
    with store.read() as session:
        book = session.get(Book, book_id)
        if not (book and book.source and _has_work(session, book)):
            return False
        version, wanted = book.version, _next_pages(session, book)
    deadline = time.monotonic() + _TURN_SECONDS
    with ExitStack() as stack:
        scratch = stack.enter_context(store.scratch_folder())
        reader = cache(lambda: stack.enter_context(sources.open_stored(store, book, scratch)))
        for page in wanted:
            space.require_room(store.settings)
            taken = _from_earlier_book(store, book, page) or _read(store, book, version, page, reader)
            goes_on = _stage(store, book_id, page.number, taken, require_callable)
            if not goes_on or time.monotonic() > deadline or queues.is_stopping():
                break
    return bool(wanted)


def _next_pages(session: Session, book: Book) -> Sequence[BookPage]:
    staged = session.scalars(progress.at_step(book, PageStep.STAGED).with_only_columns(BookPage.number)).all()
    # Opening the source has its cost, so it is not done for a few pages.
    if (room := (window := ordering.window(session, book)) - len(staged)) < window // 2:
        return []
    return session.scalars(progress.at_step(book, PageStep.AWAITED).limit(room)).all()


def _from_earlier_book(store: Store, book: Book, page: BookPage) -> pages.Taken | None:
    """The same page of the same source, if a run of it has succeeded."""
    if book.origin is None:
        return None
    same = sa.select(BookPage).join(Book).join(Run, BookPage.run).where(Run.status == RunStatus.SUCCEEDED)
    same = same.where(Book.origin == book.origin, BookPage.number == page.number, BookPage.stem == page.stem)
    with store.read() as session:
        earlier = session.scalar(same.limit(1))
        # Values that follow from a page's files also depend on what else the book was given.
        return pages.as_taken(earlier) if earlier and not earlier.values else None


def _read(
    store: Store, book: Book, version: MethodVersion, page: BookPage, open_reader: Callable[[], Reader]
) -> pages.Taken:
    with store.scratch_folder() as folder:
        try:
            reader = open_reader()
            picture = reader.picture(reader.pages[page.number - 1], folder)
        except MustWait:
            raise
        except (Invalid, TooLarge) as error:
            return pages.Taken.failed(error)
        form = Form({book.ports[0]: [Upload(picture.name, picture.path)]})
        return pages.take(store, book, version, page, form, picture.note)


def _stage(store: Store, book_id: str, number: int, taken: pages.Taken, require_callable: RequireCallable) -> bool:
    """Returns False if the book has stopped or is gone."""
    with store.write_and_rest() as session:
        page = session.get(BookPage, (book_id, number))
        if page is None or (book := page.book).stop or not book.is_whole:
            return False
        try:
            call_quotas.check(session, book.account_id, calls=0, incoming_bytes=pages.size_of(taken.inputs))
        except DivaError as error:
            ordering.stop(book, error)
            return False
        # An upload, or a job that was taken for dead, may have come first.
        if page.step is PageStep.AWAITED:
            pages.stage(session, page, taken)
        ordering.order(session, book, require_callable)
        return not book.stop


def _drop_source(session: Session, book: Book) -> None:
    """Its pages are stored by now. Only a page that a host did not give may be worth another try."""
    steps = (PageStep.AWAITED, PageStep.UNREADABLE) if book.address else (PageStep.AWAITED,)
    if book.source and not any(progress.has_page(session, book, step) for step in steps):
        book.stored_bytes, book.source = book.stored_bytes - book.source["size"], None
