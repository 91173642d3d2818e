"""A caller's own run of a method or evaluator."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

from diva_evaluators import archives
from diva_evaluators.errors import BadFile
from diva_evaluators.images import sizes_of
from diva_platform.accounts import Viewer
from diva_platform.catalog import call_quotas, unproved
from diva_platform.errors import Conflict, Forbidden, Invalid
from diva_platform.files import formats, input_files, turning
from diva_platform.manifests.model import Port, PortType, Value
from diva_platform.manifests.values import parse_value
from diva_platform.runs import queueing
from diva_platform.store import audit
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Files, MethodVersion, Purpose, Run

MAX_NAMED_FILES = 100
# For one folder. This is some four hundred photos.
MAX_TURNED_PIXELS = 5 * 10**9


@dataclass(frozen=True)
class Upload:
    name: str
    path: Path


@dataclass(frozen=True)
class Arguments:
    inputs: Files
    values: dict[str, Value]


def store_arguments(
    store: Store,
    ports: Mapping[str, Port],
    uploads: Mapping[str, Sequence[Upload]],
    fields: Mapping[str, Value],
    stored: Mapping[str, StoredFile] | None = None,
    *,
    labels: Collection[str] = (),
    as_stored: bool = False,
) -> Arguments:
    """Check what a caller sent against the ports, naming every wrong field, and store the files.

    `stored` holds files that are on the server already, and that the caller may see. `labels` names the ports
    that take no lossy picture. With `as_stored`, no picture is turned upright.
    """
    stored = stored or {}
    problems = [
        f"{name}: there is no such input. The inputs are: {', '.join(ports)}."
        for name in {**uploads, **fields}
        if name not in ports
    ]
    arguments, intake = Arguments({}, {}), _Intake(store, labels, as_stored)
    for name, port in ports.items():
        try:
            if name in stored:
                arguments.inputs[name] = intake.stored(name, port, stored[name])
            elif name in uploads and port.is_path:
                arguments.inputs[name] = intake.uploads(name, port, uploads[name])
            elif name in uploads:
                raise Invalid(f"{name}: this input takes a value of type {port.type}, not a file.")
            elif name in fields and port.is_path:
                is_address = str(fields[name]).lower().startswith(("http://", "https://"))
                is_book = is_address and input_files.takes_pictures(port) and name not in labels
                advice = input_files.AS_A_BOOK if is_book else f"With curl, write -F {name}=@FILE."
                raise Invalid(f"{name}: this input takes a file or an output's URL, not text. {advice}")
            elif name in fields:
                arguments.values[name] = parse_value(name, port, fields[name])
            elif port.default is None and not port.optional:
                raise Invalid(f"{name}: this input is required ({port.type}).")
        except Invalid as error:
            problems.append(str(error))
    if problems:
        raise Invalid(" ".join(problems[:3]), problems[3:100])
    return arguments


def start(
    session: Session, caller: Viewer, version: MethodVersion, arguments: Arguments, *, key: str | None = None
) -> Run:
    """A repeat with the same idempotency key gives the same run. Anonymous callers' keys cannot be told apart."""
    order = queueing.Order(version, Purpose.CALL, caller.id, arguments.inputs, arguments.values)
    same_key = sa.select(Run).where(Run.idempotency_key == key, Run.account_id == caller.id)
    if key and caller.id and (earlier := session.scalar(same_key)):
        has_same_inputs = queueing.as_given(earlier.inputs) == queueing.as_given(order.all_inputs)
        if not has_same_inputs or (earlier.version.id, earlier.values) != (version.id, order.all_values):
            raise Conflict("This Idempotency-Key was used for a different call. Send a new key with each.")
        return earlier
    unproved.check_version(session, version)
    size = sum(stored["size"] for stored in arguments.inputs.values())
    call_quotas.check(session, caller.id, incoming_bytes=size)
    run = queueing.start(session, order)
    run.idempotency_key, run.stored_bytes = key, 0 if run.cached else size
    return run


def delete(session: Session, run: Run) -> None:
    """Its worker stops it. Its files are collected later, unless something else refers to them."""
    if run.purpose is not Purpose.CALL or run.parent_id:
        raise Forbidden("Only a call can be deleted.")
    call_quotas.delete_calls(session, [run.id])


def cancel(session: Session, actor: Viewer, run: Run) -> None:
    """The audit log records it when an organizer cancels someone else's run."""
    if queueing.cancel(session, Run.id == run.id) and actor.organizer and run.account_id != actor.id:
        owner = run.account and run.account.name
        audit.record(session, actor, "cancel-run", run.id, account=owner, purpose=run.purpose)


@dataclass(frozen=True)
class _Intake:
    """Checks and stores the files of one call, within limits that they share."""

    store: Store
    labels: Collection[str]
    as_stored: bool
    zips: archives.Budget = field(default_factory=archives.Budget)
    checks: formats.Budget = field(default_factory=formats.Budget)

    def stored(self, name: str, port: Port, stored: StoredFile) -> StoredFile:
        if stored.get("folder"):
            if port.type is not PortType.FOLDER:
                raise Invalid(f"{name}: this input takes a file, and {stored['name']} is a folder.")
            return stored | self._upright(name, stored)
        file = Upload(stored["name"], self.store.blobs.path(stored["sha256"]))
        with self.store.scratch_folder() as scratch:
            if port.type is PortType.FOLDER:
                return stored | self._folder(name, [file], scratch)
            file_name, checked = self._check(name, port, file, scratch)
            if checked != file.path:
                stored = stored | self.store.blobs.put_file(file_name, checked)
            return stored | {"name": file_name, "sent_name": formats.sent_name(file.name)}

    def uploads(self, name: str, port: Port, uploads: Sequence[Upload]) -> StoredFile:
        with self.store.scratch_folder() as scratch:
            if port.type is PortType.FOLDER:
                return self._folder(name, uploads, scratch)
            if len(uploads) > 1:
                raise Invalid(f"{name}: this input takes one file, and {len(uploads)} were sent.")
            stored = self.store.blobs.put_file(*self._check(name, port, uploads[0], scratch))
            return stored | {"sent_name": formats.sent_name(uploads[0].name)}

    def _check(self, name: str, port: Port, file: Upload, scratch: Path) -> tuple[str, Path]:
        is_labels = name in self.labels
        return input_files.check(
            name, port, file.name, file.path, scratch, labels=is_labels, as_stored=self.as_stored, budget=self.checks
        )

    def _upright(self, name: str, folder: StoredFile) -> StoredFile:
        """The folder with its tagged pictures turned upright."""
        blobs = self.store.blobs
        files = blobs.listing(folder)
        paths = {key: blobs.path(file["sha256"]) for key, file in files.items() if turning.may_have_tag(key)}
        if self.as_stored or not (tagged := {key: path for key, path in paths.items() if turning.needs_turning(path)}):
            return folder
        if sum(width * height for path in tagged.values() for width, height in sizes_of(path)) > MAX_TURNED_PIXELS:
            raise Invalid(
                f"{name}: its pictures with an orientation tag have more than the limit of {MAX_TURNED_PIXELS:,} "
                "pixels together. Send them upright, without that tag."
            )
        with self.store.scratch_folder() as scratch:
            for key, path in tagged.items():
                files[key] = blobs.put_file(
                    files[key]["name"], turning.rewrite(f"{name}: {key}", path, scratch / "one")
                )
        return blobs.put_folder(folder["name"], files)

    def _folder(self, name: str, uploads: Sequence[Upload], scratch: Path) -> StoredFile:
        """A folder comes as one ZIP, or as its files under the same field."""
        names = [formats.sent_name(upload.name) for upload in uploads]
        if len(uploads) == 1 and uploads[0].name.lower().endswith(".zip"):
            try:
                files = archives.extract(uploads[0].path, scratch, budget=self.zips)
            except BadFile as error:
                raise Invalid(f"{name}: {error.cause}") from None
            for file_name, path in files.items():
                input_files.check_picture(name, file_name, path, self.checks)
            return self._upright(name, self.store.blobs.put_tree(name, files)) | {"sent_name": names[0]}
        files = dict(self._check(name, Port(formats=("*",), file=name), upload, scratch) for upload in uploads)
        if len(files) < len(uploads):
            raise Invalid(f"{name}: two files have the same name. Send the folder as a ZIP to keep its subfolders.")
        stored = self._upright(name, self.store.blobs.put_tree(name, files))
        return stored | {"sent_files": names} if len(names) <= MAX_NAMED_FILES else stored
