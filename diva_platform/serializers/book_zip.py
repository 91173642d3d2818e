"""A book's results as one ZIP, made while it is sent."""

import csv
from collections.abc import Collection, Iterator
from pathlib import Path

from diva_platform import clock
from diva_platform.accounts import Viewer
from diva_platform.catalog.books import pages, progress
from diva_platform.files import zip_stream
from diva_platform.files.books import results
from diva_platform.files.zip_stream import Member
from diva_platform.serializers import books
from diva_platform.serializers.exports.tables import inert
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.database import Store
from diva_platform.store.models import BookPage, RunStatus

_COLUMNS = ("number", "label", "stem", "status", "error", "note")
_READ_AT_ONCE = 100


def stream(store: Store, viewer: Viewer, book_id: str, *, pictures: bool | None) -> Iterator[bytes]:
    with store.scratch_folder() as folder:
        members = _members(store, viewer, book_id, folder / results.INDEX, pictures)
        yield from zip_stream.stream(members, None, clock.now(), store.settings.scratch)


def _members(store: Store, viewer: Viewer, book_id: str, index: Path, pictures: bool | None) -> Iterator[Member]:
    # A page called "pages" may have a CSV file as its result.
    index_name, after = results.INDEX, 0
    rivals, used = set(), set[str]()
    with index.open("w", encoding="utf-8", newline="") as file:
        (table := csv.writer(file)).writerow(_COLUMNS)
        while True:
            files: dict[str, StoredFile] = {}
            # No transaction stays open while a slow client reads.
            with store.read() as session:
                book = progress.get(session, book_id)
                some = session.scalars(progress.pages_of(book, after=after).limit(_READ_AT_ONCE)).all()
                for page in some:
                    error = books.page_error(session, viewer, page) or {}
                    row = page.number, page.label, page.stem, progress.status_of(page), error.get("message"), page.note
                    table.writerow(map(inert, row))
                    files |= _files_of(page, book.version.manifest.outputs, pictures, used)
            if not some:
                break
            after = some[-1].number
            rivals |= {name.lower() for name in files if name.lower().endswith(results.INDEX)}
            for name, stored in files.items():
                yield from _unfolded(store.blobs, name, stored)
    while index_name in rivals:
        index_name = f"_{index_name}"
    yield Member(index_name, index)


def _files_of(page: BookPage, ports: Collection[str], pictures: bool | None, used: set[str]) -> dict[str, StoredFile]:
    if page.run is None or page.run.status is not RunStatus.SUCCEEDED:
        return {}
    files = {results.output_path(page.stem, port, file["name"], ports): file for port, file in page.run.outputs.items()}
    if results.wants_picture(files, is_own_file=page.is_own_file, forced=pictures) and (picture := pages.picture(page)):
        files[results.unused_picture_path(page.stem, picture["name"], ports, used)] = picture
    return files


def _unfolded(blobs: Blobs, name: str, stored: StoredFile) -> Iterator[Member]:
    if not stored.get("folder"):
        yield Member(name, blobs.path(stored["sha256"]))
        return
    for path, inner in blobs.listing(stored).items():
        yield Member(f"{name}/{results.safe_path(path)}", blobs.path(inner["sha256"]))
