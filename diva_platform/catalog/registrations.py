"""From a manifest to a version: checked at once, and completed once `fetching.py` has its image."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field

import sqlalchemy as sa

from diva_platform import accounts
from diva_platform.catalog import calls, delays, entry_limits, methods, pinning, tasks, turns, unproved
from diva_platform.errors import Invalid, NotFound, TooMany
from diva_platform.images.registries import RegistryAway
from diva_platform.manifests import commands, compatibility
from diva_platform.manifests.loading import to_json
from diva_platform.manifests.model import MethodManifest
from diva_platform.runs import queueing, staging
from diva_platform.store import audit
from diva_platform.store.blobs import StoredFile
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
class Deferred:
    """An image that is still to be fetched."""

    digest: str | None = None
    # For a private image whose registry is away: the cause, and what to call with the registration's id once it exists.
    away: RegistryAway | None = None
    hold_token: Callable[[str], None] = lambda _: None
    # The registry has already said that it will not give the image.
    refusal: Invalid | None = None


@dataclass(frozen=True)
class Parts:
    """What comes with a manifest."""

    image: pinning.Pinned | Deferred = field(default_factory=Deferred)
    archive: StoredFile | None = None
    # The files of a program or a virtual machine that runs on the image.
    program: StoredFile | None = None
    # Inputs on which to try the method once, and the public split that they are from.
    sample: calls.Arguments | None = None
    sample_split_id: int | None = None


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
    if manifest.kind == "evaluator":
        methods.require_own_evaluator(session, owner, manifest.name)
    preparing = (Registration.owner_id == owner.id, Registration.status == RegistrationStatus.PREPARING)
    if session.execute(sa.select(sa.func.count()).where(*preparing)).scalar_one() >= MAX_PREPARING:
        raise TooMany(f"You have {MAX_PREPARING} images waiting to be pulled, which is the limit. Try again later.")
    if manifest.task is None or manifest.command is not None:
        # The image has no say in such a manifest, so a wrong one need not wait for the pull.
        _resolve(session, manifest, ("entrypoint",), ())
    else:
        tasks.get(session, manifest.task)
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
    if isinstance(image := parts.image, pinning.Pinned):
        complete(session, registration, image)
        return registration
    registration.digest = image.digest
    if image.refusal:
        refuse(session, registration, image.refusal.as_json())
    elif image.away:
        delays.leave_to_token_holder(session, registration, image.away)
        sa.event.listen(session, "after_commit", lambda _: image.hold_token(registration.id), once=True)
    else:
        queues.enqueue(session, RegisterMethod(registration.id))
    return registration


def check_limits(session: Session, actor: accounts.Viewer, owner: Account, *, is_alone: bool) -> None:
    """`is_alone` says that it is no part of a submission, whose entry has passed the same checks."""
    entry_limits.check_images(session, owner)
    if is_alone:
        unproved.check_owner(session, owner)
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


def complete(session: Session, registration: Registration, pinned: pinning.Pinned) -> None:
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


def _end(session: Session, registration: Registration, status: RegistrationStatus) -> None:
    # The version and the trial refer to these files from here on; those of a refused one are garbage.
    registration.status = status
    registration.archive = registration.program = registration.sample = None
    registration.delay_reason = registration.next_try_at = None
    if registration.waiter:
        queues.enqueue(session, registration.waiter)
