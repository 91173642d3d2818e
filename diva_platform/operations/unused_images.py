"""Decides which images the backend may remove.

An image goes only if this platform's store has a copy, from which a run that needs it loads it again, or if it came
with entries and registrations that were never accepted.
"""

from datetime import datetime

import sqlalchemy as sa

from diva_platform.runs.machine import IS_SANDBOXED, Machine
from diva_platform.store.database import Session
from diva_platform.store.models import (
    UNFINISHED,
    MethodVersion,
    PinnedImage,
    Run,
    Submission,
    SubmissionStatus,
)

_OWED = (SubmissionStatus.PREPARING, SubmissionStatus.WAITING, SubmissionStatus.RUNNING)
_KEPT = sa.select(MethodVersion.id).where(MethodVersion.image_id == PinnedImage.id, ~MethodVersion.is_discarded())
_REJECTED = sa.select(PinnedImage.id).where(IS_SANDBOXED, ~_KEPT.exists())


def remove(machine: Machine, unused_since: datetime, *, dry_run: bool) -> list[int]:
    """The sizes of those removed. They may share layers, so less space may come free."""
    if not machine.backend.is_available():
        return []
    with machine.store.read() as session:
        unused, rejected = _unused(session, unused_since), set(session.scalars(_REJECTED))
    removable = rejected | {row.id for row in unused if row.archive and machine.store.blobs.has(row.archive["sha256"])}
    return machine.backend.remove_images(removable, dry_run=dry_run)


def _unused(session: Session, since: datetime) -> list[PinnedImage]:
    version = MethodVersion
    newest_bundled = sa.select(sa.func.max(version.id)).where(version.bundled).group_by(version.method_id)
    in_use = sa.select(version.image_id).where(
        version.image_id.is_not(None),
        (version.created_at > since)
        | version.id.in_(newest_bundled)
        | version.id.in_(sa.select(Run.version_id).where(Run.status.in_(UNFINISHED) | (Run.finished_at > since)))
        | version.id.in_(sa.select(Submission.version_id).where(Submission.status.in_(_OWED))),
    )
    return list(session.scalars(sa.select(PinnedImage).where(IS_SANDBOXED, PinnedImage.id.not_in(in_use))))
