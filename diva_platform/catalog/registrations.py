"""From a manifest to a version: checked at once, then pulled and pinned by the job RegisterMethod."""

from contextlib import nullcontext
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from diva_platform import accounts
from diva_platform.catalog import calls, entry_limits, methods, pinning, tasks, turns
from diva_platform.errors import DivaError, NotFound, PlatformFault, TooMany
from diva_platform.images import references
from diva_platform.images.model import Credentials
from diva_platform.manifests import commands, compatibility
from diva_platform.manifests.loading import to_json
from diva_platform.manifests.model import MethodManifest
from diva_platform.runs import queueing, staging
from diva_platform.runs.machine import Machine
from diva_platform.store import audit
from diva_platform.store.blobs import DamagedFile, StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    Account,
    Json,
    Lane,
    MethodVersion,
    Purpose,
    Registration,
    RegistrationStatus,
    Split,
)
from diva_platform.worker import queues
from diva_platform.worker.jobs import AnyJob, RegisterMethod

MAX_PREPARING = 50
# Stands for the name of an image that came as an archive.
ARCHIVE_IMAGE = "archive"


@dataclass(frozen=True)
class Parts:
    """What comes with a manifest. With neither `pinned` nor `archive`, a worker pulls its image."""

    pinned: pinning.Pinned | None = None
    archive: StoredFile | None = None
    # The files of a program that runs on the image.
    program: StoredFile | None = None
    # Inputs on which to try the method once, and the public split that they are from.
    sample: calls.Arguments | None = None
    sample_split_id: int | None = None


def pin(machine: Machine, actor: accounts.Viewer, owner_id: int, image: str, body: Json) -> pinning.Pinned | None:
    """Pin an image that a worker could not pull. `body` is the request's, which may have a pull token."""
    token = body.get("pull_token")
    credentials = Credentials(body.get("pull_user") or actor.name, token) if token else None
    with turns.PULLING.take(owner_id) if credentials or actor.organizer else nullcontext():
        return pinning.pin_at_once(machine, image, credentials, organizer=actor.organizer)


def store_archive(store: Store, upload: calls.Upload) -> StoredFile:
    with turns.idle():
        return store.blobs.put_file("image.tar", upload.path)


def request(
    session: Session,
    actor: accounts.Viewer,
    owner: Account,
    manifest: MethodManifest,
    parts: Parts,
    *,
    waiter: AnyJob | None = None,
) -> Registration:
    """With a `waiter`, it belongs to a submission, and its version is a candidate until that is accepted.

    Ask `check_limits` first, before the transaction.
    """
    accounts.require_active(owner)
    preparing = (Registration.owner_id == owner.id, Registration.status == RegistrationStatus.PREPARING)
    if session.execute(sa.select(sa.func.count()).where(*preparing)).scalar_one() >= MAX_PREPARING:
        raise TooMany(f"You have {MAX_PREPARING} images waiting to be pulled, which is the limit. Try again later.")
    if manifest.task is None or manifest.command is not None:
        # The image has no say in such a manifest, so a wrong one need not wait for the pull.
        _resolve(session, manifest, ("entrypoint",), ())
    else:
        tasks.get(session, manifest.task)
    if parts.pinned is None and parts.archive is None:
        references.parse_allowed(manifest.image, session.store.settings.registries)
    registration = Registration(
        owner=owner,
        document=to_json(manifest),
        archive=parts.archive,
        program=parts.program,
        sample=asdict(parts.sample) if parts.sample else None,
        sample_split_id=parts.sample_split_id,
        waiter=waiter,
    )
    session.add(registration)
    session.flush()
    audit.record(session, actor, f"register-{manifest.kind}", f"{owner.name}/{manifest.name}", image=manifest.image)
    if parts.pinned:
        _complete(session, registration, parts.pinned)
    else:
        queues.enqueue(session, RegisterMethod(registration.id))
    return registration


def check_limits(session: Session, actor: accounts.Viewer, owner: Account, *, is_alone: bool) -> None:
    """`is_alone` says that it is no part of a submission, which would have been checked against the trial limit."""
    entry_limits.check_images(session, owner)
    if is_alone and not actor.organizer:
        entry_limits.check(session, owner)


def refuse(session: Session, registration: Registration, error: Json) -> None:
    """Does nothing if it has ended. A pull that is under way goes on, and its image is then thrown away."""
    if registration.status is RegistrationStatus.PREPARING:
        registration.error = error
        _end(session, registration, RegistrationStatus.REFUSED)


def get(session: Session, registration_id: str) -> Registration:
    if registration := session.get(Registration, registration_id):
        return registration
    raise not_found(registration_id)


def not_found(registration_id: str) -> NotFound:
    return NotFound(f"There is no registration {registration_id!r} that you may see.")


def prepare(machine: Machine, registration_id: str) -> None:
    with machine.store.read() as session:
        registration = get(session, registration_id)
    if registration.status is not RegistrationStatus.PREPARING:
        return
    try:
        if registration.archive:
            pinned = pinning.load(machine, registration.archive)
        else:
            pinned = pinning.pull(machine, registration.document["image"])
        try:
            with machine.store.write_and_rest() as session:
                _complete(session, get(session, registration_id), pinned)
        finally:
            # A loaded archive is noted no earlier, since `diva gc` cannot tell which image a registration has in one.
            pinning.note_arrival(machine, pinned.image)
    except DamagedFile as damage:
        give_up(machine.store, registration_id, damage.message)
    except PlatformFault:
        raise
    except DivaError as error:
        _refuse(machine.store, registration_id, error.as_json())


def give_up(store: Store, registration_id: str, message: str) -> None:
    _refuse(store, registration_id, PlatformFault(f"The image could not be fetched. {message}").as_json())


def add_version(
    session: Session,
    owner: Account,
    manifest: MethodManifest,
    pinned: pinning.Pinned,
    *,
    program: StoredFile | None = None,
    bundled: bool = False,
    candidate: bool = False,
) -> MethodVersion:
    image = pinned.image
    resolved = _resolve(session, manifest, image.entrypoint, image.cmd, capped=not bundled)
    pinning.record(session, pinned)
    fixed = {staging.PROGRAM_FOLDER: program} if program else {}
    return methods.add_version(
        session,
        owner,
        resolved,
        image_id=image.id,
        digest=image.digest,
        fixed_inputs=fixed,
        bundled=bundled,
        candidate=candidate,
    )


def _resolve(
    session: Session,
    manifest: MethodManifest,
    entrypoint: tuple[str, ...],
    cmd: tuple[str, ...],
    *,
    capped: bool = True,
) -> MethodManifest:
    task = tasks.get(session, manifest.task).manifest if manifest.task else None
    resolved = commands.resolve(manifest, task, entrypoint, cmd)
    if capped and task is None:
        compatibility.check_limits(resolved.limits, session.store.settings.limit_cap)
    return resolved


def _complete(session: Session, registration: Registration, pinned: pinning.Pinned) -> None:
    if registration.status is not RegistrationStatus.PREPARING:
        return
    owner, sample, is_candidate = registration.owner, registration.sample, registration.waiter is not None
    version = registration.version = add_version(
        session, owner, registration.manifest, pinned, program=registration.program, candidate=is_candidate
    )
    if sample:
        split = session.get(Split, registration.sample_split_id) if registration.sample_split_id else None
        # It has the owner's own limits, and nothing waits for it, so it queues as a call does.
        order = queueing.Order(
            version, Purpose.TRIAL, owner.id, sample["inputs"], sample["values"], split=split, lane=Lane.CALLS
        )
        trial = queueing.start(session, order)
        trial.stored_bytes = 0 if split else sum(file["size"] for file in sample["inputs"].values())
        registration.trial_run_id = trial.id
    _end(session, registration, RegistrationStatus.READY)


def _refuse(store: Store, registration_id: str, error: Json) -> None:
    with store.write() as session:
        refuse(session, get(session, registration_id), error)


def _end(session: Session, registration: Registration, status: RegistrationStatus) -> None:
    # The version and the trial refer to these files from here on; those of a refused one are garbage.
    registration.status = status
    registration.archive = registration.program = registration.sample = None
    if registration.waiter:
        queues.enqueue(session, registration.waiter)
