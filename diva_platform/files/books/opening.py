"""Opens a PDF, a TIFF, a ZIP or many files as one book."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from diva_evaluators import archives, pairing
from diva_evaluators.tiff_pages import has_several_pages
from diva_platform.errors import Invalid, TooLarge
from diva_platform.files.books import members, names, tiff
from diva_platform.files.books.members import Member
from diva_platform.files.books.pages import DEFAULT_DPI, MAX_PAGES, BadPage, Page, Picture
from diva_platform.files.books.pdf import Pdf, PdfProcess

MIN_DPI, MAX_DPI = 36, 1200
MAX_OPENING_SECONDS = 600
# Only unpacking a TIFF shows whether it has several pages. Past both of these, a ZIP's TIFFs are taken for one each.
_MAX_SEARCHED_TIFFS, _MAX_SEARCHED_TIFF_BYTES = 20, 256 * 2**20
# With fewer pictures, a PDF of their number is as likely to be another document.
_MIN_REPEATED_PAGES = 5
_KINDS = "Send a PDF, a TIFF, a ZIP, or pictures in JPEG, PNG, JPEG 2000, WebP, BMP or GIF format."


@dataclass(frozen=True)
class _Source:
    stem: str
    # Given a path without a suffix, returns the picture's file and a note.
    write: Callable[[Path], tuple[Path, str | None]]
    label: str | None = None
    # The name of the user's file, if the page is one.
    own_name: str | None = None
    origin: str | None = None


class LocalBook:
    def __init__(self, name: str, sources: list[_Source], left_out: list[str]) -> None:
        self.name, self._sources = name, sources
        # A sentence for each file that was taken for a second copy of the book.
        self.left_out = left_out
        stems = names.distinct([source.stem for source in sources])
        self.pages = [
            Page(number, source.label, stem, is_own_file=source.own_name is not None, origin=source.origin)
            for number, (source, stem) in enumerate(zip(sources, stems, strict=True), 1)
        ]

    def picture(self, page: Page, folder: Path) -> Picture:
        source = self._sources[page.number - 1]
        path, note = source.write(folder / f"page-{page.number}")
        return Picture(path, source.own_name or PurePosixPath(page.stem).name + path.suffix, note)


def is_book(path: Path) -> bool:
    """True for a PDF, a ZIP, and a TIFF of several pages."""
    kind = _format(path)
    return kind in ("pdf", "zip") or (kind == "tif" and has_several_pages(path))


@contextmanager
def open_file(path: Path, name: str, *, dpi: int = DEFAULT_DPI, scratch: Path | None = None) -> Iterator[LocalBook]:
    """`name` is the file's name as the user has it. A ZIP's PDFs and TIFFs are unpacked below `scratch`."""
    with ExitStack() as stack:
        opener, member = _Opener(stack, dpi, scratch), members.of_file(name, path)
        if (kind := _format(path)) == "zip":
            sources = opener.of_zip(path, name)
        elif kind and member:
            sources = opener.of_file(member, *names.file_stems([name]))
        else:
            raise Invalid(f"{name} is {'of an unknown format' if path.stat().st_size else 'empty'}. {_KINDS}")
        yield opener.book(name, sources)


@contextmanager
def open_files(
    files: Mapping[str, Path], name: str, *, dpi: int = DEFAULT_DPI, scratch: Path | None = None
) -> Iterator[LocalBook]:
    """The files by their relative names. They are put in natural order, and those that hold no page are skipped."""
    with ExitStack() as stack:
        opener = _Opener(stack, dpi, scratch)
        found = [members.of_file(one, path) for one, path in files.items() if not pairing.is_junk_path(one)]
        yield opener.book(name, opener.of_many(filter(None, found)))


class _Opener:
    def __init__(self, stack: ExitStack, dpi: int, scratch: Path | None) -> None:
        if not MIN_DPI <= dpi <= MAX_DPI:
            raise Invalid(f"The resolution must be from {MIN_DPI} to {MAX_DPI} dpi, not {dpi}.")
        self._stack, self._dpi = stack, dpi
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="diva-book-", dir=scratch)))
        self._process, self._budget = PdfProcess(), members.ZipBudget()
        stack.callback(self._process.close)
        self._unpacked_files = self._unpacked_bytes = 0
        self._left_out: list[str] = []
        self._deadline = time.monotonic() + MAX_OPENING_SECONDS

    def book(self, name: str, sources: list[_Source]) -> LocalBook:
        if not sources:
            raise Invalid(f"{name} holds no pages. {_KINDS}")
        _check_count(len(sources))
        return LocalBook(name, sources, self._left_out)

    def of_zip(self, path: Path, name: str) -> list[_Source]:
        return self.of_many(members.of_zip(path, name, self._budget, self._stack))

    def of_many(self, files: Iterable[Member]) -> list[_Source]:
        found = sorted(files, key=lambda member: pairing.natural_order(_without_suffix(member.name)))
        picture_names = [member.name for member in found if member.format not in ("pdf", "zip")]
        stems = dict(zip(picture_names, names.file_stems(picture_names), strict=True))
        pictures = set(map(_without_suffix, picture_names))
        _check_count(len(pictures))
        tiffs = [member.size for member in found if member.format == "tif"]
        searches_tiffs = len(tiffs) <= _MAX_SEARCHED_TIFFS or sum(tiffs) <= _MAX_SEARCHED_TIFF_BYTES
        sources: list[_Source] = []
        for member in found:
            stem = stems.get(member.name) or names.file_stems([member.name])[0]
            try:
                is_picture = member.format == "tif" and not searches_tiffs
                pages = [_own_file(member, stem)] if is_picture else self.of_file(member, stem)
            except (Invalid, TooLarge) as error:
                if len(found) == 1:
                    raise
                pages = [_Source(stem, partial(_fail, error.message))]
            if member.format in ("pdf", "zip") and _repeats(member.name, len(pages), pictures):
                self._left_out.append(f"{member.name} is left out, as it seems to repeat the pictures beside it.")
            else:
                sources += [replace(page, origin=member.name if member.path else None) for page in pages]
            _check_count(len(sources))
            if time.monotonic() > self._deadline:
                raise TooLarge(
                    f"Listing the pages takes over the limit of {MAX_OPENING_SECONDS} seconds. Send fewer files."
                )
        return sources

    def of_file(self, member: Member, stem: str) -> list[_Source]:
        if (kind := member.format) not in ("pdf", "tif", "zip"):
            return [_own_file(member, stem)]
        if kind == "zip" and not member.path:
            raise Invalid(f"{member.name} is a ZIP within a ZIP. Send it alone.")
        self._unpacked_files += 1
        path = member.on_disk(
            self._folder / str(self._unpacked_files), archives.MAX_CONTENT_BYTES - self._unpacked_bytes
        )
        if kind == "zip":
            return [replace(source, stem=f"{stem}/{source.stem}") for source in self.of_zip(path, member.name)]
        if kind == "tif" and not is_book(path):
            if not member.path:
                path.unlink()
            return [_own_file(member, stem)]
        self._unpacked_bytes += member.size
        document = Pdf(path, member.name, self._process, self._dpi) if kind == "pdf" else tiff.Tiff(path)
        _check_count(count := len(document.labels))
        folder, slash, book = stem.rpartition("/")
        return [
            _Source(
                folder + slash + names.page_stem(book, index + 1, label, count), partial(document.write, index), label
            )
            for index, label in enumerate(map(names.clean_label, document.labels))
        ]


def _repeats(name: str, page_count: int, pictures: set[str]) -> bool:
    """OCR programs write p1.pdf beside p1.jpg. A library adds the whole book as a PDF, often with a title sheet."""
    if page_count == 1:
        return _without_suffix(name) in pictures
    return len(pictures) >= _MIN_REPEATED_PAGES and abs(page_count - len(pictures)) <= max(1, len(pictures) // 10)


def _own_file(member: Member, stem: str) -> _Source:
    def write(target: Path) -> tuple[Path, None]:
        path = member.on_disk(target.with_suffix(f".{member.format}"), tiff.MAX_PAGE_BYTES)
        if member.format == "tif" and is_book(path):
            raise BadPage(
                f"{member.name} holds several pages, and its ZIP has too many TIFFs to search. Send it alone."
            )
        return path, None

    return _Source(stem, write, own_name=PurePosixPath(member.name).name)


def _fail(cause: str, _: Path) -> tuple[Path, None]:
    raise BadPage(cause)


def _format(path: Path) -> str | None:
    with path.open("rb") as file:
        return members.format_of_head(file.read(members.HEAD_BYTES))


def _without_suffix(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)


def _check_count(count: int) -> None:
    if count > MAX_PAGES:
        raise TooLarge(f"The book has more than the limit of {MAX_PAGES:,} pages. Split it into parts.")
