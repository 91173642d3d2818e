"""A call through the protocol: its data expand to jobs, and each job is an ordinary run."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from marshmallow import EXCLUDE, Schema, fields, validate

from diva_platform.accounts import Viewer
from diva_platform.catalog import call_quotas, calls, methods, unproved
from diva_platform.divaservices import collections, documents, highlighters, mime_types
from diva_platform.divaservices.documents import Entry
from diva_platform.divaservices.errors import ProtocolError
from diva_platform.divaservices.services import Service
from diva_platform.errors import Invalid, TooMany
from diva_platform.files import input_files
from diva_platform.manifests.compatibility import accepts, format_of
from diva_platform.manifests.model import Port, Value
from diva_platform.runs import queueing
from diva_platform.store import space
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import CallJob, CollectionFile, Json, MethodVersion, Purpose
from diva_platform.store.models.base import new_id

_DATA_TAGS = ("file", "folder")
_JOBS_AT_ONCE = 10


class _CallSchema(Schema):
    parameters = fields.Dict(load_default=None)
    data = fields.List(fields.Dict(values=fields.String()), required=True, validate=validate.Length(min=1))


@dataclass(frozen=True)
class _InputFile:
    stored: StoredFile
    # True if the file is in one of the caller's collections, so that it already counts as their storage.
    is_counted: bool


def call(store: Store, who: Viewer, service: Service, body: object) -> tuple[str, int]:
    """Returns the call's id and its number of jobs. Either all of the jobs start, or none does."""
    request = documents.load_with(_CallSchema(unknown=EXCLUDE), body)
    inputs, _ = documents.entries(service.description)
    parameters = {name: value for name, value in (request["parameters"] or {}).items() if value is not None}
    values = _values(inputs, parameters)
    space.require_room(store.settings)
    with store.read() as session:
        unproved.check_version(session, session.get_one(MethodVersion, service.version.id))
        jobs = _JobBuilder(session, who, service, inputs).jobs(request["data"])
        call_quotas.check(session, who.id, calls=len(jobs))
    unmarked = [entry.port for entry in inputs if entry.tag == "highlighter" and entry.port not in values]
    manifest, checked = service.version.manifest, []
    labels = input_files.label_ports(manifest)
    for job in jobs:
        whole = {port: highlighters.whole_picture(_picture(store, file) for file in job.values()) for port in unmarked}
        stored = {port: file.stored for port, file in job.items()}
        checked.append(calls.store_arguments(store, manifest.inputs, {}, values | whole, stored, labels=labels))
    return _start(store, who, service, checked, _added_bytes(jobs, checked)), len(jobs)


def _start(store: Store, who: Viewer, service: Service, checked: list[calls.Arguments], sizes: list[int]) -> str:
    """Queue the runs, a few in each transaction. If a later one is refused, the earlier ones are deleted."""
    call_id, algorithm_id = new_id(), service.algorithm.id if service.algorithm else None
    started: list[str] = []
    try:
        for first in range(0, len(checked), _JOBS_AT_ONCE):
            with store.write() as session:
                call_quotas.check(session, who.id, calls=len(checked) - first, incoming_bytes=sum(sizes[first:]))
                version = session.get_one(MethodVersion, service.version.id)
                methods.version_of(version.method, version.number)
                for position, arguments in enumerate(checked[first : first + _JOBS_AT_ONCE], first):
                    order = queueing.Order(version, Purpose.CALL, who.id, arguments.inputs, arguments.values)
                    run = queueing.start(session, order)
                    run.stored_bytes = 0 if run.cached else sizes[position]
                    session.add(CallJob(call_id=call_id, position=position, run_id=run.id, algorithm_id=algorithm_id))
                    started.append(run.id)
    except Exception:
        with store.write() as session:
            call_quotas.delete_calls(session, started)
        raise
    return call_id


def _added_bytes(jobs: list[dict[str, _InputFile]], checked: list[calls.Arguments]) -> list[int]:
    """Returns the bytes that each job adds to the caller's storage: converted pictures, and others' files."""
    counted = {file.stored["sha256"] for job in jobs for file in job.values() if file.is_counted}
    sizes = []
    for arguments in checked:
        new = {file["sha256"]: file["size"] for file in arguments.inputs.values() if file["sha256"] not in counted}
        counted.update(new)
        sizes.append(sum(new.values()))
    return sizes


def _picture(store: Store, file: _InputFile) -> Json:
    return mime_types.picture_options(file.stored["name"], store.blobs.path(file.stored["sha256"]))


def _values(inputs: list[Entry], parameters: Json) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for entry in inputs:
        if entry.tag == "highlighter":
            if parameters.get(entry.name):
                values[entry.port] = highlighters.coordinates(entry.body["type"], parameters[entry.name])
        elif entry.tag not in (*_DATA_TAGS, *documents.RESERVED):
            if entry.name in parameters:
                values[entry.port] = _value(entry, parameters[entry.name])
            elif entry.options["required"]:
                raise ProtocolError("MissingParameter", f"{entry.name}: this parameter is required.")
    return values


def _value(entry: Entry, sent: Any) -> Value:
    """Check only the protocol's own rules. The manifest's port checks the value later."""
    if not isinstance(sent, Value):
        raise Invalid(f"{entry.name}: this must be one value, not a list or an object.")
    if entry.tag == "checkbox" and sent in (True, False, "true", "false"):
        return int(sent in (True, "true"))
    least, most, length = entry.options.get("min", 0), entry.options.get("max", float("inf")), len(str(sent))
    if entry.tag == "text" and not least <= length <= most:
        raise Invalid(f"{entry.name}: this must have from {least} to {most} characters, and has {length}.")
    return sent


class _JobBuilder:
    def __init__(self, session: Session, who: Viewer, service: Service, inputs: list[Entry]) -> None:
        self._session, self._who, self._service = session, who, service
        self._inputs = {entry.name: entry for entry in inputs if entry.tag in _DATA_TAGS}
        self._collections: dict[str, collections.Contents] = {}
        self._folders: dict[str, StoredFile] = {}

    def jobs(self, data: list[dict[str, str]]) -> list[dict[str, _InputFile]]:
        """Returns each job's files, by port."""
        most = self._session.store.settings.max_unfinished_calls
        jobs: list[dict[str, _InputFile]] = []
        for element in data:
            jobs += self._jobs_of(element)
            if len(jobs) > most:
                raise TooMany(
                    f"This would be more than the limit of {most} unfinished calls. Send fewer files at once."
                )
        return jobs

    def _jobs_of(self, element: dict[str, str]) -> list[dict[str, _InputFile]]:
        needed = {name for name, entry in self._inputs.items() if not self._port(entry).optional}
        if wrong := (element.keys() - self._inputs.keys()) | (needed - element.keys()):
            raise Invalid(f"{min(wrong)[:80]}: each element of `data` must name exactly: {', '.join(self._inputs)}.")
        named = {entry.port: (entry, element[name]) for name, entry in self._inputs.items() if name in element}
        found = {port: self._data(entry, value) for port, (entry, value) in named.items()}
        wild = {port for port, (entry, value) in named.items() if entry.tag == "file" and "*" in value}
        counts = {len(found[port]) for port in wild} or {1}
        if len(counts) > 1:
            sizes = " and ".join(f"{named[port][0].name} {len(found[port])}" for port in sorted(wild))
            raise Invalid(f"Wildcards pair up by position, so they need as many files each. These have: {sizes}.")
        return [
            {port: data[position if port in wild else 0] for port, data in found.items()}
            for position in range(counts.pop())
        ]

    def _data(self, entry: Entry, value: str) -> list[_InputFile]:
        collection, _, name = value.partition("/")
        if entry.tag == "file" and "*" not in value:
            with suppress(ProtocolError):
                contents = self._contents(collection)
                if row := contents.files.get(name):
                    return [_InputFile(self._checked(entry, row), contents.is_own)]
            raise Invalid(f"{entry.name}: there is no file {value[:200]!r}. Name it as COLLECTION/FILE.")
        contents = self._contents(collection)
        if entry.tag == "folder":
            if collection not in self._folders:
                listing = {name: row.file for name, row in contents.files.items()}
                self._folders[collection] = self._session.store.blobs.put_folder(collection, listing)
            return [_InputFile(self._folders[collection], contents.is_own)]
        if not contents.files:
            raise Invalid(f"{entry.name}: the collection {collection} is empty.")
        return [_InputFile(self._checked(entry, row), contents.is_own) for row in contents.files.values()]

    def _checked(self, entry: Entry, row: CollectionFile) -> StoredFile:
        # For a method that was added by manifest, pictures in other formats are converted, as in any call.
        if self._service.algorithm and not accepts(self._port(entry), format_of(row.name)):
            allowed = ", ".join(mime_types.mime_options(self._port(entry))["mimeTypes"]["allowed"])
            raise Invalid(f"{entry.name}: {row.name} is not of an allowed type: {allowed}.")
        return row.file

    def _contents(self, name: str) -> collections.Contents:
        if name not in self._collections:
            contents = collections.contents(self._session, self._who, name, to_use=True)
            if contents.percentage < 100:
                raise Invalid(f"The collection {name} is still being filled. Wait until its `statusCode` is 200.")
            self._collections[name] = contents
        return self._collections[name]

    def _port(self, entry: Entry) -> Port:
        return self._service.version.manifest.inputs[entry.port]
