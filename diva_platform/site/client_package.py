"""This server's own code as a wheel. The project is on no package index, so participants install `diva` from here."""

import base64
import hashlib
import importlib.metadata
import importlib.util
import io
import re
import zipfile
from functools import cache
from pathlib import Path

import flask

from diva_platform.api.downloads import send_attachment

pages = flask.Blueprint("client_package", __name__)
_NAME = f"diva_platform-{importlib.metadata.version('diva-platform')}"
# Only what is named is sent. A checkout may hold an operator's files, and its docker/ has the deployment's settings.
_SENT = {
    "diva_platform": re.compile(r".+\.(py|typed|html|css|js|svg|jinja|mako)|.+/LICENSE|demo/[^/]+\.yaml"),
    "diva_evaluators": re.compile(r".+\.(py|typed)"),
    "diva_manifests": re.compile(r"(methods|pipelines|tasks|templates)/[^/]+\.yaml"),
    "diva_docker": re.compile(r"(evaluators|libraries|methods|qemu|starters|wine)/(Dockerfile|.+\.py)"),
}
_WHEEL = "Wheel-Version: 1.0\nGenerator: diva-platform\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


# pip reads the version and the platform from the file's name.
@pages.get(f"/client/{_NAME}-py3-none-any.whl")
def wheel() -> flask.Response:
    return send_attachment(iter([_build()]), "application/zip", flask.request.path.rpartition("/")[2])


@cache
def _build() -> bytes:
    files = {name: content for one in _SENT for name, content in files_of(one, _folder_of(one)).items()}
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


def files_of(package: str, folder: Path) -> dict[str, bytes]:
    """By their paths in the wheel. Hidden files and links stay out."""
    found = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {
        f"{package}/{name}": path.read_bytes()
        for name, path in found.items()
        if _SENT[package].fullmatch(name) and "/." not in f"/{name}" and path.is_file() and not path.is_symlink()
    }


def _folder_of(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    assert spec and spec.submodule_search_locations
    return Path(next(iter(spec.submodule_search_locations)))


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
