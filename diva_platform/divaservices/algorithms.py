"""Registering a method through the protocol, and following its progress."""

import re
import secrets
import unicodedata
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from diva_evaluators import archives
from diva_evaluators.errors import BadFile
from diva_platform import accounts, policy
from diva_platform.accounts import Viewer
from diva_platform.catalog import calls, fetching, methods, registrations
from diva_platform.divaservices import documents, downloads, highlighters, services, translation
from diva_platform.divaservices.errors import ProtocolError, invalid_as
from diva_platform.divaservices.mime_types import picture_options
from diva_platform.divaservices.services import State
from diva_platform.errors import Conflict, Invalid
from diva_platform.manifests.compatibility import accepts, format_of
from diva_platform.manifests.model import MethodManifest, Port, PortType, Publish, Value
from diva_platform.runs.machine import Machine
from diva_platform.serializers import runs as run_serializers
from diva_platform.store import space
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Algorithm, Json

_LOG_BYTES = 2000
_MESSAGES = {
    State.BUILDING: "The image is being pulled.",
    State.TESTING: "The method is being tried on its test data.",
    State.AVAILABLE: "The method is available.",
    State.DELETED: "The method was deleted.",
}


@dataclass(frozen=True)
class _Destination:
    """The version number, name and visibility that a new registration gets."""

    number: int
    # The method's name in the platform's own catalogue, below its owner's.
    name: str
    publish: Publish


def register(machine: Machine, who: Viewer, body: object, *, after: Algorithm | None = None) -> Algorithm:
    """Register a new method, or the next version `after` one. A repeated request returns the pending attempt."""
    store = machine.store
    description, method = documents.load(body)
    method_type, name = services.address_of(description)
    if after and (after.type, after.name) != (method_type, name):
        raise Invalid("general: a new version keeps its method's type and name. Register another method with POST.")

    def manifest_at(target: _Destination) -> MethodManifest:
        cap = store.settings.limit_cap
        return translation.manifest_of(description, method, name=target.name, publish=target.publish, cap=cap)

    with store.read() as session:
        target = _destination(session, who, description, is_next=after is not None)
        if isinstance(target, Algorithm):
            return target
        registrations.check_limits(session, who, owner := accounts.get(session, who.name), is_alone=True)
    space.require_room(store.settings)
    manifest = manifest_at(target)
    parts = registrations.Parts(
        sample=_sample(store, who, description, manifest, method["testData"]) if method["testData"] else None,
        image=fetching.begin(machine, owner.id, manifest.image, trusted=who.organizer),
    )
    with store.write() as session:
        # Another request may have come first, while the test data were fetched.
        target = _destination(session, who, description, is_next=after is not None)
        if isinstance(target, Algorithm):
            return target
        pending = registrations.request(session, who, accounts.get(session, who.name), manifest_at(target), parts)
        algorithm = Algorithm(id=secrets.token_hex(20), type=method_type, name=name, number=target.number)
        algorithm.registration, algorithm.description = pending, description
        session.add(algorithm)
        return algorithm


def get(session: Session, who: Viewer, identifier: str, *, error_type: str = "MethodNotAvailable") -> Algorithm:
    algorithm = session.get(Algorithm, identifier)
    if algorithm is None or not policy.sees_registration(who, algorithm.registration):
        raise ProtocolError(error_type, f"There is no registration {identifier[:80]!r} that you may see.", 404)
    return algorithm


def status(session: Session, who: Viewer, algorithm: Algorithm) -> Json:
    state = services.state_of(session, algorithm)
    seconds, executions = services.statistics(session, algorithm.registration.version)
    message = _MESSAGES.get(state) or _failure(session, who, algorithm)
    if (pending := algorithm.registration).next_try_at:
        message = f"{pending.delay_reason} The next try is at {pending.next_try_at:%Y-%m-%d %H:%M:%S} UTC."
    return {
        "status": {"statusCode": state, "statusMessage": message},
        "statistics": {"runtime": seconds, "executions": executions},
    }


def delete(session: Session, who: Viewer, algorithm: Algorithm) -> None:
    state, version = services.state_of(session, algorithm), algorithm.registration.version
    if state is State.BUILDING:
        raise Conflict("Its image is still being pulled. Delete it once that has ended.")
    if version and state in (State.TESTING, State.AVAILABLE):
        methods.withdraw(session, who, version)


def _failure(session: Session, who: Viewer, algorithm: Algorithm) -> str:
    if not (trial := services.trial_of(session, algorithm)):
        return str((algorithm.registration.error or {}).get("message"))
    cause = (run_serializers.run(session, who, trial)["error"] or {"message": "It was cancelled."})["message"]
    log = run_serializers.log(session, who, trial)[-_LOG_BYTES:] if policy.sees_log(session, who, trial) else b""
    return f"The trial on the test data failed. {cause}\n{log.decode(errors='replace')}".strip()


def _destination(session: Session, who: Viewer, description: Json, *, is_next: bool) -> _Destination | Algorithm:
    """Returns where a new registration goes, or the caller's attempt that is still pending at this address."""
    method_type, name = services.address_of(description)
    message = f"There is a method {method_type}/{name} already. Choose another name."
    taken = ProtocolError("MethodDuplication", message, 409)
    earlier = {one: services.state_of(session, one) for one in services.algorithms_at(session, method_type, name)}
    own = [one for one in earlier if one.registration.owner_id == who.id]
    for algorithm, state in earlier.items():
        if state in (State.BUILDING, State.TESTING) and algorithm in own:
            return algorithm
        if state not in (State.FAILED, State.DELETED) and not (is_next and algorithm in own):
            raise taken
    if not own and services.native_versions(session, who, method_type, name):
        raise taken
    # Some clients know only version 1, so an owner may start again at 1. Another owner's numbers are never reused.
    used = [one.number for one, state in earlier.items() if state is not State.FAILED and (is_next or one not in own)]
    number = max(used, default=0) + 1
    words = description["general"]["name"]
    inherited = [one.registration.manifest.name for one in own if one.registration.version]
    for candidate in [*inherited, _slug(words), _slug(f"{words} {method_type}")]:
        # A method of this name that was added by manifest must not get a new version, or be published, by accident.
        method = methods.find(session, who.name, candidate)
        if method is None or candidate in inherited:
            return _Destination(number, candidate, method.publish if method else Publish.CLOSED_SOURCE)
    raise taken


def _slug(words: str) -> str:
    plain = unicodedata.normalize("NFKD", words).encode("ascii", errors="ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", plain))[:100] or "method"


def _sample(store: Store, who: Viewer, description: Json, manifest: MethodManifest, address: str) -> calls.Arguments:
    inputs, _ = documents.entries(description)
    with store.scratch_folder() as scratch, invalid_as("FileFormatError"):
        with downloads.slot(who.id):
            packed = downloads.Downloader.from_settings(store.settings).fetch(address, scratch / "test.zip")
        try:
            files = archives.extract(packed, scratch / "files")
        except BadFile as error:
            raise Invalid(f"testData: {error.cause}") from None
        uploads = {
            entry.port: [_test_file(entry.name, manifest.inputs[entry.port], files)]
            for entry in inputs
            if entry.tag in ("file", "folder")
        }
        pictures = [picture_options(upload.name, upload.path) for [upload] in uploads.values()]
        values: dict[str, Value] = {
            entry.port: highlighters.whole_picture(pictures) for entry in inputs if entry.tag == "highlighter"
        }
        return calls.store_arguments(store, manifest.inputs, uploads, values)


def _test_file(name: str, port: Port, files: dict[str, Path]) -> calls.Upload:
    wanted = Port(file="any.zip") if port.type is PortType.FOLDER else port
    usual = format_of(wanted.file or "")
    for path in sorted(map(PurePosixPath, files), key=lambda path: format_of(path.name) != usual):
        if path.stem.lower() == name.lower() and accepts(wanted, format_of(path.name)):
            return calls.Upload(path.name, files[str(path)])
    raise Invalid(f"testData: the zip holds no {name}.{usual or 'EXTENSION'}.")
