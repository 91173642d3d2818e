"""How much one account may use by entering and registering, beside a phase's quota. Organizers have no such limits."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.errors import TooLarge, TooMany
from diva_platform.runs import launchers
from diva_platform.settings import GIGABYTE
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    Account,
    Json,
    Method,
    MethodVersion,
    PinnedImage,
    Purpose,
    Registration,
    ResumableUpload,
    Run,
    Submission,
    SubmissionStatus,
    UploadedResult,
)
from diva_platform.store.space import GARBAGE_LINGERS

# In units of DIVA_MAX_IMAGE_GB.
_REJECTED_IMAGES_PER_DAY = 5
_EXPIRED_AT_ONCE = 100
# An entry that is withdrawn before it is accepted loses its files, as a rejected one does. Online answers stay.
_IS_FREED = (Submission.status == SubmissionStatus.REJECTED) | sa.and_(
    Submission.status == SubmissionStatus.WITHDRAWN,
    Submission.results.is_(None),
    ~Submission.version.has(~MethodVersion.is_discarded()),
    ~sa.exists().where(UploadedResult.submission_id == Submission.id),
)


def check(session: Session, account: Account) -> None:
    settings = session.store.settings
    if _free_tries(session, account, since=clock.now() - timedelta(hours=1)) >= settings.max_trials_per_hour:
        raise TooMany(
            f"{account.name} has had the limit of {settings.max_trials_per_hour} trials in an hour. Registrations "
            "count, and entries that are rejected, withdrawn or still being prepared. Try again later."
        )
    # An unfinished upload must not stand in its own way when it is resumed.
    check_storage(session, account, 0, with_uploads=False)


def check_storage(session: Session, account: Account, incoming_bytes: int, *, with_uploads: bool = True) -> None:
    settings, now = session.store.settings, clock.now()
    is_kept = ~_IS_FREED | (Submission.created_at > now - GARBAGE_LINGERS)
    entered = sa.select(sa.func.sum(Submission.stored_bytes)).where(Submission.owner_id == account.id, is_kept)
    tried = sa.select(sa.func.sum(Run.stored_bytes)).where(
        Run.account_id == account.id, Run.purpose == Purpose.TRIAL, Run.stored_bytes > 0
    )
    coming = sa.select(sa.func.sum(ResumableUpload.size)).where(
        ResumableUpload.sender_id == account.id, ResumableUpload.unfinished()
    )
    used = sum(session.scalar(query) or 0 for query in (entered, tried, *[coming] * with_uploads))
    if used + incoming_bytes > settings.max_entry_storage_gb * GIGABYTE:
        raise TooLarge(
            f"The result files, programs and trials of {account.name} would exceed the limit of "
            f"{settings.max_entry_storage_gb:g} GB. A rejected entry or an unfinished upload counts for a day, "
            f"and a trial for {settings.call_retention_days:g} days. Ask the operator for more."
        )


def check_images(session: Session, owner: Account) -> None:
    """Unlike the other limits, this one applies to organizers too. The images with Wine and QEMU are nobody's."""
    settings = session.store.settings

    def gigabytes(*conditions: sa.ColumnElement[bool]) -> float:
        is_own = (Method.owner_id == owner.id) | (MethodVersion.added_by_id == owner.id)
        own = sa.select(MethodVersion.image_id).join(Method).where(is_own, *conditions)
        own = own.where(MethodVersion.document["image"].as_string().not_in(launchers.BY_IMAGE))
        size = session.scalar(sa.select(sa.func.sum(PinnedImage.size_bytes)).where(PinnedImage.id.in_(own)))
        return float(size or 0) / GIGABYTE

    if gigabytes(~MethodVersion.is_discarded()) > (limit := settings.max_images_gb_per_account):
        raise TooLarge(
            f"The images of {owner.name} take more than the limit of {limit:g} GB. Ask the operator for more."
        )
    rejected = gigabytes(MethodVersion.is_discarded(), MethodVersion.created_at > clock.now() - GARBAGE_LINGERS)
    if rejected > (limit := _REJECTED_IMAGES_PER_DAY * settings.max_image_gb):
        raise TooMany(
            f"The rejected images of {owner.name} took more than the limit of {limit:g} GB in a day. "
            "Try an image with 'diva check' first, and submit it tomorrow."
        )


def expire_trials(store: Store) -> None:
    """A trial's files are kept for as long as a call's are. Its status and its log stay."""
    oldest = clock.now() - timedelta(days=store.settings.call_retention_days)
    expired = sa.select(Run.id).where(Run.purpose == Purpose.TRIAL, Run.finished_at <= oldest, Run.stored_bytes > 0)
    with store.read() as session:
        ids = session.scalars(expired).all()
    emptied: Json = {"inputs": {}, "outputs": {}, "item_list": None, "cache_key": None, "stored_bytes": 0}
    for start in range(0, len(ids), _EXPIRED_AT_ONCE):
        with store.write_and_rest() as session:
            session.execute(sa.update(Run).where(Run.id.in_(ids[start : start + _EXPIRED_AT_ONCE])).values(emptied))


def _free_tries(session: Session, account: Account, *, since: datetime) -> int:
    is_free = ~Submission.uses_quota | (Submission.status == SubmissionStatus.PREPARING)
    entries = sa.select(sa.func.count()).where(
        Submission.owner_id == account.id, Submission.created_at > since, is_free
    )
    registrations = sa.select(sa.func.count()).where(
        Registration.owner_id == account.id, Registration.created_at > since, Registration.waiter.is_(None)
    )
    return session.execute(entries).scalar_one() + session.execute(registrations).scalar_one()
