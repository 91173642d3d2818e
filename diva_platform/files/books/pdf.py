"""Asks a child process for a PDF's pages. PDFium is not thread-safe, and a stranger's file may crash or exhaust it."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from diva_platform.errors import Invalid, PlatformFault, TooLarge
from diva_platform.files import formats
from diva_platform.files.books.pages import MAX_PAGES, BadPage

TIMEOUT_SECONDS = 120
MEMORY_BYTES = 2 * 2**30
# PDFium keeps what it has read of a document, so the process is replaced this often.
PAGES_PER_PROCESS = 25
_MAX_REPLY_BYTES = 32 * 2**20
# The server's other variables hold its secrets.
_PASSED_VARIABLES = ("PATH", "HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "PYTHONHOME", "SYSTEMROOT", "WINDIR")


class PdfProcess:
    """Starts when it is first asked, and again after a crash. Threads take turns."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._pages, self._is_closed = 0, False

    def ask(self, **request: Any) -> dict[str, Any]:
        """The reply has `error` if the file is at fault."""
        with self._lock:
            if self._is_closed:
                raise ValueError("The book is closed.")
            if self._child and (self._pages >= PAGES_PER_PROCESS or self._child.poll() is not None):
                self._stop()
            self._pages += "index" in request
            try:
                return self._exchange(request)
            except BaseException:
                # An interrupted request's reply would be taken for that of the next.
                self._stop()
                raise

    def close(self) -> None:
        self._is_closed = True
        with self._lock:
            self._stop()

    def _exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        child = self._child or self._start()
        assert child.stdin and child.stdout
        is_late = threading.Event()

        def give_up() -> None:
            is_late.set()
            child.kill()

        timer = threading.Timer(TIMEOUT_SECONDS, give_up)
        timer.start()
        try:
            child.stdin.write(json.dumps(request).encode() + b"\n")
            child.stdin.flush()
            reply: dict[str, Any] = json.loads(child.stdout.readline(_MAX_REPLY_BYTES))
        except (OSError, ValueError):
            self._stop()
            if is_late.is_set():
                return {"error": f"it takes longer than the limit of {TIMEOUT_SECONDS} seconds"}
            return {"error": f"it is damaged, or needs more than the limit of {MEMORY_BYTES >> 30} GB of memory"}
        finally:
            timer.cancel()
        if "fault" in reply:
            raise PlatformFault(f"A PDF's page cannot be saved: {reply['fault']}.")
        return reply

    def _start(self) -> subprocess.Popen[bytes]:
        limits = map(str, (MEMORY_BYTES, 2 * TIMEOUT_SECONDS, formats.MAX_CONVERTED_PIXELS, MAX_PAGES))
        variables = {name: os.environ[name] for name in _PASSED_VARIABLES if name in os.environ}
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "diva_platform.files.books.pdf_child", *limits],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=variables | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        assert self._child.stdout
        if self._child.stdout.readline().strip() != b"ready":
            raise PlatformFault("The process that reads PDFs did not start. Check that pypdfium2 is installed.")
        return self._child

    def _stop(self) -> None:
        child, self._child, self._pages = self._child, None, 0
        if child:
            with suppress(OSError), child:
                child.kill()


class Pdf:
    def __init__(self, path: Path, name: str, process: PdfProcess, dpi: int) -> None:
        self._path, self._process, self._dpi = str(path.absolute()), process, dpi
        reply = process.ask(path=self._path)
        if "error" in reply:
            raise Invalid(f"{name} cannot be read: {reply['error']}.")
        if not reply["count"]:
            raise Invalid(f"{name} cannot be read: it has no pages.")
        if reply["count"] > MAX_PAGES:
            raise TooLarge(f"{name} has {reply['count']:,} pages. The limit is {MAX_PAGES:,}. Split it into parts.")
        self.labels: list[str | None] = reply["labels"]

    def write(self, index: int, target: Path) -> tuple[Path, str | None]:
        reply = self._process.ask(path=self._path, index=index, dpi=self._dpi, target=str(target.absolute()))
        if "error" in reply:
            raise BadPage(f"This page of the PDF cannot be read: {reply['error']}.")
        return target.with_suffix(reply["suffix"]), reply["note"]
