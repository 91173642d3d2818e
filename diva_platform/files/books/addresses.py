"""A book on the web: a IIIF manifest, one picture, or a file that holds pages."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from diva_platform.downloads import polite, resuming
from diva_platform.downloads.web import DownloadFailed, Web
from diva_platform.errors import Invalid
from diva_platform.files import formats
from diva_platform.files.books import iiif, opening
from diva_platform.files.books.iiif_reader import IiifReader
from diva_platform.files.books.pages import DEFAULT_DPI, Page, Picture, Reader
from diva_platform.manifests.compatibility import format_of
from diva_platform.settings import GIGABYTE

MAX_DOWNLOAD_BYTES = 20 * GIGABYTE


@dataclass(frozen=True)
class Fetched:
    """A Reader, with the one file that its address gave."""

    _reader: Reader
    document: Path
    document_name: str
    # The user has none of them as a file.
    pages: Sequence[Page]

    @property
    def name(self) -> str:
        return self._reader.name

    @property
    def left_out(self) -> Sequence[str]:
        return self._reader.left_out

    def picture(self, page: Page, folder: Path) -> Picture:
        return self._reader.picture(self._reader.pages[page.number - 1], folder)


@contextmanager
def open_address(
    address: str,
    web: Callable[[], Web],
    scratch: Path,
    *,
    dpi: int = DEFAULT_DPI,
    max_bytes: int = MAX_DOWNLOAD_BYTES,
    document: Path | None = None,
    document_name: str = "book",
    patience_seconds: float = polite.PATIENCE_SECONDS,
) -> Iterator[Fetched]:
    """With an earlier `document` and its name, the address is not asked again.

    Opening it, and taking a page, raise polite.MustWait if the host wants a longer pause than `patience_seconds`.
    """
    fetcher = polite.Fetcher(web, patience_seconds)
    if document is None:
        document = scratch / uuid.uuid4().hex
        document_name = download(fetcher, address, document, max_bytes).name
    with _open(document, document_name, address, fetcher, dpi, scratch) as reader:
        yield Fetched(reader, document, document_name, [replace(page, is_own_file=False) for page in reader.pages])


@contextmanager
def _open(
    document: Path, name: str, address: str, fetcher: polite.Fetcher, dpi: int, scratch: Path
) -> Iterator[Reader]:
    if iiif.is_json(document):
        yield IiifReader(iiif.read_json(document), address, fetcher)
    else:
        with opening.open_file(document, name, dpi=dpi, scratch=scratch) as reader:
            yield reader


def download(
    fetcher: polite.Fetcher, address: str, target: Path, max_bytes: int = MAX_DOWNLOAD_BYTES
) -> resuming.Downloaded:
    """The result's name is safe, and its suffix fits the content."""
    try:
        downloaded = fetcher.fetch(address, target, max_bytes)
    except polite.MustWait:
        raise
    except DownloadFailed as error:
        raise type(error)(f"{address[:300]} could not be fetched: {error.message}.") from None
    if downloaded.is_web_page:
        raise Invalid(f"{resuming.WEB_PAGE} A library's viewer usually shows a link to the book's IIIF manifest.")
    name = formats.safe_name(downloaded.name, "download")
    if request := iiif.IMAGE_REQUEST.search(address := address[-1000:]):
        # Every picture of a IIIF server is called default.jpg, so its identifier names it.
        name = formats.safe_name(unquote(address[: request.start()]), "image")
    actual = formats.format_by_content(target)
    if actual and format_of(name) != actual:
        name = f"{PurePosixPath(name).stem if format_of(name) in formats.SIGNATURES else name}.{actual}"
    return replace(downloaded, name=name)
