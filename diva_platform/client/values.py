"""What a caller may give for an input, and how it goes into a form."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from diva_platform.client.connection import Form, Json, Part
from diva_platform.client.runs import Output
from diva_platform.errors import Invalid

FilePath = str | os.PathLike[str]
Argument = FilePath | int | float | bool | Output | Iterable[FilePath] | None
Inputs = Mapping[str, Argument]
# Behind a proxy, the server's links may have another host than the client knows.
_OUTPUT_URL = re.compile(r"https?://\S+/api/runs/[0-9a-f]{32}/outputs/\S+")


@dataclass(frozen=True)
class Download:
    """The local copy of what an address gave."""

    path: Path
    address: str
    sha256: str

    def __fspath__(self) -> str:
        return str(self.path)


def takes_path(port: Json) -> bool:
    return port.get("type") in ("file", "folder")


def is_link(value: Argument) -> bool:
    """True for an address that the client must fetch. An output of the server is passed on by its address."""
    is_address = isinstance(value, str) and value.lower().startswith(("http://", "https://"))
    return is_address and not _OUTPUT_URL.fullmatch(str(value))


def as_text(value: Argument) -> str:
    match value:
        case Output():
            return value.url
        case Download():
            return value.address
        case bool():
            return str(value).lower()
    return str(value)


def local_paths(ports: Json, name: str, value: Argument) -> list[Path]:
    """The files and folders that the value names on this machine. They exist."""
    if value is None or not takes_path(ports.get(name, {})) or _OUTPUT_URL.fullmatch(as_text(value)):
        return []
    given = value if isinstance(value, list | tuple) else [value]
    if given is value and any(map(is_link, given)):
        raise Invalid(f"{name}: a list holds files, not addresses. Give a IIIF manifest, or call each address alone.")
    # Path.expanduser would fail on a file such as ~scan.tif.
    paths = [Path(os.path.expanduser(one if isinstance(one, os.PathLike) else str(one))) for one in given]  # noqa: PTH111
    # An unset variable of the shell must not stand for the whole current folder.
    if not paths or value == "":
        raise Invalid(f"{name}: no file is named.")
    if missing := next((path for path in paths if not path.exists()), None):
        raise Invalid(f"{name}: there is no file {missing}.")
    return paths


def form_of(ports: Json, inputs: Inputs) -> Form:
    form: list[tuple[str, Part]] = []
    for name, value in inputs.items():
        if paths := local_paths(ports, name, value):
            form += [(name, path) for path in paths]
        elif value is not None:
            form.append((name, as_text(value)))
    return form
