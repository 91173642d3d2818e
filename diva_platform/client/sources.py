"""The pages that a call's inputs hold: each one's files, and what tells whether it has changed."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from diva_evaluators import pairing
from diva_platform.client import folders
from diva_platform.client.connection import Json
from diva_platform.client.ports import book_format, holds_many, must_split, page_port
from diva_platform.client.values import Argument, Download, Inputs, as_text, local_paths
from diva_platform.downloads.web import UnguardedWeb
from diva_platform.errors import Invalid
from diva_platform.files.books import addresses, opening, ranges
from diva_platform.files.books.pages import DEFAULT_DPI, Page, Picture, Reader
from diva_platform.manifests.compatibility import format_of


@dataclass(frozen=True)
class Item:
    page: Page
    # Its files on this machine, by port. A picture that the reader makes is not among them.
    files: dict[str, Path]
    # A page is done again if either differs from its record. Earlier releases recorded only `call`.
    call: list[object]
    details: Json


class _Stamp(NamedTuple):
    """What a value was when it was read."""

    text: str
    changed: int | str | None = None
    content: int | str | None = None


class Source:
    """Addresses among the inputs have been fetched. `stack` closes the book."""

    def __init__(
        self,
        method: Json,
        inputs: Inputs,
        stack: ExitStack,
        *,
        dpi: int | None,
        target: Path | None,
        notify: Callable[[str], None],
    ) -> None:
        self._method, self.dpi = method, DEFAULT_DPI if dpi is None else dpi
        ports = method["inputs"]
        first = page_port(ports, inputs, split=True)
        assert first
        self._paths = paths = {name: local_paths(ports, name, value) for name, value in inputs.items()}
        many = [name for name in inputs if paths[name] and holds_many(ports[name], inputs[name], paths[name])]
        found = {name: folders.files_for(ports[name], paths[name], target, notify) for name in many}
        self._files, self._others = found.pop(first, {}), found
        # The inputs that differ by page. The first holds the pages.
        self.ports = [first, *found]
        self.shared = {name: value for name, value in inputs.items() if value is not None and name not in self.ports}
        self._stamps = {name: _stamp(value, paths[name]) for name, value in self.shared.items()}
        self._reader = self._open(inputs[first], stack)
        for sentence in self._reader.left_out if self._reader else ():
            notify(sentence)
        self.pages: Sequence[Page] = self._reader.pages if self._reader else _own_pages(self._files)
        path = paths[first][0].resolve()
        if self._files:
            self._whole = _Stamp(str(path if path.is_dir() else path.parent))
        else:
            self._whole = _stamp(inputs[first] if isinstance(inputs[first], Download) else path, [path])
        self.name = self._reader.name if self._reader and not self._files else Path(self._whole.text).name or "pages"

    @property
    def key(self) -> str:
        """Calls with the same key go on in the same book. A page of a folder or manifest is replaced in its place."""
        place = self._whole.text if all(page.origin for page in self.pages) else self._whole
        parts = [self._method["url"], self._method["version"], self.ports, place, self.dpi, self._stamps]
        return json.dumps(parts, sort_keys=True)

    def items(self, page_range: str | int | None) -> list[Item]:
        chosen = ranges.select(self.pages, None if page_range is None else str(page_range))
        stems = [page.stem for page in self.pages]
        partners = {port: folders.partners(stems, files) for port, files in self._others.items()}
        problems = [
            f"{self._paths[port][0]} has no {port} for {page.stem}."
            for port, found in partners.items()
            for page in chosen
            if page.stem not in found and not self._method["inputs"][port]["optional"]
        ]
        if problems:
            raise Invalid(folders.NOT_PAIRED, problems)
        return [
            self._item(page, {port: found[page.stem] for port, found in partners.items() if page.stem in found})
            for page in chosen
        ]

    def picture(self, item: Item, folder: Path) -> Picture:
        if file := item.files.get(self.ports[0]):
            return Picture(file, file.name)
        assert self._reader
        return self._reader.picture(item.page, folder)

    def files_read_for(self, item: Item) -> list[Path]:
        return [*item.files.values(), *(paths[0] for paths in self._paths.values() if paths)]

    def _open(self, given: Argument, stack: ExitStack) -> Reader | None:
        """None for files that are each a page, since those may be of any type."""
        port, path = self._method["inputs"][self.ports[0]], self._paths[self.ports[0]][0]
        if files := self._files:
            if any(format_of(name) in ("pdf", "tif", "zip") and must_split(port, files[name]) for name in files):
                return stack.enter_context(opening.open_files(files, path.name, dpi=self.dpi))
            return None
        if isinstance(given, Download) or book_format(path) == "json":
            address = given.address if isinstance(given, Download) else ""
            copy: Json = {"document": path, "document_name": path.name}
            return stack.enter_context(addresses.open_address(address, UnguardedWeb, path.parent, dpi=self.dpi, **copy))
        return stack.enter_context(opening.open_file(path, path.name, dpi=self.dpi))

    def _item(self, page: Page, files: dict[str, Path]) -> Item:
        first, origin = self.ports[0], self._whole
        if file := self._files.get(page.origin or ""):
            origin = _stamp(file, [file])
            if page.is_own_file and not (self._reader and book_format(file)):
                files = {first: file} | files
        elif page.origin:
            # A manifest may differ at each request, so its page goes by the address of its picture.
            origin = _Stamp(origin.text, page.origin)
        stamps = self._stamps | {port: _stamp(file, [file]) for port, file in files.items()} | {first: origin}
        texts = {port: stamp.text for port, stamp in stamps.items()}
        times = {port: stamp.changed for port, stamp in stamps.items() if stamp.changed is not None}
        details = {port: stamp.content for port, stamp in stamps.items() if stamp.content is not None}
        call = [self._method["url"], self._method["version"], texts, times]
        return Item(page, files, call, details if first in files else details | {"/dpi": self.dpi})


def _own_pages(files: dict[str, Path]) -> list[Page]:
    named = enumerate(folders.by_stem(files).items(), 1)
    return [Page(number, None, stem, is_own_file=True, origin=name) for number, (stem, name) in named]


def _stamp(value: Argument, paths: list[Path]) -> _Stamp:
    if isinstance(value, Download):
        return _Stamp(value.address, value.sha256)
    if not paths:
        return _Stamp(as_text(value))
    if len(paths) == 1 and paths[0].is_file():
        return _Stamp(as_text(value), (status := paths[0].stat()).st_mtime_ns, status.st_size)
    files = [file for path in paths for file in (pairing.files_below(path).values() if path.is_dir() else [path])]
    listing = repr([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])
    return _Stamp(as_text(value), paths[0].stat().st_mtime_ns, hashlib.sha256(listing.encode()).hexdigest())
