"""This server's own code as a wheel. The project is on no package index, so participants install `diva` from here."""

import base64
import hashlib
import importlib.metadata
import importlib.util
import io
import zipfile
from functools import cache
from pathlib import Path

import flask

from diva_platform.api.downloads import send_attachment

pages = flask.Blueprint("client_package", __name__)
_NAME = f"diva_platform-{importlib.metadata.version('diva-platform')}"
_PACKAGES = ("diva_platform", "diva_evaluators", "diva_manifests", "diva_docker")
_WHEEL = "Wheel-Version: 1.0\nGenerator: diva-platform\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


# pip reads the version and the platform from the file's name.
@pages.get(f"/client/{_NAME}-py3-none-any.whl")
def wheel() -> flask.Response:
    return send_attachment(iter([_build()]), "application/zip", flask.request.path.rpartition("/")[2])


@cache
def _build() -> bytes:
    files = {name: content for package in _PACKAGES for name, content in _files_of(package).items()}
    # In a checkout, setuptools' .egg-info may come first, and it has no METADATA.
    installed = next(one for one in importlib.metadata.distributions(name="diva-platform") if one.read_text("METADATA"))
    described = {name: installed.read_text(name) for name in ("METADATA", "entry_points.txt", "licenses/LICENSE")}
    described["WHEEL"] = _WHEEL
    files |= {f"{_NAME}.dist-info/{name}": text.encode() for name, text in described.items() if text}
    record = f"{_NAME}.dist-info/RECORD"
    lines = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            # With no times in it, every process sends the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def _files_of(package: str) -> dict[str, bytes]:
    """As in setup.py, hidden files stay out: a checkout may hold an .env."""
    spec = importlib.util.find_spec(package)
    assert spec and spec.submodule_search_locations
    root = Path(next(iter(spec.submodule_search_locations)))
    return {
        f"{package}/{path.relative_to(root)}": path.read_bytes()
        for path in sorted(root.rglob("*"))
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in path.relative_to(root).parts)
    }


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
