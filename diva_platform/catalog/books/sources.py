"""Opens what a book's pages are read from: as it was sent, and later from the store."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from diva_platform.catalog.calls import Upload
from diva_platform.downloads.polite import MustWait
from diva_platform.downloads.web import Web
from diva_platform.errors import Invalid, TooMany
from diva_platform.files import formats
from diva_platform.files.books import addresses, opening, results
from diva_platform.files.books.pages import Reader
from diva_platform.settings import MEGABYTE
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.database import Store
from diva_platform.store.models import Book, SourceKind

MAX_ADDRESS_CHARACTERS = 4000
# A book's file may be large. A page is one picture, and its job has one of few places.
_BOOK_SECONDS, _PAGE_SECONDS = 900, 120
# The longest pause for a busy host that is spent in a request or a job. After a longer one the job comes back.
_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Sent:
    kind: SourceKind
    reader: Reader
    files: dict[str, Path]

    def keep(self, blobs: Blobs) -> StoredFile:
        if self.kind is SourceKind.FILES:
            return blobs.put_tree(self.reader.name, self.files)
        return blobs.put_file(*next(iter(self.files.items())))


@contextmanager
def open_sent(store: Store, sent: str | Sequence[Upload], name: str | None, dpi: int, scratch: Path) -> Iterator[Sent]:
    """`sent` is an address, or files. `name` is that of a book of several files."""
    if isinstance(sent, str):
        if len(sent) > MAX_ADDRESS_CHARACTERS or not sent.isprintable():
            raise Invalid(f"An address is one line of at most {MAX_ADDRESS_CHARACTERS} characters.")
        web = partial(Web, store.settings.fetch_hosts, max_seconds=_BOOK_SECONDS)
        limit = int(store.settings.max_upload_mb * MEGABYTE)
        try:
            with addresses.open_address(
                sent, web, scratch, dpi=dpi, max_bytes=limit, patience_seconds=_PATIENCE_SECONDS
            ) as fetched:
                yield Sent(SourceKind.ADDRESS, fetched, {fetched.document_name: fetched.document})
        except MustWait as busy:
            raise TooMany(f"{sent[:300]} could not be fetched: {busy.message}.") from None
    elif len(sent) == 1:
        file_name = formats.sent_name(sent[0].name) or "book"
        with opening.open_file(sent[0].path, file_name, dpi=dpi, scratch=scratch) as reader:
            yield Sent(SourceKind.FILE, reader, {file_name: sent[0].path})
    else:
        files = {results.safe_path(upload.name): upload.path for upload in sent}
        if len(files) < len(sent):
            raise Invalid("Two files have the same name. Send the folder as a ZIP to keep its subfolders.")
        with opening.open_files(files, name or "pages", dpi=dpi, scratch=scratch) as reader:
            yield Sent(SourceKind.FILES, reader, files)


@contextmanager
def open_stored(store: Store, book: Book, scratch: Path) -> Iterator[Reader]:
    source, blobs = book.source, store.blobs
    assert source
    if book.address:
        web = partial(Web, store.settings.fetch_hosts, max_seconds=_PAGE_SECONDS)
        with addresses.open_address(
            book.address,
            web,
            scratch,
            dpi=book.dpi,
            document=blobs.path(source["sha256"]),
            document_name=source["name"],
            patience_seconds=_PATIENCE_SECONDS,
        ) as fetched:
            yield fetched
    elif book.kind is SourceKind.FILE:
        with opening.open_file(blobs.path(source["sha256"]), source["name"], dpi=book.dpi, scratch=scratch) as reader:
            yield reader
    else:
        files = {name: blobs.path(stored["sha256"]) for name, stored in blobs.listing(source).items()}
        with opening.open_files(files, source["name"], dpi=book.dpi, scratch=scratch) as reader:
            yield reader
