"""A caller's own run of a method or evaluator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from diva_evaluators import archives
from diva_evaluators.errors import BadFile
from diva_platform.accounts import Viewer
from diva_platform.errors import Invalid
from diva_platform.files import formats
from diva_platform.manifests.model import Port, PortType, Value
from diva_platform.manifests.values import parse_value
from diva_platform.runs import queueing
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Files, MethodVersion, Purpose, Run


@dataclass(frozen=True)
class Upload:
    name: str
    path: Path


@dataclass(frozen=True)
class Arguments:
    inputs: Files
    values: dict[str, Value]


def open_ports(version: MethodVersion) -> dict[str, Port]:
    """The inputs that a caller supplies."""
    return {name: port for name, port in version.manifest.inputs.items() if name not in version.fixed_inputs}


def admit(
    store: Store,
    version: MethodVersion,
    uploads: Mapping[str, Sequence[Upload]],
    fields: Mapping[str, str | Value],
) -> Arguments:
    """Check what a caller sent against the ports, naming every wrong field, and store the files."""
    ports = open_ports(version)
    problems = [
        f"{name}: there is no such input. The inputs are: {', '.join(ports)}."
        for name in {**uploads, **fields}
        if name not in ports
    ]
    arguments = Arguments({}, {})
    for name, port in ports.items():
        try:
            if name in uploads and port.is_path:
                arguments.inputs[name] = _admit_uploads(store, name, port, uploads[name])
            elif name in uploads:
                raise Invalid(f"{name}: this input takes a value of type {port.type}, not a file.")
            elif name in fields and port.is_path:
                raise Invalid(f"{name}: this input takes a file, not text. With curl, write -F {name}=@FILE.")
            elif name in fields:
                arguments.values[name] = parse_value(name, port, fields[name])
            elif port.default is None and not port.optional:
                raise Invalid(f"{name}: this input is required ({port.type}).")
        except Invalid as error:
            problems.append(str(error))
    if len(problems) == 1:
        raise Invalid(problems[0])
    if problems:
        raise Invalid(f"{len(problems)} fields are wrong. " + " ".join(problems[:3]), problems)
    return arguments


def start(session: Session, caller: Viewer, version: MethodVersion, arguments: Arguments) -> Run:
    return queueing.start(session, queueing.Order(version, Purpose.CALL, caller.id, arguments.inputs, arguments.values))


def _admit_uploads(store: Store, name: str, port: Port, uploads: Sequence[Upload]) -> StoredFile:
    with store.scratch_folder() as scratch:
        if port.type is PortType.FOLDER:
            files = _folder_files(name, uploads, scratch)
            stored = {path: store.blobs.put_file(PurePosixPath(path).name, file) for path, file in files.items()}
            return store.blobs.put_folder(name, stored)
        if len(uploads) > 1:
            raise Invalid(f"{name}: this input takes one file, and {len(uploads)} were sent.")
        return store.blobs.put_file(*formats.admit(name, port, uploads[0].name, uploads[0].path, scratch))


def _folder_files(name: str, uploads: Sequence[Upload], scratch: Path) -> dict[str, Path]:
    """A folder comes as one ZIP, or as its files under the same field."""
    if len(uploads) == 1 and uploads[0].name.lower().endswith(".zip"):
        try:
            return archives.extract(uploads[0].path, scratch)
        except BadFile as error:
            raise Invalid(f"{name}: {error.cause}") from None
    anything = Port(formats=("*",), file=name)
    files = dict(formats.admit(name, anything, upload.name, upload.path, scratch) for upload in uploads)
    if len(files) < len(uploads):
        raise Invalid(f"{name}: two files have the same name. Send the folder as a ZIP to keep its subfolders.")
    return files
