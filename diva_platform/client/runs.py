"""What comes back from a call, and where it is saved."""

import hashlib
import os
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from diva_evaluators.file_names import to_local
from diva_platform.client.connection import ApiError, Connection, Json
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
        """A file that is there already, with the same content, is not downloaded again."""
        if "files" in self.json:
            for name, path in each_inside(Path(target), self.json["files"]):
                Output(self._connection, self.json["files"][name]).save(path)
        elif not self._is_in(Path(target)):
            self._connection.download(self.url, Path(target))
        return Path(target)

    def _is_in(self, path: Path) -> bool:
        if not path.is_file() or path.stat().st_size != self.json["size"]:
            return False
        with path.open("rb") as file:
            return bool(hashlib.file_digest(file, "sha256").hexdigest() == self.json["sha256"])


class Run:
    """`json` is the API's run, as last seen."""

    def __init__(self, connection: Connection, json: Json, sent_files: Collection[Path] = ()) -> None:
        self._connection, self._sent_files = connection, sent_files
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

    def save(self, folder: str | os.PathLike[str], *, by_stem: bool = False) -> list[Path]:
        """Save each output in the folder: under its own name, or `by_stem` as a book's page is, after the input."""
        if by_stem:
            return self.save_as(Path(folder), self._stem(), self.outputs)
        outputs = self.outputs.values()
        targets = each_inside(Path(folder), (output.name for output in outputs))
        return [output.save(path) for output, (_, path) in zip(outputs, targets, strict=True)]

    def save_as(self, folder: Path, stem: str, ports: Collection[str]) -> list[Path]:
        """Saves STEM.SUFFIX, or PORT/STEM.SUFFIX if the method declares several output `ports`."""
        targets = {}
        for port, output in self.outputs.items():
            name = stem + PurePosixPath(output.name).suffix
            targets[port] = target = inside(folder, name if len(ports) == 1 else f"{port}/{name}")
            if target.exists() and any(file.exists() and target.samefile(file) for file in self._sent_files):
                raise Invalid(f"The output would replace its own input, {target}. Save it in another folder.")
        return [output.save(targets[port]) for port, output in self.outputs.items()]

    def _stem(self) -> str:
        """That of the first file that was sent. For an earlier run's output, it is that run's."""
        if not (sent := next(iter(self.json["provenance"]["inputs"].values()), None)):
            raise Invalid("This call has no file whose stem could name its outputs.")
        run_url, _, port = sent.get("sent_url", "").partition("/outputs/")
        if run_url and "/" not in port:
            # The earlier run may have expired.
            with suppress(ApiError, Invalid):
                return Run(self._connection, self._connection.get(run_url))._stem()
        return PurePosixPath(sent.get("sent_name", sent["name"])).stem


class RunError(DivaError):
    """A run failed or was cancelled. `code` is its `error.code`."""

    def __init__(self, run: Run) -> None:
        error = run.json["error"] or {"code": run.status, "message": "The run was cancelled."}
        super().__init__(f"{error['code']}: {error['message']}")
        self.run, self.code = run, error["code"]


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
