"""What a caller does to a book that is there: upload a page, cancel, and retry."""

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.accounts import Viewer
from diva_platform.catalog import call_quotas
from diva_platform.catalog.books import ordering, pages, progress
from diva_platform.catalog.books.ordering import RequireCallable
from diva_platform.errors import Conflict
from diva_platform.runs import queueing
from diva_platform.store import audit
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Book, BookPage, PageStep, Run, RunStatus

_RETRIED_AT_ONCE = 50


def check_upload(session: Session, book: Book, incoming_bytes: int, require_callable: RequireCallable) -> None:
    require_callable(session, book)
    call_quotas.check(session, book.account_id, calls=0, incoming_bytes=incoming_bytes)
    if book.stop:
        raise Conflict(f"This book takes no pages until it is retried. {book.stop['message']}")


def put_page(session: Session, page: BookPage, taken: pages.Taken, require_callable: RequireCallable) -> None:
    """The same files again change nothing, unless the page has failed."""
    book = page.book
    if taken == pages.as_taken(page) and not pages.has_failed(page):
        return
    check_upload(session, book, pages.size_of(taken.inputs), require_callable)
    if page.run and page.run.finished:
        # Its addresses may have been noted, so it stays as a single call.
        page.run_id = None
    pages.stage(session, page, taken)
    # A page that differs from its source must not stand in for it in a later book.
    book.origin = None
    _go_on(session, book, require_callable)


def cancel(session: Session, actor: Viewer, book: Book) -> None:
    """One that has ended stays as it is."""
    if progress.is_under_way(session, book.id):
        book.stop, book.changed_at = progress.CANCELLED, clock.now()
        queueing.cancel(session, Run.id.in_(progress.unfinished_runs(session, book)))
        if actor.organizer and book.account_id != actor.id:
            audit.record(session, actor, "cancel-book", book.id, account=book.account and book.account.name)


def to_retry(book: Book) -> sa.Select[BookPage]:
    """A page that could not be read is among them only while the book's source is kept."""
    is_left = BookPage.run.has(Run.status.in_((RunStatus.FAILED, RunStatus.CANCELLED)))
    if book.source:
        is_left |= BookPage.run_id.is_(None) & BookPage.step.in_((PageStep.UNREADABLE, PageStep.ORDERED))
    return sa.select(BookPage).where(BookPage.book_id == book.id, is_left)


def retry(store: Store, book_id: str, require_callable: RequireCallable) -> None:
    """Goes on after a stop. Pages whose runs failed or were cancelled get new ones, and lost pages are read again."""
    with store.read() as session:
        book = progress.get(session, book_id)
        require_callable(session, book)
        call_quotas.check(session, book.account_id, calls=0)
        of_book = to_retry(book)
        numbers = session.scalars(of_book.with_only_columns(BookPage.number)).all()
    for start in range(0, len(numbers), _RETRIED_AT_ONCE):
        with store.write_and_rest() as session:
            for page in session.scalars(of_book.where(BookPage.number.in_(numbers[start:][:_RETRIED_AT_ONCE]))).all():
                if page.run:
                    pages.stage(session, page, pages.as_taken(page))
                elif page.book.source:
                    page.step, page.error = PageStep.AWAITED, None
            # Should this process die now, the pages that wait have their job.
            ordering.wake(session, progress.get(session, book_id))
    with store.write() as session:
        book = progress.get(session, book_id)
        if book.stop or progress.has_page(session, book, PageStep.AWAITED):
            book.stop, book.changed_at = None, clock.now()
        _go_on(session, book, require_callable)


def _go_on(session: Session, book: Book, require_callable: RequireCallable) -> None:
    ordering.order(session, book, require_callable)
    if book.source or progress.has_page(session, book, PageStep.STAGED):
        ordering.wake(session, book)
