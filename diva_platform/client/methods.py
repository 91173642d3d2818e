"""Calling a method, once or on each page of a book. The readers are imported only for a book or an address."""

from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from diva_platform.client.books import Book, Progress, SavedBook
from diva_platform.client.connection import Connection, Json
from diva_platform.client.records import Records
from diva_platform.client.runs import Run
from diva_platform.client.values import Argument, FilePath, Inputs, form_of, is_link, local_paths, takes_path
from diva_platform.errors import Invalid

if TYPE_CHECKING:
    from diva_platform.client.sources import Source

DEFAULT_JOBS = 4


class Method:
    """A method or evaluator. `json` is its description."""

    def __init__(self, connection: Connection, json: Json) -> None:
        self._connection = connection
        self.json = json

    def __repr__(self) -> str:
        return f"<Method {self.json['full_name']}/{self.json['version']}>"

    @property
    def takes_sets(self) -> bool:
        """Whether it is an evaluator that scores whole folders in one run."""
        files = [port for port in self.json["inputs"].values() if port["type"] == "file"]
        return self.json["kind"] == "evaluator" and all("zip" in port.get("formats", ()) for port in files)

    def __call__(self, /, **inputs: Argument) -> Run:
        """Run it and wait. A file or folder input takes a path, an address, or an earlier run's Output."""
        return self._post(inputs, {"Prefer": "wait=30"}).wait()

    def start(self, /, **inputs: Argument) -> Run:
        """Queue a run without waiting."""
        return self._post(inputs, {})

    # These take their inputs as a mapping, since a port may be called `pages` or `dpi`.

    def start_book(
        self, inputs: Inputs, *, pages: str | None = None, dpi: int | None = None, progress: Progress | None = None
    ) -> Book:
        """Upload the pages of a book, a folder, a list of files or an address, and do not wait for their runs."""
        from diva_platform.client.uploading import Uploader

        with self._opened(inputs, dpi, None) as source:
            uploader = Uploader(self._connection, self.json, source)
            book = uploader.declare(items := source.items(pages))
            uploader.send_all(items, jobs=DEFAULT_JOBS, progress=progress)
        return book.refresh()

    def call_book(
        self, inputs: Inputs, *, pages: str | None = None, dpi: int | None = None, progress: Progress | None = None
    ) -> Book:
        """Upload the pages, and wait until each has ended."""
        while_uploading = progress and (lambda _, total: progress(0, total))
        return self.start_book(inputs, pages=pages, dpi=dpi, progress=while_uploading).wait(progress)

    def save_book(
        self,
        inputs: Inputs,
        folder: FilePath,
        *,
        pages: str | None = None,
        dpi: int | None = None,
        pictures: bool | None = None,
        jobs: int = DEFAULT_JOBS,
        progress: Progress | None = None,
        announce: Callable[[Book], None] | None = None,
        keep_runs: bool = False,
    ) -> SavedBook:
        """Do as `diva call` does: save each page's result as it ends, and skip the pages that the folder has."""
        from diva_platform.client.book_calls import BookCall

        if jobs < 1:
            raise Invalid(f"jobs must be 1 or more, not {jobs}.")
        with self._opened(inputs, dpi, Path(folder)) as source:
            call = BookCall(self._connection, self.json, source, Path(folder), pictures=pictures)
            return call.run(source.items(pages), jobs=jobs, progress=progress, announce=announce, keep_runs=keep_runs)

    @contextmanager
    def fetched(self, inputs: Inputs, output_folder: Path | None = None) -> Iterator[Inputs]:
        """The inputs, with a local copy in place of each address."""
        ports, local = self.json["inputs"], dict(inputs)
        records = Records(output_folder) if output_folder else None
        with ExitStack() as stack:
            for name, value in inputs.items():
                if takes_path(ports.get(name, {})) and is_link(value):
                    from diva_platform.client import links

                    scratch = Path(stack.enter_context(TemporaryDirectory(prefix="diva-", ignore_cleanup_errors=True)))
                    local[name] = links.fetch(ports[name], str(value), scratch, records)
            yield local

    @contextmanager
    def _opened(self, inputs: Inputs, dpi: int | None, target: Path | None) -> Iterator["Source"]:
        from diva_platform.client import sources

        if self.takes_sets:
            raise Invalid(f"{self.json['full_name']} scores whole folders in one call, and takes no range or book.")
        ports = self.json["inputs"]
        if not isinstance(inputs, Mapping):
            raise Invalid("Give the inputs by their names, as in {'image': 'book.pdf'}.")
        if unknown := [name for name in inputs if name not in ports]:
            raise Invalid(f"{unknown[0]}: there is no such input. The inputs are: {', '.join(ports)}.")
        # Path.glob gives its files only once.
        inputs = {name: list(value) if isinstance(value, Iterator | Set) else value for name, value in inputs.items()}
        with self.fetched(inputs, target) as local, ExitStack() as stack:
            yield sources.Source(self.json, local, stack, dpi=dpi, target=target, notify=self._connection.notify)

    def _post(self, inputs: Inputs, headers: dict[str, str]) -> Run:
        with self.fetched(inputs) as local:
            if not self.takes_sets:
                self._check_single(local)
            form = form_of(self.json["inputs"], local)
            reply = self._connection.post_form(f"{self.json['url']}/{self.json['version']}", form, headers)
        return Run(self._connection, reply, [part for _, part in form if isinstance(part, Path)])

    def _check_single(self, inputs: Inputs) -> None:
        from diva_platform.client.ports import book_format, formats_of, must_split, takes

        for name, port in self.json["inputs"].items():
            if port["type"] != "file" or not (paths := local_paths(self.json["inputs"], name, inputs.get(name))):
                continue
            if len(paths) > 1 or must_split(port, paths[0]) or (paths[0].is_dir() and not takes(port, "zip")):
                raise Invalid(
                    f"{name}: this is a book of pages, and a call takes one. "
                    f"Use method.call_book({{{name!r}: ...}}), or start_book or save_book."
                )
            if "tif" in formats_of(port) and book_format(paths[0]) == "tif":
                self._connection.notify(
                    f"{paths[0].name} has several pages, and is sent whole because {name} takes TIFF. "
                    "For a call on each page, add --pages 1- (in Python, use call_book)."
                )
