"""Books: the order, labels and names of pages that go through one method. Each page's work is an ordinary run."""

from enum import StrEnum

from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from diva_platform.store.blobs import StoredFile
from diva_platform.store.models.accounts import Account
from diva_platform.store.models.base import Base, Created, Files, Json, RandomId
from diva_platform.store.models.catalog import MethodVersion
from diva_platform.store.models.runs import Run


class SourceKind(StrEnum):
    FILE = "file"
    FILES = "files"
    ADDRESS = "address"
    # The caller lists the pages, and then uploads each.
    DECLARED = "declared"


class Book(Base):
    __tablename__ = "books"

    id: Mapped[RandomId]
    # None for an anonymous caller.
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"), index=True)
    version_id: Mapped[int] = mapped_column(ForeignKey("method_versions.id"), index=True)
    name: Mapped[str]
    page_count: Mapped[int]
    # The inputs that differ by page. The first holds the picture.
    ports: Mapped[list[str]]
    # What is the same for every page.
    inputs: Mapped[Files]
    values: Mapped[Json]

    kind: Mapped[SourceKind]
    file_name: Mapped[str | None]
    address: Mapped[str | None]
    page_range: Mapped[str | None]
    dpi: Mapped[int]
    warnings: Mapped[list[str]] = mapped_column(default=list)
    # The file, the files, or what the address gave. It is dropped when no page can need it any more.
    source: Mapped[StoredFile | None]
    # Books with the same origin have the same pages, which need not be fetched or rendered again.
    origin: Mapped[str | None] = mapped_column(index=True)

    # The bytes of `source`, `inputs` and the staged pages. A run counts its own.
    stored_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    # False while its pages are being inserted or deleted, which takes several transactions. Nobody sees it then.
    is_whole: Mapped[bool] = mapped_column(default=False)
    # Whether its job is queued or running. This keeps a second one from being queued.
    has_job: Mapped[bool] = mapped_column(default=False)
    # Why no more pages are ordered: a `code` and a `message`.
    stop: Mapped[Json | None]
    created_at: Mapped[Created]
    changed_at: Mapped[Created]

    account: Mapped[Account | None] = relationship()
    version: Mapped[MethodVersion] = relationship()


class PageStep(StrEnum):
    # It has yet to be read from the source, or uploaded.
    AWAITED = "awaited"
    UNREADABLE = "unreadable"
    # Its files are stored, and it waits for its run to be ordered.
    STAGED = "staged"
    # Its run tells the rest. Without one, that has been deleted or has expired.
    ORDERED = "ordered"


class BookPage(Base):
    __tablename__ = "book_pages"
    __table_args__ = (Index(None, "book_id", "step", "number"),)

    book_id: Mapped[str] = mapped_column(ForeignKey("books.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    label: Mapped[str | None]
    stem: Mapped[str]
    is_own_file: Mapped[bool]
    note: Mapped[str | None]
    step: Mapped[PageStep] = mapped_column(default=PageStep.AWAITED)
    # Only while it is staged. Then its run holds them, so that they are deleted with the run.
    inputs: Mapped[Files | None]
    # Those that it has besides the book's.
    values: Mapped[Json] = mapped_column(default=dict)
    # Why it is unreadable: a `code` and a `message`.
    error: Mapped[Json | None]
    run_id: Mapped[str | None] = mapped_column(ForeignKey("runs.id", ondelete="SET NULL"), index=True)
    changed_at: Mapped[Created]

    book: Mapped[Book] = relationship()
    run: Mapped[Run | None] = relationship()
