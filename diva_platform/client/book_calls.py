"""Calls a method on each page, and saves each result as it ends. The same call again does only what is left."""

import shutil
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from diva_platform.client.books import Book, BookPage, Progress, SavedBook, SavedPage
from diva_platform.client.connection import ApiError, Connection, Json, path
from diva_platform.client.overlap import overlapped
from diva_platform.client.records import Records
from diva_platform.client.runs import Run, RunError, inside
from diva_platform.client.sources import Item, Source
from diva_platform.client.uploading import Uploader, page_address
from diva_platform.errors import Conflict
from diva_platform.files.books import results
from diva_platform.files.books.pages import MAX_PAGES, Picture

# The worker makes sets of what is queued, so a method that takes sets is kept this far ahead.
SET_WINDOW = 200


@dataclass(frozen=True)
class _Sent:
    # The API's page, as it was once it had been uploaded.
    page: Json
    picture: Path | None


class BookCall:
    def __init__(
        self, connection: Connection, method: Json, source: Source, target: Path, *, pictures: bool | None
    ) -> None:
        self._connection, self._method, self._source, self._target = connection, method, source, target
        self._pictures, self._records = pictures, Records(target)
        self._uploader = Uploader(connection, method, source)

    def run(
        self,
        items: list[Item],
        *,
        jobs: int,
        progress: Progress | None,
        announce: Callable[[Book], None] | None,
        keep_runs: bool,
    ) -> SavedBook:
        def slim(page: SavedPage) -> SavedPage:
            return page if keep_runs or page.error else replace(page, run=None)

        pages = {item.page.number: slim(done) for item in items if (done := self._done(item))}
        left = [item for item in items if item.page.number not in pages]
        book = self._book_for(left)
        if book and announce:
            announce(book)
        progress = progress or (lambda *_: None)
        progress(len(pages), len(items))
        window = max(jobs, SET_WINDOW) if left and _takes_sets_of_pages(self._connection, self._method) else jobs
        try:
            with closing(overlapped(left, self._send, self._save, jobs=jobs, window=window)) as ended:
                for page in ended:
                    pages[page.number] = slim(page)
                    progress(len(pages), len(items))
        except ApiError as error:
            if book and error.status == 413:
                # Clearing the storage spares a book that is under way.
                book.cancel()
                self._connection.notify(
                    f"The results so far are in {self._target}. "
                    f"After 'diva book delete {book.id}' or 'diva run clear', the same call does the rest."
                )
            raise
        return SavedBook(book and book.refresh(), [pages[item.page.number] for item in items], len(items) - len(left))

    def _book_for(self, left: list[Item]) -> Book | None:
        key, earlier = f"/book/{self._source.key}", None
        if book_id := self._records.read(key).get("id"):
            # It may have expired, or be another account's.
            with suppress(ApiError):
                earlier = Book(self._connection, self._connection.get(path("books", book_id)))
        if not left:
            return earlier
        if len(self._source.pages) > MAX_PAGES:
            self._connection.notify(f"A book has {MAX_PAGES:,} pages at most, so these files go as single calls.")
            return None
        if earlier:
            self._uploader.go_on(earlier, left)
        if not self._uploader.book:
            try:
                self._records.write(key, {"id": self._uploader.declare(left).id})
            except ApiError as error:
                # An older server has no books, and an account may have reached its limit of them.
                if error.status not in (404, 405, 429):
                    raise
        return self._uploader.book

    def _record(self, item: Item) -> Json:
        """The page's record, unless the page or a parameter has changed since."""
        record = self._records.read(item.page.stem)
        is_same = record.get("call", record.get("sent")) == item.call
        return record if is_same and record.get("details", item.details) == item.details else {}

    def _done(self, item: Item) -> SavedPage | None:
        if not (result := self._record(item).get("result")):
            return None
        files, picture = [Path(file) for file in result["files"]], result.get("picture")
        has_picture = picture and Path(picture).exists()
        if not all(file.exists() for file in files) or (self._wants_picture(item) and not has_picture):
            return None
        picture = Path(picture) if has_picture else None
        return SavedPage(*_names(item), files, picture, result.get("note"), None, result["run"])

    def _send(self, item: Item) -> _Sent:
        book, kept = self._uploader.book, list[Path]()
        if book and self._record(item).get("book") == book.id:
            page = self._connection.get(page_address(book, item))
            # Of the user's own file, the server may have only a converted copy.
            lacks_picture = self._wants_picture(item) and item.page.is_own_file
            if page["has_files"] and page["status"] not in ("failed", "cancelled") and not lacks_picture:
                return _Sent(page, None)
        page = self._uploader.send(item, lambda picture: kept.extend(self._keep_picture(item, picture)))
        if book:
            self._records.write(item.page.stem, {"sent": item.call, "details": item.details, "book": book.id})
        return _Sent(page, kept[0] if kept else None)

    def _save(self, item: Item, sent: _Sent) -> SavedPage:
        book = self._uploader.book
        page = BookPage(self._connection, self._connection.wait(sent.page, lambda page: page["status"] != "waiting"))
        run = page.json["run"] and Run(self._connection, page.json["run"], self._source.files_read_for(item))
        error = page.json["error"] and page.json["error"]["message"]
        if run:
            try:
                run.wait()
            except RunError as failure:
                error = str(failure)
        if not run or error:
            is_stopped = book and (run or page).status == "cancelled" and book.refresh().json["error"]
            if is_stopped:
                raise Conflict(f"{is_stopped['message']} Repeat the call to go on.")
            return SavedPage(
                *_names(item), [], sent.picture, page.note, error or page.status, run.json if run else None
            )
        files, picture = run.save_as(self._target, item.page.stem, self._method["outputs"]), sent.picture
        if not picture and page.picture and self._wants_picture(item):
            picture = page.picture.save(self._picture_path(item, page.picture.name))
        done = SavedPage(*_names(item), files, picture, page.note, None, run.json)
        record = {"call": item.call, "details": item.details, "book": book and book.id, "result": done.as_json()}
        self._records.write(item.page.stem, record)
        return done

    def _wants_picture(self, item: Item) -> bool:
        return wants_picture(self._method, is_own_file=item.page.is_own_file, forced=self._pictures)

    def _picture_path(self, item: Item, name: str) -> Path:
        return inside(self._target, results.picture_path(item.page.stem, name, self._method["outputs"]))

    def _keep_picture(self, item: Item, picture: Picture) -> list[Path]:
        if not self._wants_picture(item):
            return []
        return [copy_picture(self._connection, picture.path, self._picture_path(item, picture.name))]


def wants_picture(method: Json, *, is_own_file: bool, forced: bool | None) -> bool:
    names = (port.get("file", "") for port in method["outputs"].values())
    return results.wants_picture(names, is_own_file=is_own_file, forced=forced)


def copy_picture(connection: Connection, file: Path, target: Path) -> Path:
    """The copy appears whole or not at all."""
    if not (target.exists() and target.samefile(file)):
        target.parent.mkdir(parents=True, exist_ok=True)
        connection.announce_replacement(target, file)
        shutil.copyfile(file, target.with_name(f".{target.name}.part")).replace(target)
    return target


def _names(item: Item) -> tuple[int, str | None, str]:
    return item.page.number, item.page.label, item.page.stem


def _takes_sets_of_pages(connection: Connection, method: Json) -> bool:
    if method["kind"] != "pipeline":
        return bool(method["mode"] == "set")
    # Where the steps are hidden from the caller, one may well take sets.
    with suppress(ApiError, KeyError):
        addresses = (path("methods", *step["method"].split("/")) for step in method["steps"])
        return any(connection.get(address)["mode"] == "set" for address in addresses)
    return True
