"""A book on the server: many pages that go through one method."""

import os
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from diva_platform.client.connection import Connection, Json, path
from diva_platform.client.runs import Output, Run, inside
from diva_platform.files.books import results

# It is given the number of pages that have ended, and the number of all.
Progress = Callable[[int, int], None]
# A page's JSON holds its run's, so a long list would take much memory.
_PAGES_AT_ONCE = 100


@dataclass(frozen=True, repr=False)
class BookPage:
    """`json` is the API's page."""

    _connection: Connection
    json: Json

    def __repr__(self) -> str:
        return f"<BookPage {self.stem}: {self.status}>"

    @property
    def number(self) -> int:
        return int(self.json["number"])

    @property
    def label(self) -> str | None:
        return self.json.get("label")

    @property
    def stem(self) -> str:
        return str(self.json["stem"])

    @property
    def status(self) -> str:
        return str(self.json["status"])

    @property
    def note(self) -> str | None:
        """How its picture was made."""
        return self.json.get("note")

    @property
    def error(self) -> str | None:
        """Why it failed, as `CODE: MESSAGE`."""
        return f"{error['code']}: {error['message']}" if (error := self.json["error"]) else None

    @property
    def run(self) -> Run | None:
        return Run(self._connection, self.json["run"]) if self.json["run"] else None

    @property
    def picture(self) -> Output | None:
        return Output(self._connection, self.json["picture"]) if self.json.get("picture") else None


class Book:
    """`json` is the API's book, as last seen."""

    def __init__(self, connection: Connection, json: Json) -> None:
        self._connection = connection
        self.json = json

    def __repr__(self) -> str:
        return f"<Book {self.id}: {self.status}>"

    @property
    def id(self) -> str:
        return str(self.json["id"])

    @property
    def status(self) -> str:
        return str(self.json["status"])

    @property
    def counts(self) -> dict[str, int]:
        """The number of pages of each status."""
        return dict(self.json["counts"])

    @property
    def site_url(self) -> str:
        return f"{self._connection.url}/{path('books', self.id)}"

    def refresh(self) -> "Book":
        self.json = self._connection.get(self.json["url"])
        return self

    def wait(self, progress: Progress | None = None) -> "Book":
        """Wait for the end. A page that fails raises nothing: see `status`, and each page's `error`."""
        states = self._connection.follow(self.json, lambda book: book["status"] != "running", 1 if progress else 30)
        for self.json in states:
            if progress:
                left = sum(self.counts[status] for status in ("waiting", "queued", "running"))
                progress(self.json["page_count"] - left, self.json["page_count"])
        return self

    def pages(self, status: str | None = None) -> Iterator[BookPage]:
        """The pages in their order, as they are now."""
        after = 0
        # Pages change their status meanwhile, so the list's own `next` could pass some over.
        while True:
            listed = self._connection.get(self.json["pages_url"], status=status, after=after, per_page=_PAGES_AT_ONCE)
            yield from (BookPage(self._connection, page) for page in listed["pages"])
            if not listed["next"]:
                return
            after = listed["pages"][-1]["number"]

    def save(
        self, folder: str | os.PathLike[str], *, pictures: bool | None = None, progress: Progress | None = None
    ) -> list[Path]:
        """Save the results so far, named after their pages. Files that are there already are not downloaded again."""
        ports = self._connection.get(f"{self.json['method_url']}/{self.json['version']}")["outputs"]
        saved, used, total = [], set[str](), self.refresh().counts["succeeded"]
        for done, page in enumerate(self.pages("succeeded"), 1):
            run = Run(self._connection, page.json["run"])
            saved += run.save_as(Path(folder), results.safe_path(page.stem), ports)
            names = (output.name for output in run.outputs.values())
            if page.picture and results.wants_picture(names, is_own_file=page.json["is_own_file"], forced=pictures):
                name = results.unused_picture_path(page.stem, page.picture.name, ports, used)
                saved.append(page.picture.save(inside(Path(folder), name)))
            if progress:
                progress(done, max(done, total))
        return saved

    def save_zip(self, file: str | os.PathLike[str], *, pictures: bool | None = None) -> Path:
        """Save the results so far as one ZIP, with `pages.csv`."""
        query = "" if pictures is None else f"?pictures={str(pictures).lower()}"
        # It is streamed without a length, and a ZIP that was cut short lacks its directory.
        return self._connection.download(self.json["results_url"] + query, Path(file), zipfile.is_zipfile)

    def cancel(self) -> None:
        self.json = self._connection.post(f"{self.json['url']}/cancel")

    def retry(self) -> None:
        """Run the pages again that failed or were cancelled."""
        self.json = self._connection.post(f"{self.json['url']}/retry")

    def delete(self) -> None:
        """Remove it, its pages and their results from the server."""
        self._connection.request("DELETE", self.json["url"])


@dataclass(frozen=True)
class SavedPage:
    number: int
    label: str | None
    stem: str
    files: list[Path]
    picture: Path | None
    # How its picture was made.
    note: str | None
    error: str | None
    # The API's run, if it failed or the caller asked for it to be kept.
    run: Json | None

    def as_json(self) -> Json:
        about = {"number": self.number, "label": self.label, "note": self.note}
        saved = {"files": [str(file) for file in self.files], "picture": self.picture and str(self.picture)}
        return {"item": self.stem, "run": self.run, **({} if self.error else saved), "error": self.error, **about}


@dataclass(frozen=True)
class SavedBook:
    # None if the server has no book of these pages, as when all were done before and it has expired.
    book: Book | None
    pages: list[SavedPage]
    # The number of pages that an earlier call had done.
    skipped: int
