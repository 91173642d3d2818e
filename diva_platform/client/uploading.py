"""Lists a source's pages as a book on the server, and uploads them one by one."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

from diva_platform.client.books import Book, Progress
from diva_platform.client.connection import ApiError, Connection, Form, Json, Part, path, sendable
from diva_platform.client.overlap import overlapped
from diva_platform.client.sources import Item, Source
from diva_platform.client.values import form_of
from diva_platform.downloads.polite import MustWait
from diva_platform.errors import Invalid, TooLarge
from diva_platform.files.books import names, results
from diva_platform.files.books.pages import BadPage, Picture

_BUSY_PAUSE_SECONDS = 2
# These go into the address of a request, whose length is limited.
_MAX_TEXT_CHARACTERS = 300


class Uploader:
    """Without a `book`, each page is a call of its own."""

    def __init__(self, connection: Connection, method: Json, source: Source) -> None:
        self._connection, self._method, self._source = connection, method, source
        self._address = f"{method['url']}/{method['version']}"
        self._has_waited = False
        self.book: Book | None = None

    def declare(self, items: Sequence[Item]) -> Book:
        source = self._source
        query = {"input": source.ports, "name": _short(sendable(source.name)), "dpi": source.dpi}
        form = [*form_of(self._method["inputs"], source.shared), *_page_list(items)]
        reply = self._connection.post_form(f"{self._address}/books?{urlencode(query, doseq=True)}", form)
        self.book = Book(self._connection, reply)
        return self.book

    def go_on(self, book: Book, items: Sequence[Item]) -> None:
        """Takes up an earlier book, unless other pages have these pages' places in it."""
        try:
            book.json = self._connection.post_form(book.json["pages_url"], _page_list(items))
        except ApiError as error:
            if error.status not in (404, 409, 413):
                raise
            return
        if book.json["error"] and book.json["error"]["code"] != "abandoned":
            book.retry()
        self.book = book

    def send_all(self, items: Sequence[Item], *, jobs: int, progress: Progress | None) -> None:
        with closing(overlapped(items, self.send, lambda *_: None, jobs=jobs, window=jobs)) as sent:
            for done, _ in enumerate(sent, 1):
                if progress:
                    progress(done, len(items))

    def send(self, item: Item, keep: Callable[[Picture], object] = lambda _: None) -> Json:
        """Returns the API's page, which may have failed. Raises what would fail every other page too."""
        with TemporaryDirectory(prefix="diva-page-", ignore_cleanup_errors=True) as folder:
            try:
                picture = self._source.picture(item, Path(folder))
                files = {**item.files, self._source.ports[0]: picture.path}
                for file in files.values():
                    file.open("rb").close()
            except MustWait as busy:
                raise Invalid(f"The book cannot be fetched now: {busy}. Repeat the call then to go on.") from None
            except (Invalid, TooLarge, PermissionError, FileNotFoundError) as error:
                return self._fail(item, str(error))
            keep(picture)
            form: dict[str, Part] = {**files, self._source.ports[0]: (picture.name, picture.path)}
            try:
                return self._put(item, list(form.items()), note=picture.note)
            except ApiError as error:
                if self._affects_every_page(error, sum(file.stat().st_size for file in files.values())):
                    raise
                return self._fail(item, str(error))

    def _put(self, item: Item, form: Form, **texts: str | None) -> Json:
        if not self.book:
            run = self._call([*form_of(self._method["inputs"], self._source.shared), *form])
            return {"status": run["status"], "run": run, "error": run["error"], "note": texts["note"]}
        query = urlencode({name: _short(text) for name, text in texts.items() if text})
        return self._connection.post_form(f"{page_address(self.book, item)}?{query}", form, method="PUT")

    def _fail(self, item: Item, cause: str) -> Json:
        page = self._put(item, [], error=cause) if self.book else {"status": "failed", "run": None}
        return page | {"error": {"code": BadPage.code, "message": cause}}

    def _call(self, form: Form) -> Json:
        while True:
            try:
                return self._connection.post_form(self._address, form)
            except ApiError as error:
                if error.status != 429:
                    raise
                if not self._has_waited:
                    self._has_waited = True
                    self._connection.notify(f"Waiting. {error}")
                time.sleep(_BUSY_PAUSE_SECONDS)

    def _affects_every_page(self, error: ApiError, size: int) -> bool:
        if error.status == 413:
            # Either this page is too large, or the caller's storage is full.
            with suppress(ApiError):
                storage = self._connection.get("calls/storage")
                return bool(size <= storage["limit_bytes"] < storage["used_bytes"] + size + 2**16)
            return False
        if error.status == 422:
            return error.message.partition(":")[0] not in self._source.ports
        return error.status != 500


def page_address(book: Book, item: Item) -> str:
    return path("books", book.id, "pages", item.page.number)


def _page_list(items: Sequence[Item]) -> Form:
    stems = names.distinct([results.safe_path(sendable(item.page.stem)) for item in items])
    pages = [
        {"number": item.page.number, "label": item.page.label, "stem": stem, "is_own_file": item.page.is_own_file}
        for item, stem in zip(items, stems, strict=True)
    ]
    return [("page-list", ("pages.json", json.dumps(pages).encode()))]


def _short(text: str) -> str:
    return "".join(one if one.isprintable() else " " for one in text[:_MAX_TEXT_CHARACTERS])
