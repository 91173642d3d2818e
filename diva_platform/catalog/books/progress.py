"""How far a book and its pages are. It is read from their runs, so nothing has to be told when a run ends."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from diva_platform import clock
from diva_platform.errors import NotFound
from diva_platform.store.database import Session, Store
from diva_platform.store.models import UNFINISHED, Book, BookPage, Json, PageStep, Run, RunStatus, SourceKind

CANCELLED = {"code": "cancelled", "message": "The book was cancelled."}
# A book whose caller has uploaded no page for this long has ended, until the next page comes.
_SILENCE = timedelta(hours=1)
_ABANDONED = {"code": "abandoned", "message": "Some pages were never uploaded. Send them, or the book again."}


class PageStatus(StrEnum):
    WAITING = "waiting"
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    DELETED = "deleted"


@dataclass(frozen=True)
class Progress:
    status: RunStatus
    error: Json | None
    counts: dict[PageStatus, int]
    stored_bytes: int
    finished_at: datetime | None
    expires_at: datetime | None


def get(session: Session, book_id: str) -> Book:
    if (book := session.get(Book, book_id)) and book.is_whole:
        return book
    raise not_found(book_id)


def not_found(book_id: str) -> NotFound:
    return NotFound(f"There is no book {book_id!r} that you may see.")


def get_page(session: Session, book: Book, number: int) -> BookPage:
    # A larger number would not fit the database's integers.
    if number < 2**31 and (page := session.get(BookPage, (book.id, number))):
        return page
    raise NotFound(f"This book has no page {number}.")


def page_of_run(session: Session, run_id: str) -> BookPage | None:
    return session.scalar(sa.select(BookPage).where(BookPage.run_id == run_id))


def pages_of(book: Book, status: PageStatus | None = None, after: int = 0) -> sa.Select[BookPage]:
    query = sa.select(BookPage).where(BookPage.book_id == book.id, BookPage.number > after).order_by(BookPage.number)
    if status:
        query = query.where(_has_status(book, status))
    return query.options(joinedload(BookPage.run))


def at_step(book: Book, step: PageStep) -> sa.Select[BookPage]:
    return sa.select(BookPage).where(BookPage.book_id == book.id, BookPage.step == step).order_by(BookPage.number)


def has_page(session: Session, book: Book, step: PageStep) -> bool:
    return session.scalar(at_step(book, step).with_only_columns(BookPage.number).limit(1)) is not None


def unfinished_runs(session: Session, book: Book) -> list[str]:
    """It starts from the account's unfinished calls, which a quota bounds, so a write transaction may ask it."""
    its_book = sa.select(BookPage.book_id).where(BookPage.run_id == Run.id).scalar_subquery()
    query = sa.select(Run.id).where(Run.account_id == book.account_id, Run.status.in_(UNFINISHED), its_book == book.id)
    return list(session.scalars(query))


def is_unfinished() -> sa.ColumnElement[bool]:
    def has(step: PageStep) -> sa.Exists:
        return sa.exists().where(BookPage.book_id == Book.id, BookPage.step == step).correlate(Book)

    is_fed = (Book.kind != SourceKind.DECLARED) | (Book.changed_at > clock.now() - _SILENCE)
    running = sa.select(Run.id).where(Run.status.in_(UNFINISHED))
    with_runs = sa.select(BookPage.book_id).where(BookPage.run_id.in_(running))
    return (Book.stop.is_(None) & (has(PageStep.STAGED) | (has(PageStep.AWAITED) & is_fed))) | Book.id.in_(with_runs)


def is_under_way(session: Session, book_id: str) -> bool:
    return session.scalar(sa.select(Book.id).where(Book.id == book_id, is_unfinished())) is not None


def has_ended(store: Store, book_id: str) -> bool:
    with store.read() as session:
        return not is_under_way(session, book_id)


def status_of(page: BookPage) -> PageStatus:
    return _status(page.book, page.step, page.run.status if page.run else None)


def of(session: Session, book: Book) -> Progress:
    sums = sa.func.count(), sa.func.sum(Run.stored_bytes), sa.func.min(Run.finished_at), sa.func.max(Run.finished_at)
    query = sa.select(BookPage.step, Run.status, *sums).select_from(BookPage).outerjoin(Run)
    groups = session.execute(query.where(BookPage.book_id == book.id).group_by(BookPage.step, Run.status)).all()
    counts, size, ends = dict.fromkeys(PageStatus, 0), book.stored_bytes, list[datetime]()
    for step, run_status, count, run_bytes, *times in groups:
        counts[_status(book, step, run_status)] += count
        size += int(run_bytes or 0)
        ends += filter(None, times)
    if is_under_way(session, book.id):
        return Progress(RunStatus.RUNNING, book.stop, counts, size, None, None)
    expiry = min(ends, default=book.changed_at) + timedelta(days=session.store.settings.call_retention_days)
    error = book.stop or (_ABANDONED if counts[PageStatus.WAITING] else None)
    if counts[PageStatus.SUCCEEDED] == sum(counts.values()):
        status, error = RunStatus.SUCCEEDED, None
    else:
        status = RunStatus.CANCELLED if error == CANCELLED else RunStatus.FAILED
    return Progress(status, error, counts, size, max([*ends, book.changed_at]), expiry)


def _status(book: Book, step: PageStep, run_status: RunStatus | None) -> PageStatus:
    if step is PageStep.ORDERED:
        return PageStatus(run_status) if run_status else PageStatus.DELETED
    if step is PageStep.UNREADABLE:
        return PageStatus.FAILED
    return PageStatus.CANCELLED if book.stop else PageStatus.WAITING


def _has_status(book: Book, status: PageStatus) -> sa.ColumnElement[bool]:
    without_run = BookPage.step.in_([step for step in PageStep if _status(book, step, None) is status])
    with_run = BookPage.run.has(Run.status.in_([one for one in RunStatus if one.value == status.value]))
    return (without_run & BookPage.run_id.is_(None)) | with_run
