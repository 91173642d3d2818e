"""A run's outputs that are plain text, to read beside its page."""

import codecs
from pathlib import PurePosixPath

from diva_platform.store.blobs import Blobs
from diva_platform.store.models import Files, Json

MAX_TEXTS = 4
MAX_TEXT_BYTES = 100_000
_SUFFIXES = (".txt", ".text", ".md")


def readable(blobs: Blobs, outputs: Files) -> list[Json]:
    """The `port` and `text` of each, and whether it `is_cut`."""
    files = [(port, file) for port, file in outputs.items() if not file.get("folder")]
    found = []
    for port, file in [one for one in files if PurePosixPath(one[1]["name"]).suffix.lower() in _SUFFIXES][:MAX_TEXTS]:
        with blobs.path(file["sha256"], recheck=True).open("rb") as stream:
            start = stream.read(MAX_TEXT_BYTES)
        encoding = "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        # OCR programs end a page with a form feed.
        text = start.decode(encoding, errors="replace").replace("\f", "\n").replace("\0", "").rstrip()
        found.append({"port": port, "text": text, "is_cut": file["size"] > MAX_TEXT_BYTES})
    return found
