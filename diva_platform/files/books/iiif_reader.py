"""The pages of a IIIF manifest, or the one page of an image's info.json, fetched as they are asked for."""

import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urljoin

from diva_platform.downloads import polite
from diva_platform.downloads.web import DownloadFailed, Interrupted, OutOfTime
from diva_platform.errors import Invalid, TooLarge
from diva_platform.files import formats
from diva_platform.files.books import iiif, iiif_images
from diva_platform.files.books.names import page_stem
from diva_platform.files.books.pages import BadPage, Page, Picture
from diva_platform.manifests.compatibility import PICTURE_FORMATS
from diva_platform.settings import MEGABYTE

MAX_PICTURE_BYTES = 500 * MEGABYTE
# After these, a smaller picture must not be taken in the full one's place, since another try may give that.
_PASSING = (Interrupted, OutOfTime, polite.MustWait)


class IiifReader:
    left_out = ()

    def __init__(self, document: iiif.Node, address: str, fetcher: polite.Fetcher) -> None:
        self._address, self._fetcher = address, fetcher
        if iiif.is_image_service(document) and iiif_images.full_size(document):
            service = iiif.id_of(document) or address.removesuffix("/info.json")
            manifest = iiif.Manifest(formats.safe_name(unquote(service), "image"), [iiif.Canvas(service=service)])
        else:
            manifest = iiif.read_manifest(document)
        self.name, self._canvases = manifest.label or "book", manifest.canvases
        self.pages = [
            Page(
                number,
                canvas.label,
                page_stem(self.name, number, canvas.label, len(self._canvases)),
                origin=canvas.service or canvas.image,
            )
            for number, canvas in enumerate(self._canvases, 1)
        ]

    def picture(self, page: Page, folder: Path) -> Picture:
        canvas, target = self._canvases[page.number - 1], folder / uuid.uuid4().hex
        try:
            info = self._info(canvas.service, target) if canvas.service else None
            addresses = iiif_images.requests_for(canvas.service, info) if canvas.service else []
            address, suffix = self._fetch_first([*addresses, *filter(None, [canvas.image])], target)
        except polite.MustWait:
            raise
        except DownloadFailed as error:
            raise BadPage(f"Its picture could not be fetched: {error.message}.") from None
        is_unsure = addresses and not info and address not in addresses
        notes = ["the manifest's own picture, which may be reduced" if is_unsure else _reduction(target, info)]
        notes += [f"the first of {canvas.pictures} pictures on the page"] if canvas.pictures > 1 else []
        return Picture(target, f"{page.stem}.{suffix}", ", ".join(filter(None, notes)) or None)

    def _info(self, service: str, target: Path) -> iiif.Node | None:
        """None if the service does not describe itself. Its pictures may still be there."""
        try:
            self._fetch(f"{service}/info.json", target, iiif.MAX_JSON_BYTES)
            return iiif.read_json(target)
        except _PASSING:
            raise
        except (Invalid, TooLarge):
            return None
        finally:
            target.unlink(missing_ok=True)

    def _fetch_first(self, addresses: list[str], target: Path) -> tuple[str, str]:
        """Returns the address that answered, and the picture's format."""
        refusals = []
        for address in dict.fromkeys(addresses):
            try:
                self._fetch(address, target, MAX_PICTURE_BYTES)
            except _PASSING:
                raise
            except DownloadFailed as error:
                refusals.append(error)
                continue
            if (actual := formats.format_by_content(target)) in PICTURE_FORMATS:
                return address, actual
            target.unlink()
            refusals.append(DownloadFailed("the answer is not a picture, so the server may want a log-in"))
        raise refusals[0] if refusals else DownloadFailed("the manifest names none that answers")

    def _fetch(self, address: str, target: Path, max_bytes: int) -> None:
        with suppress(ValueError):
            address = urljoin(self._address, address)
        self._fetcher.fetch(address, target, max_bytes)


def _reduction(picture: Path, info: iiif.Node | None) -> str | None:
    """Damage is left to the checks of the call."""
    if (whole := iiif_images.full_size(info or {})) and (size := formats.picture_size(picture)) and size[0] < whole[0]:
        return f"reduced to {size[0]}×{size[1]} from {whole[0]}×{whole[1]} pixels"
    return None
