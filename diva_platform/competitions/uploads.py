"""An entry whose file is sent in pieces, so that a broken connection loses one piece at most.

The pieces are stored files, so any web process can take the next one. The last makes the submission.
"""

import hashlib
import json
import secrets
import shutil
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import IO

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.accounts import Viewer
from diva_platform.catalog import turns
from diva_platform.competitions import awaited, entering, incoming, rules
from diva_platform.competitions.awaited import AwaitedEntry
from diva_platform.competitions.rules import RequestTime
from diva_platform.competitions.ways.base import Entry, Policy, Request
from diva_platform.errors import Conflict, DivaError, Gone, Invalid, NotFound, TooLarge, TooMany
from diva_platform.runs.machine import Machine
from diva_platform.settings import MEGABYTE
from diva_platform.store import space
from diva_platform.store.blobs import CHUNK_BYTES, StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Account, ResumableUpload, UploadPiece

MIN_PIECE_BYTES, MAX_PIECE_BYTES = MEGABYTE, 64 * MEGABYTE
MAX_UNFINISHED = 4
# After this long without a piece, an upload gives way to a new one of its sender that would exceed a limit.
_IDLE = timedelta(minutes=1)
# Each piece is stored behind random bytes. So it equals no other stored file, and can be deleted once it is used.
_SALT_BYTES = 16


class WrongOffset(Conflict):
    code = "wrong-offset"


@dataclass(frozen=True)
class AnnouncedFile:
    # The request field that the file stands for.
    field: str
    name: str
    size: int
    # It changes whenever the file does. With it, the same request resumes the upload.
    fingerprint: str | None = None


def begin(
    machine: Machine, competition: str, request: Request, file: AnnouncedFile, arrival: incoming.Arrival
) -> ResumableUpload:
    """Refuses what would be refused anyway. Returns a new upload, or the unfinished one of the same file."""
    store, actor, fingerprint = machine.store, request.actor, _fingerprint(competition, request, file)
    with turns.ENTERING.take(actor.id), store.read() as session:
        if earlier := _resumable(session, actor, fingerprint):
            body = request.body | {"phase": earlier.leaderboard.phase.name}
            request = replace(request, body=body, time=replace(request.time, began=earlier.began_at))
        entry = entering.check_ahead(machine, session, competition, request, file.field, file_name=file.name)
        entry.check_size(store.settings, file.size)
        arrival.phase = entry.leaderboard.phase.name
    # For a moment there are the pieces, the file that is made of them, and its copy in the store.
    space.require_room(store.settings, 3 * file.size - (earlier.received_bytes if earlier else 0))
    stored = AwaitedEntry.of(entry).put(store.blobs)
    with turns.ENTERING.take(actor.id), store.write() as session:
        arrival.end(session)
        if not (upload := _resumable(session, actor, fingerprint)):
            if earlier:
                raise Conflict("Another request has just ended the upload of this file. Look at your submissions.")
            _make_room(session, entry, file.size)
            upload = ResumableUpload(
                leaderboard_id=entry.leaderboard.id,
                account_id=entry.team.id,
                sender_id=actor.id,
                fingerprint=fingerprint,
                size=file.size,
                began_at=request.time.began,
            )
            session.add(upload)
        upload.request, upload.seen_at = stored, clock.now()
        return upload


def get(session: Session, upload_id: str) -> ResumableUpload:
    if upload := session.get(ResumableUpload, upload_id):
        return upload
    raise not_found(upload_id)


def require_alive(upload: ResumableUpload) -> None:
    if not (upload.submission_id or (upload.request and upload.expires_at > clock.now())):
        raise Gone("This upload was cancelled, has expired, or gave way to a newer one. Begin it again.")


def not_found(upload_id: str) -> NotFound:
    return NotFound(f"There is no upload {upload_id!r} of yours. It may have expired.")


def add_piece(machine: Machine, policy: Policy, sender: Viewer, upload_id: str, start: int, body: IO[bytes]) -> None:
    """The body is read before anything is refused, since a client that is still sending would not hear the cause."""
    store = machine.store
    with store.scratch_folder() as scratch:
        with (scratch / "piece").open("wb") as file:
            file.write(secrets.token_bytes(_SALT_BYTES))
            shutil.copyfileobj(body, file, CHUNK_BYTES)
            end, received = start + file.tell() - _SALT_BYTES, clock.now()
        with store.read() as session:
            stored_request = _check_piece(session, sender, upload := get(session, upload_id), start, end, received)
        kept = AwaitedEntry.read(store.blobs, stored_request) if end == upload.size else None
        with turns.idle():
            piece = store.blobs.put_file("piece", scratch / "piece")
    try:
        with store.write() as session:
            _check_piece(session, sender, upload := get(session, upload_id), start, end, received)
            session.add(UploadPiece(upload_id=upload.id, start=start, file=piece))
            upload.received_bytes, upload.seen_at = end, clock.now()
            if kept:
                request = Request(sender, kept.body, {}, RequestTime(upload.began_at, received), policy)
                team = session.get_one(Account, upload.account_id)
                entry = kept.kind(machine, request, entering.place_of(session, sender, team, upload.leaderboard))
                entry.name, entry.stored_bytes = kept.name, upload.size
                upload.request, upload.submission = None, entering.add_submission(session, entry)
                whole = awaited.order_file(session, upload.submission, request, stored_request)
                whole.size, whole.fetched_bytes, whole.arrived_at = upload.size, upload.size, received
    except DivaError:
        store.blobs.discard(piece)
        raise


def cancel(upload: ResumableUpload) -> None:
    if upload.submission_id:
        raise Conflict("This upload is complete. Withdraw its submission instead.")
    upload.request = None


def assemble(store: Store, submission_id: str, target: IO[bytes]) -> str:
    """Write the file of a submission's upload to `target`. Returns its SHA-256."""
    with store.read() as session:
        own = sa.select(UploadPiece.file).join(ResumableUpload).where(ResumableUpload.submission_id == submission_id)
        pieces = session.scalars(own.order_by(UploadPiece.start)).all()
    target.truncate(target.seek(0))
    space.require_room(store.settings, 2 * sum(piece["size"] for piece in pieces))
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(content := memoryview(store.blobs.read(piece))[_SALT_BYTES:])
        target.write(content)
    target.flush()
    return digest.hexdigest()


def _check_piece(
    session: Session, sender: Viewer, upload: ResumableUpload, start: int, end: int, received: datetime
) -> StoredFile:
    """Returns the upload's request."""
    require_alive(upload)
    if start != upload.received_bytes or not upload.request:
        raise WrongOffset(f"The server has {upload.received_bytes} of the {upload.size} bytes. Go on from there.")
    if not min(start + MIN_PIECE_BYTES, upload.size) <= end <= upload.size:
        raise Invalid(
            f"This piece has {end - start} bytes, and {upload.size - start} are missing. "
            f"Each piece but the last must have {MIN_PIECE_BYTES} at least."
        )
    if not sender.organizes((phase := upload.leaderboard.phase).competition_id):
        rules.check_dates(session, phase, upload.account_id, RequestTime(upload.began_at, received))
    return upload.request


def _fingerprint(competition: str, request: Request, file: AnnouncedFile) -> str | None:
    place = [competition, *(request.body.get(name) for name in ("task", "phase", "team"))]
    return hashlib.sha256(json.dumps([place, vars(file)]).encode()).hexdigest() if file.fingerprint else None


def _unfinished(session: Session, sender: Viewer) -> list[ResumableUpload]:
    """The longest idle comes first."""
    own = sa.select(ResumableUpload).where(ResumableUpload.sender_id == sender.id, ResumableUpload.unfinished())
    return list(session.scalars(own.order_by(ResumableUpload.seen_at)))


def _resumable(session: Session, sender: Viewer, fingerprint: str | None) -> ResumableUpload | None:
    """One that can no longer be in time must not keep the file out of the next phase."""
    graced = clock.now() - timedelta(seconds=session.store.settings.deadline_grace_seconds)
    for upload in _unfinished(session, sender) if fingerprint else ():
        phase = upload.leaderboard.phase
        is_late = phase.is_closed_at(graced, upload.account_id) and not sender.organizes(phase.competition_id)
        if upload.fingerprint == fingerprint and not is_late:
            return upload
    return None


def _make_room(session: Session, entry: Entry, size: int) -> None:
    while not entry.actor.organizer:
        unfinished = _unfinished(session, entry.actor)
        try:
            if len(unfinished) >= MAX_UNFINISHED:
                raise TooMany(f"The limit is {MAX_UNFINISHED} uploads at once. Wait for one of yours to end.")
            return entry.check_storage_ahead(session, entry.owner, size)
        except (TooMany, TooLarge):
            if not unfinished or unfinished[0].seen_at > clock.now() - _IDLE:
                raise
            unfinished[0].request = None
    return None
