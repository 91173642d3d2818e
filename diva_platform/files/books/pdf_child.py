"""The process that `pdf.py` starts. It answers each line of JSON with one, and ends with its input."""

import json
import os
import signal
import sys
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium
from PIL import Image

from diva_platform.files.books import pdf_pictures

_CAUSES = {
    pdfium.raw.FPDF_ERR_PASSWORD: "it needs a password. Save a copy without the password, and send that",
    pdfium.raw.FPDF_ERR_SECURITY: "it is locked with a certificate or DRM. Send a copy that is not locked",
}
_DAMAGED = "it is cut short or damaged"


def main(memory_bytes: int, timeout_seconds: int, max_pixels: int, max_pages: int) -> None:
    # Ctrl-C reaches this process too, but the parent decides what stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Image.MAX_IMAGE_PIXELS = max_pixels
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # macOS refuses this limit, and so does a system that has set a lower one.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
    print("ready", flush=True)
    for line in sys.stdin:
        _set_alarm(timeout_seconds)
        print(json.dumps(_answer(json.loads(line), max_pixels, max_pages)), flush=True)
        _set_alarm(0)


def _set_alarm(seconds: int) -> None:
    """Ends this process if its parent has died, and so cannot."""
    if sys.platform != "win32":
        signal.alarm(seconds)


def _answer(request: dict[str, Any], max_pixels: int, max_pages: int) -> dict[str, Any]:
    try:
        document = _open(request["path"])
        if "index" not in request:
            count = len(document)
            return {"count": count, "labels": [_label(document, index) for index in range(min(count, max_pages))]}
        with closing(document[request["index"]]) as page:
            target = Path(request["target"])
            path, note = pdf_pictures.write(page, request["index"], target, request["dpi"], max_pixels)
        return {"suffix": path.suffix, "note": note}
    except pdfium.PdfiumError:
        return {"error": _DAMAGED}
    except pdf_pictures.Unreadable as error:
        return {"error": str(error)}
    except OSError as error:
        return {"fault": error.strerror} if error.errno else {"error": _DAMAGED}


@lru_cache(maxsize=1)
def _open(path: str) -> pdfium.PdfDocument:
    # Given the path, pypdfium2 blames a PDF without pages on the error of an earlier one.
    if not (document := pdfium.raw.FPDF_LoadDocument(os.fsencode(path) + b"\0", None)):
        raise pdf_pictures.Unreadable(_CAUSES.get(pdfium.raw.FPDF_GetLastError(), _DAMAGED))
    return pdfium.PdfDocument(document)


def _label(document: pdfium.PdfDocument, index: int) -> str | None:
    try:
        return str(document.get_page_label(index))[:200] or None
    except UnicodeDecodeError:
        return None


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
