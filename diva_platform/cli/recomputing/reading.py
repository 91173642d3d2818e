"""Opens an archive, verifies its checksums, and checks the shape of what is read from it."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from marshmallow import EXCLUDE, Schema, ValidationError, fields, missing

from diva_evaluators import BadFile, archives
from diva_evaluators.pairing import first_few, is_junk
from diva_platform.client.connection import Json
from diva_platform.errors import Invalid
from diva_platform.files.archive_format import CHECKSUMS, FORMAT, INDEX, ITEMS, SPLIT
from diva_platform.manifests import loading
from diva_platform.manifests.fields import Scalar
from diva_platform.manifests.model import Manifest

MAX_TEXT_BYTES = 512 * 2**20
# No part of such a path starts with a dot, so it cannot lead out of the folder.
_PART = r"[A-Za-z0-9_][A-Za-z0-9._-]*"
_CHECKSUM = re.compile(rf"([0-9a-f]{{64}}) [ *]({_PART}(?:/{_PART})*)")


def _record(**keys: fields.Field[Any]) -> Schema:
    for field in keys.values():
        field.required = field.load_default is missing
    return Schema.from_dict(dict(keys))(unknown=EXCLUDE)


def _map(values: fields.Field[Any], **options: Any) -> fields.Dict:
    return fields.Dict(keys=fields.String(), values=values, **options)


def _figures() -> fields.Dict:
    return _map(fields.Float(allow_none=True))


_EVALUATOR = _record(name=fields.String(), bundled=fields.Boolean(), defaults=_map(Scalar()))
_ENTRY = _record(
    **{key: fields.String() for key in ("submission", "team", "method", "leaderboard", "split")},
    manifests=fields.Nested(_record(task=fields.String(), dataset=fields.String())),
    evaluator=fields.Nested(_EVALUATOR),
    folder=fields.String(allow_none=True),
    predictions=fields.Boolean(),
)
_INDEX = _record(
    platform_version=fields.String(),
    leaderboards=fields.List(fields.String()),
    entries=fields.List(fields.Nested(_ENTRY)),
)
_ROW = _record(
    submission=fields.String(),
    group=fields.String(allow_none=True),
    score=fields.Float(allow_none=True),
    interval=fields.List(fields.Float(), allow_none=True),
    metrics=_figures(),
    groups=_map(_figures(), load_default=dict),
    classes=_map(_figures(), load_default=dict),
)
_LEADERBOARD = _record(phase=fields.String(), task=fields.String(), entries=fields.List(fields.Nested(_ROW)))
_SPLIT = _record(
    name=fields.String(),
    truth=fields.Boolean(),
    sha256=_map(fields.String()),
    # An archive that does not say is from a release that ignored orientation tags.
    as_stored=fields.Boolean(load_default=True),
)
_ITEM = _record(
    item=fields.String(),
    group=fields.String(allow_none=True),
    files=_map(fields.Raw()),
    failure=fields.String(load_default=None),
    metrics=_map(fields.Float(allow_none=True), load_default=dict),
)


class Archive:
    """Only files that the checksums list, and that match them, are ever handed out."""

    def __init__(self, source: Path, scratch: Path) -> None:
        self._root = _root_of(unpacked(source, scratch), source)
        self.checksums = self._verified_checksums()
        index = self._json(INDEX, self._read(INDEX))
        if (version := index.get("format") if isinstance(index, dict) else None) != FORMAT:
            raise Invalid(
                f"The archive has the format {str(version)[:20]}, and this diva reads {FORMAT}. Upgrade diva."
            )
        self.index = self._checked(INDEX, index, _INDEX)

    def path(self, name: str) -> Path:
        if name not in self.checksums:
            raise Invalid(f"The archive names the file {name[:200]!r}, which {CHECKSUMS} does not list.")
        return self._root / name

    def leaderboard(self, name: str) -> Json:
        return self._checked(name, self._json(name, self._read(name)), _LEADERBOARD)

    def split(self, folder: str) -> Json:
        name = f"{folder}/{SPLIT}"
        return self._checked(name, self._json(name, self._read(name)), _SPLIT)

    def items(self, folder: str) -> list[Json]:
        """Each item's `files` become the names that `path` takes."""
        name = f"{folder}/{ITEMS}"
        items = [self._checked(name, self._json(name, line), _ITEM) for line in self._read(name).splitlines()]
        return [one | {"files": {port: f"{folder}/{path}" for port, path in one["files"].items()}} for one in items]

    def manifest(self, name: str, kind: str) -> Manifest:
        manifest, *_ = loading.parse(self._read(name), name)
        if manifest.kind != kind:
            raise Invalid(f"{name} is not the manifest of a {kind}.")
        return manifest

    def _verified_checksums(self) -> dict[str, str]:
        present, listed = _regular_files(self._root), {}
        lines = _limited(present[CHECKSUMS]).decode("utf-8-sig", errors="replace").splitlines()
        for number, line in enumerate(lines, 1):
            if not (match := _CHECKSUM.fullmatch(line)):
                raise Invalid(f"{CHECKSUMS}, line {number}: this is not a SHA-256 and a path within the archive.")
            listed[match[2]] = match[1]
        problems = [
            f"{name} {'has been changed' if name in present else 'is missing, or is a link'}."
            for name, sha256 in listed.items()
            if name not in present or sha256_of(present[name]) != sha256
        ]
        if problems:
            raise Invalid(f"The archive does not match its checksums, in {len(problems)} files:", problems[:20])
        self.unlisted = sorted(present.keys() - listed.keys() - {CHECKSUMS})
        return listed

    @property
    def remarks(self) -> list[str]:
        return [f"These files are no part of the archive: {first_few(self.unlisted)}."] if self.unlisted else []

    def _read(self, name: str) -> bytes:
        return _limited(self.path(name))

    @staticmethod
    def _json(name: str, content: bytes) -> Any:
        try:
            return json.loads(content)
        except (ValueError, RecursionError) as error:
            raise Invalid(f"{name} is not JSON: {error}") from None

    @staticmethod
    def _checked(name: str, document: Any, schema: Schema) -> Json:
        try:
            loaded: Json = schema.load(document)
        except ValidationError as error:
            place, cause = next(loading.problems(error.messages))
            raise Invalid(f"{name} is not as an archive has it. {'.'.join(map(str, place))[:200]}: {cause}") from None
        return loaded


def unpacked(source: Path, scratch: Path) -> Path:
    """Returns a folder as it is. A ZIP is unpacked into `scratch`."""
    if source.is_dir():
        return source
    try:
        archives.extract(source, scratch)
    except BadFile as error:
        advice = (
            "If its download broke off, fetch it again. If it is over a limit, unpack it yourself and give the folder."
        )
        raise Invalid(str(error), [advice]) from None
    return scratch


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _root_of(folder: Path, source: Path) -> Path:
    """Unpacking, and packing again, each tend to add a folder on top."""
    for pattern in (CHECKSUMS, f"*/{CHECKSUMS}", f"*/*/{CHECKSUMS}"):
        found = [path.parent for path in folder.glob(pattern) if path.is_file() and not path.is_symlink()]
        if len(found) > 1:
            raise Invalid(f"{source} holds {len(found)} archives. Give the folder of one.")
        if found:
            return found[0]
    raise Invalid(f"{source} has no {CHECKSUMS}, so it is not a whole archive. `diva archive` makes one.")


def _regular_files(root: Path) -> Mapping[str, Path]:
    """A link is never followed, since it could point at any of the reader's files."""
    found, waiting = {}, [root]
    while waiting:
        for path in waiting.pop().iterdir():
            if path.is_symlink() or is_junk(path.name):
                continue
            if path.is_dir():
                waiting.append(path)
            elif path.is_file():
                found[path.relative_to(root).as_posix()] = path
    return found


def _limited(path: Path) -> bytes:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise Invalid(f"The archive's {path.name} is larger than the limit of {MAX_TEXT_BYTES >> 20} MB.")
    return path.read_bytes()
