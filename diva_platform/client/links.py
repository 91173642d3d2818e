"""Fetches the addresses among a call's inputs, on the caller's own machine."""

import shutil
from contextlib import suppress
from pathlib import Path

from diva_platform.client.connection import Json
from diva_platform.client.ports import book_format, takes, takes_pictures
from diva_platform.client.records import Records
from diva_platform.client.runs import inside
from diva_platform.client.values import Download
from diva_platform.downloads.polite import Fetcher
from diva_platform.downloads.web import DownloadFailed, UnguardedWeb
from diva_platform.files.books import addresses, iiif


def fetch(port: Json, address: str, scratch: Path, records: Records | None) -> Download:
    """With `records`, a book's file is kept beside them, and serves again until its host has another."""
    key = f"/address/{address}"
    if records and (kept := records.read(key)):
        path = inside(records.path(key).with_suffix(".book"), kept["name"])
        if path.is_file() and _is_unchanged(address, kept["validator"]):
            return Download(path, address, kept["sha256"])
    file = scratch / "download"
    found = addresses.download(Fetcher(UnguardedWeb), address, file)
    name, folder, kind = found.name, scratch / "named", book_format(file) if takes_pictures(port) else None
    if kind == "json" and not takes(port, "json") and iiif.is_image_service(iiif.read_json(file)):
        with addresses.open_address(address, UnguardedWeb, scratch, document=file) as reader:
            picture = reader.picture(reader.pages[0], scratch)
        file, name = picture.path, reader.name + Path(picture.name).suffix
    elif records and found.validator and kind in ("pdf", "tif", "zip"):
        shutil.rmtree(folder := records.path(key).with_suffix(".book"), ignore_errors=True)
        records.write(key, {"name": name, "sha256": found.sha256, "validator": found.validator})
    # The file is sent under the name that it has on the disk.
    folder.mkdir(exist_ok=True)
    shutil.move(file, partial := folder / ".part")
    return Download(partial.replace(inside(folder, name)), address, found.sha256)


def _is_unchanged(address: str, validator: str) -> bool:
    condition = {"If-None-Match" if validator.startswith('"') else "If-Modified-Since": validator}
    with suppress(DownloadFailed), UnguardedWeb().open(address, condition) as response:
        stated = (response.headers.get("ETag"), response.headers.get("Last-Modified"))
        return response.status == 304 or (response.status == 200 and validator in stated)
    return False
