"""Makes a call's results name the caller's own picture, whatever the method was given in its place."""

import html
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from diva_platform.files import formats, named_pictures
from diva_platform.manifests.compatibility import PICTURE_FORMATS, format_of
from diva_platform.manifests.model import PortType
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.models import Json, Purpose, Run

_AFFECTED_FORMATS = {*named_pictures.FORMATS, *PICTURE_FORMATS}


@dataclass(frozen=True)
class PageNames:
    """The caller's name for each name by which a method knows an input. An empty one changes nothing."""

    by_name: dict[str, str] = field(default_factory=dict)
    # A method may also name a copy that it made in another format, or write a name without its suffix.
    by_stem: dict[str, str] = field(default_factory=dict)
    # The call's first picture.
    page: StoredFile | None = None

    def restored(self, name: str, path: Path, written: Collection[str], blobs: Blobs) -> Path:
        """An output's file, or a copy that names the caller's picture. `written` has the names of all output files."""
        if not self.by_name or format_of(name) not in named_pictures.FORMATS:
            return path
        content = named_pictures.renamed(path, lambda found: self._own_name(found, written))
        return path if content is None else blobs.path(blobs.put_bytes(name, content)["sha256"])

    def marked(self, output: StoredFile, blobs: Blobs) -> StoredFile:
        """A picture of the page's size, such as its labels, stands for that page in the next call or step."""
        if self.page and _is_picture(output):
            size = formats.picture_size(blobs.path(output["sha256"]))
            if size and size == formats.picture_size(blobs.path(self.page["sha256"])):
                return output | {"sent_page": _callers_name(self.page)}
        return output

    def _own_name(self, found: str, written: Collection[str]) -> str | None:
        # Some programs, such as Tesseract in ALTO, do not escape the name. Others write it as a URL.
        for text in html.unescape(found), found, unquote(html.unescape(found)):
            *folders, name = re.split(r"[/\\]", text.strip())
            if own := self.by_name.get("/".join([*folders[-1:], name])) or self.by_name.get(name):
                return own
            if name in written:
                return None
            if own := self.by_stem.get(name) or self.by_stem.get(PurePosixPath(name).stem):
                return own
        return None


def of(run: Run, blobs: Blobs, item: str | None = None) -> PageNames:
    """`item` is the id that the call has in a set. A contest's runs and an evaluator's are left as they are."""
    if not _is_affected(run):
        return PageNames()
    by_name: dict[str, str] = {}
    by_stem: dict[str, str] = {}
    pictures = []
    ports = run.version.manifest.inputs
    # The first claim to a name wins, so pages come before labels, and those before other files.
    given = [(name, port, run.inputs[name]) for name, port in ports.items() if name in run.inputs]
    for port_name, port, stored in sorted(given, key=lambda one: (not _is_picture(one[2]), bool(one[1].classes))):
        if stored.get("folder"):
            sent = {formats.safe_name(name, port_name): name for name in stored.get("sent_files", ())}
            for name in (PurePosixPath(path).name for path in blobs.listing(stored)):
                by_name.setdefault(name, sent.get(name, name))
            continue
        own, path = _callers_name(stored), PurePosixPath(stored["name"])
        for name in path.name, f"{port_name}/{path.name}":
            by_name.setdefault(name, own)
        if _is_picture(stored):
            pictures.append(stored)
            for stem in path.stem, item or path.stem, PurePosixPath(own).stem, PurePosixPath(port.file or "").stem, "":
                by_stem.setdefault(stem, own)
    return PageNames(by_name, by_stem, next(iter(pictures), None))


def cache_parts(run: Run) -> list[Json]:
    """What the cache's key must hold, besides what the program is given. It reads no file."""
    if not _is_affected(run):
        return []
    return [{port: [_callers_name(stored), stored.get("sent_files")] for port, stored in run.inputs.items()}]


def _is_affected(run: Run) -> bool:
    if run.purpose is not Purpose.CALL or run.version.method.is_evaluator:
        return False
    return any(
        port.type is PortType.FOLDER or port.formats or format_of(port.file or "") in _AFFECTED_FORMATS
        for port in run.version.manifest.outputs.values()
    )


def _callers_name(stored: StoredFile) -> str:
    return stored.get("sent_page") or stored.get("sent_name") or stored["name"]


def _is_picture(stored: StoredFile) -> bool:
    return not stored.get("folder") and format_of(stored["name"]) in PICTURE_FORMATS
