"""Deleting books, a few pages at a time."""

from datetime import timedelta

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.catalog import call_quotas
from diva_platform.catalog.books import progress
from diva_platform.store.database import Store
from diva_platform.store.models import Book, BookPage

_DELETED_AT_ONCE = 50
# Inserting or deleting a book's pages takes seconds, so after this long its process has died.
_HALF_DONE = timedelta(minutes=10)


def delete(store: Store, book_id: str, *conditions: sa.ColumnElement[bool]) -> None:
    """With its runs, if it still meets the conditions. It is out of sight at once, and no page is ordered any more."""
    hide = sa.update(Book).where(Book.id == book_id, *conditions).values(is_whole=False, changed_at=clock.now())
    with store.write() as session:
        if not session.scalar(hide.returning(Book.id), execution_options={"synchronize_session": False}):
            return
    some = sa.select(BookPage.number, BookPage.run_id).where(BookPage.book_id == book_id).limit(_DELETED_AT_ONCE)
    while True:
        with store.write_and_rest() as session:
            going = session.execute(some).all()
            is_going = BookPage.number.in_([page.number for page in going])
            session.execute(sa.delete(BookPage).where(BookPage.book_id == book_id, is_going))
            call_quotas.delete_calls(session, [page.run_id for page in going if page.run_id])
            if len(going) < _DELETED_AT_ONCE:
                session.execute(sa.delete(Book).where(Book.id == book_id))
                return


def delete_finished(store: Store, account_id: int) -> None:
    _delete_all(store, (Book.account_id == account_id) & Book.is_whole & ~progress.is_unfinished())


def expire(store: Store) -> None:
    """A page expires as the call that it is. A book goes when it has no run left, and is as old as they were."""
    has_runs = sa.exists().where(BookPage.book_id == Book.id, BookPage.run_id.is_not(None))
    is_old = Book.changed_at <= call_quotas.oldest_kept(store.settings)
    is_half_done = ~Book.is_whole & (Book.changed_at <= clock.now() - _HALF_DONE)
    _delete_all(store, (Book.is_whole & is_old & ~has_runs & ~progress.is_unfinished()) | is_half_done)


def _delete_all(store: Store, condition: sa.ColumnElement[bool]) -> None:
    with store.read() as session:
        books = session.scalars(sa.select(Book.id).where(condition)).all()
    for book_id in books:
        delete(store, book_id, condition)
