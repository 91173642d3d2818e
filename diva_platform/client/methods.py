"""Calling a method, and what comes back."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from diva_evaluators.file_names import to_local
from diva_platform.client.connection import Connection, Json
from diva_platform.errors import DivaError, Invalid


@dataclass(frozen=True, repr=False)
class Output:
    """A file or folder on the server. Pass it to another method, and it never leaves the server."""

    _connection: Connection
    json: Json

    def __repr__(self) -> str:
        return f"<Output {self.name}>"

    @property
    def name(self) -> str:
        return str(self.json["name"])

    @property
    def url(self) -> str:
        return str(self.json["url"])

    def read(self) -> bytes:
        return self._connection.request("GET", self.url).content

    def save(self, target: str | os.PathLike[str]) -> Path:
        if "files" not in self.json:
            return self._connection.download(self.url, Path(target))
        for name, path in each_inside(Path(target), self.json["files"]):
            self._connection.download(self.json["files"][name]["url"], path)
        return Path(target)


class Run:
    """`json` is the API's run, as last seen."""

    def __init__(self, connection: Connection, json: Json) -> None:
        self._connection = connection
        self.json = json

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.status}>"

    @property
    def id(self) -> str:
        return str(self.json["id"])

    @property
    def status(self) -> str:
        return str(self.json["status"])

    @property
    def outputs(self) -> dict[str, Output]:
        return {port: Output(self._connection, output) for port, output in self.json["outputs"].items()}

    @property
    def report(self) -> Json | None:
        """An evaluator's score report."""
        return self.json.get("report")

    def wait(self) -> "Run":
        """Wait for the end, and raise RunError unless the run succeeded."""
        self.json = self._connection.wait(self.json, lambda run: run["status"] not in ("queued", "running"))
        if self.status != "succeeded":
            raise RunError(self)
        return self

    def cancel(self) -> None:
        self.json = self._connection.post(f"{self.json['url']}/cancel")

    def delete(self) -> None:
        """Remove it and its files from the server, before they expire."""
        self._connection.request("DELETE", self.json["url"])

    def log(self) -> str:
        return self._connection.request("GET", f"{self.json['url']}/log").content.decode(errors="replace")

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Save each output in the folder, under its own name."""
        outputs = self.outputs.values()
        targets = each_inside(Path(folder), (output.name for output in outputs))
        return [output.save(path) for output, (_, path) in zip(outputs, targets, strict=True)]


class RunError(DivaError):
    """A run failed or was cancelled. `code` is its `error.code`."""

    def __init__(self, run: Run) -> None:
        error = run.json["error"] or {"code": run.status, "message": "The run was cancelled."}
        super().__init__(f"{error['code']}: {error['message']}")
        self.run, self.code = run, error["code"]


Argument = str | os.PathLike[str] | int | float | bool | Output | None


class Method:
    """A method or evaluator. `json` is its description."""

    def __init__(self, connection: Connection, json: Json) -> None:
        self._connection = connection
        self.json = json

    def __repr__(self) -> str:
        return f"<Method {self.json['full_name']}/{self.json['version']}>"

    @property
    def takes_sets(self) -> bool:
        """Whether it is an evaluator that scores whole folders in one run."""
        files = [port for port in self.json["inputs"].values() if port["type"] == "file"]
        return self.json["kind"] == "evaluator" and all("zip" in port.get("formats", ()) for port in files)

    def __call__(self, /, **inputs: Argument) -> Run:
        """Run it and wait. A file or folder input takes a path, or an earlier run's Output."""
        return self._post(inputs, {"Prefer": "wait=30"}).wait()

    def start(self, /, **inputs: Argument) -> Run:
        """Queue a run without waiting."""
        return self._post(inputs, {})

    def _post(self, inputs: dict[str, Argument], headers: dict[str, str]) -> Run:
        form = [
            (name, part) for name, value in inputs.items() if value is not None for part in self._parts(name, value)
        ]
        address = f"{self.json['url']}/{self.json['version']}"
        return Run(self._connection, self._connection.post_form(address, form, headers))

    def _parts(self, name: str, value: Argument) -> list[str | Path]:
        if isinstance(value, Output):
            return [value.url]
        kind = self.json["inputs"].get(name, {}).get("type")
        if kind not in ("file", "folder"):
            return [str(value).lower() if isinstance(value, bool) else str(value)]
        if isinstance(value, str) and value.startswith(("http://", "https://")):
            return [value]
        # Path.expanduser would fail on a file such as ~scan.tif.
        path = Path(os.path.expanduser(str(value)))  # noqa: PTH111
        if not path.exists():
            raise Invalid(f"{name}: there is no file {path}.")
        return [path]


def inside(folder: Path, name: str) -> Path:
    """A stranger's method chose this name, so it must not lead out of the folder."""
    target = folder / to_local(name)
    # On Windows, resolving //host/name would already connect to that host.
    if name.startswith("/") or not target.resolve().is_relative_to(folder.resolve()):
        raise Invalid(f"The server named a file {name!r}, which would lie outside {folder}.")
    return target


def each_inside(folder: Path, names: Iterable[str]) -> Iterator[tuple[str, Path]]:
    """Yields each name with its path, which the caller writes before it asks for the next.

    Windows and macOS usually ignore letter case, so one file could replace another. That is refused.
    """
    alike: dict[str, str] = {}
    for name in names:
        target = inside(folder, name)
        earlier = alike.setdefault(unicodedata.normalize("NFC", name).casefold(), name)
        if earlier != name and target.exists() and target.samefile(inside(folder, earlier)):
            raise Invalid(f"{earlier} and {name} would be one file in {folder}. Save them on a case-sensitive disk.")
        yield name, target
