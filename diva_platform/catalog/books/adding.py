"""A new book: which input holds its pages, the checks that refuse it at once, and its rows."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.accounts import Viewer
from diva_platform.catalog import call_quotas, turns, unproved
from diva_platform.catalog.books import ordering, sources
from diva_platform.catalog.call_forms import Form
from diva_platform.catalog.calls import Arguments, Upload
from diva_platform.downloads.web import is_address
from diva_platform.errors import Conflict, DivaError, Invalid, TooLarge, TooMany
from diva_platform.files.books import opening, ranges, results
from diva_platform.files.books.pages import DEFAULT_DPI, MAX_PAGES, Page
from diva_platform.manifests.compatibility import PICTURE_FORMATS, accepts
from diva_platform.manifests.model import MethodManifest, PortType
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Book, BookPage, MethodVersion, SourceKind

# For one account. The rows of a book take no share of its storage, so their number has limits of its own.
MAX_BOOKS, MAX_ACTIVE_BOOKS, MAX_KEPT_PAGES = 2000, 100, 500_000
_INSERTED_AT_ONCE = 500
_MAX_WARNINGS = 20
# A slow host holds one of these, and never a place for unpacking.
_FETCHING = turns.Turns(16)


@dataclass(frozen=True)
class Options:
    ports: Sequence[str] = ()
    name: str | None = None
    page_range: str | None = None
    dpi: int = DEFAULT_DPI


def picture_ports(manifest: MethodManifest) -> list[str]:
    """The inputs that can take a book's pages, the required ones first."""
    files = {name: port for name, port in manifest.inputs.items() if port.type is PortType.FILE}
    taking = [name for name, port in files.items() if any(accepts(port, one) for one in PICTURE_FORMATS)]
    return sorted(taking, key=lambda name: files[name].optional)


def check(session: Session, account_id: int | None, *, pages: int = 1, incoming_bytes: int = 0) -> None:
    """A book waits at the limits on the number of calls, so only the storage and the number of books refuse it."""
    call_quotas.check(session, account_id, calls=0, incoming_bytes=incoming_bytes)
    _check_counts(session, account_id, books=1, pages=pages)


def from_source(store: Store, caller: Viewer, version: MethodVersion, form: Form, options: Options) -> Book:
    """One input of the form holds a book's file, several files or an address. A job will read the pages."""
    port = _source_port(version.manifest, form, options.ports)
    arguments, sent = _shared_arguments(store, version, form, [port]), _sent(store, form, port)
    with (
        (_FETCHING if isinstance(sent, str) else turns.UNPACKING).take(caller.id),
        store.scratch_folder() as scratch,
        sources.open_sent(store, sent, options.name, options.dpi, scratch) as opened,
    ):
        pages = ranges.select(opened.reader.pages, options.page_range)
        source = opened.keep(store.blobs)
        book = _new_book(caller, version, arguments, options, [port], options.name or opened.reader.name)
    book.kind, book.source, book.address = opened.kind, source, sent if isinstance(sent, str) else None
    book.file_name = source["name"] if opened.kind is SourceKind.FILE else None
    book.warnings = list(opened.reader.left_out[:_MAX_WARNINGS])
    book.stored_bytes += source["size"]
    # Anonymous callers share nothing, as they share no cache.
    if caller.id is not None:
        origin = [caller.id, version.id, port, source, book.address, book.dpi]
        book.origin = hashlib.sha256(json.dumps(origin, sort_keys=True).encode()).hexdigest()
    return _insert(store, book, pages)


def declare(
    store: Store, caller: Viewer, version: MethodVersion, form: Form, options: Options, pages: Sequence[Page]
) -> Book:
    """The caller will upload each page."""
    inputs = version.manifest.inputs
    files = [name for name, port in inputs.items() if port.type is PortType.FILE]
    ports = list(dict.fromkeys(options.ports)) or [name for name in files if not form.has(name)][:1]
    if not ports or not set(ports) <= set(files):
        raise Invalid(f"input: name the file input that takes the pages. There are: {', '.join(files) or 'none'}.")
    if given := [name for name in ports if form.has(name)]:
        raise Invalid(f"{given[0]}: this input takes the listed pages, so upload each page to its own address.")
    _check_distinct(pages, Invalid)
    pages = ranges.select(sorted(pages, key=lambda page: page.number), options.page_range)
    arguments = _shared_arguments(store, version, form, ports)
    book = _new_book(caller, version, arguments, options, ports, options.name or "pages")
    return _insert(store, book, pages)


def extend(store: Store, book: Book, pages: Sequence[Page]) -> None:
    """Lists more pages of a declared book. Those that it has already are passed over."""
    if book.kind is not SourceKind.DECLARED:
        raise Conflict("Only a book whose pages were listed takes more. Send this one again, with another range.")
    columns = (BookPage.number, BookPage.label, BookPage.stem, BookPage.is_own_file)
    with store.read() as session:
        known = {Page(*row) for row in session.execute(sa.select(*columns).where(BookPage.book_id == book.id))}
        new = [page for page in pages if page not in known]
        _check_counts(session, book.account_id, books=0, pages=len(new))
    _check_distinct([*known, *new], Conflict)
    if len(known) + len(new) > MAX_PAGES:
        raise TooLarge(f"A book may have {MAX_PAGES:,} pages at most.")
    _insert_pages(store, book.id, new, len(known))


def _check_counts(session: Session, account_id: int | None, *, books: int, pages: int) -> None:
    own = sa.select(sa.func.count(), sa.func.count().filter(Book.has_job), sa.func.sum(Book.page_count))
    kept, active, kept_pages = session.execute(own.where(Book.account_id == account_id)).one()
    if books and active >= MAX_ACTIVE_BOOKS:
        raise TooMany(f"The limit is {MAX_ACTIVE_BOOKS} books under way. Wait for some, or cancel them.")
    if kept + books > MAX_BOOKS or (kept_pages or 0) + pages > MAX_KEPT_PAGES:
        raise TooMany(f"The limit is {MAX_BOOKS} books, with {MAX_KEPT_PAGES:,} pages in all. Delete some.")


def _check_distinct(pages: Sequence[Page], refusal: type[DivaError]) -> None:
    if len({page.number for page in pages}) < len(pages):
        raise refusal("Two pages have the same number.")
    if len({results.safe_path(page.stem) for page in pages}) < len(pages):
        raise refusal("Two pages have the same stem, so their results would have the same name.")


def _source_port(manifest: MethodManifest, form: Form, named: Sequence[str]) -> str:
    if not (able := picture_ports(manifest)):
        raise Invalid(f"{manifest.name} has no input that takes a picture, so it cannot take a book's pages.")
    if len(named) > 1 or not set(named) <= set(able):
        raise Invalid(f"input: name the one input that holds the book. These take pictures: {', '.join(able)}.")

    def holds_book(name: str) -> bool:
        uploads = form.uploads.get(name, ())
        return len(uploads) > 1 or any(opening.is_book(one.path) for one in uploads) or name in form.texts

    given = [name for name in named or able if form.has(name)]
    if not given:
        raise Invalid(f"{(named or able)[0]}: send the book here, as a file, as several files or as an address.")
    books = [name for name in given if name not in form.stored and holds_book(name)]
    if len(books) > 1:
        raise Invalid(f"Both {books[0]} and {books[1]} hold a book. Only one may; the other goes with every page.")
    return (books or given)[0]


def _sent(store: Store, form: Form, port: str) -> str | Sequence[Upload]:
    if stored := form.stored.get(port):
        files = store.blobs.listing(stored) if stored.get("folder") else {stored["name"]: stored}
        return [Upload(name, store.blobs.path(file["sha256"])) for name, file in files.items()]
    if port in form.uploads:
        return form.uploads[port]
    if not is_address(form.texts[port]):
        raise Invalid(f"{port}: this text is no http or https address. To send a file with curl, write {port}=@FILE.")
    return form.texts[port].strip()


def _shared_arguments(store: Store, version: MethodVersion, form: Form, page_ports: Sequence[str]) -> Arguments:
    inputs = version.manifest.inputs
    ports = {**inputs, **{name: replace(inputs[name], optional=True) for name in page_ports}}
    return form.without(page_ports).arguments(store, version.manifest, ports)


def _new_book(
    caller: Viewer, version: MethodVersion, arguments: Arguments, options: Options, ports: list[str], name: str
) -> Book:
    return Book(
        account_id=caller.id,
        version_id=version.id,
        name=name,
        page_count=0,
        ports=ports,
        inputs=arguments.inputs,
        values=arguments.values,
        kind=SourceKind.DECLARED,
        page_range=options.page_range,
        dpi=options.dpi,
        stored_bytes=sum(stored["size"] for stored in arguments.inputs.values()),
    )


def _insert(store: Store, book: Book, pages: Sequence[Page]) -> Book:
    with store.write() as session:
        unproved.check_version(session, session.get_one(MethodVersion, book.version_id))
        check(session, book.account_id, pages=len(pages), incoming_bytes=book.stored_bytes)
        session.add(book)
    _insert_pages(store, book.id, pages, 0)
    with store.write() as session:
        book = session.get_one(Book, book.id)
        book.is_whole = True
        if book.source:
            ordering.wake(session, book)
    return book


def _insert_pages(store: Store, book_id: str, pages: Sequence[Page], count_so_far: int) -> None:
    for start in range(0, len(pages), _INSERTED_AT_ONCE):
        rows = [asdict(page) | {"book_id": book_id} for page in pages[start : start + _INSERTED_AT_ONCE]]
        with store.write() as session:
            book = session.get(Book, book_id)
            if book is None or book.page_count != count_so_far + start:
                raise Conflict("Another request has changed this book meanwhile. Send the list again.")
            session.execute(sa.insert(BookPage), rows)
            book.page_count, book.changed_at = book.page_count + len(rows), clock.now()
