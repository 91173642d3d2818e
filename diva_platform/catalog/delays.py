"""A registration waits while its registry is away or allows no more pulls. Its entry keeps its time meanwhile."""

from datetime import timedelta

from diva_platform import clock
from diva_platform.images.registries import RegistryAway
from diva_platform.store.database import OUTAGES, Session, Store
from diva_platform.store.models import Registration, RegistrationStatus
from diva_platform.worker import queues
from diva_platform.worker.jobs import RegisterMethod

# Longer than a weekend.
_LONGEST_WAIT = timedelta(days=3)
TOO_LONG = f"The image could not be fetched in {_LONGEST_WAIT.days} days."
TOKEN_LOST = (
    "The server restarted while this private image waited for its registry, and a pull token is never stored. "
    "Send it again. If the deadline has passed, an organizer can enter it for you."
)
RENEWAL_SECONDS = 30.0
_TOKEN_HELD = timedelta(seconds=4 * RENEWAL_SECONDS)
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 5, 900
# Docker Hub counts pulls over six hours.
_LONGEST_RETRY_AFTER_SECONDS = 6 * 3600


def put_off(session: Session, registration: Registration, away: RegistryAway) -> bool:
    """Sets the next try. Returns False if it has waited for too long."""
    if (waited := clock.now() - registration.created_at) >= _LONGEST_WAIT:
        return False
    if registration.status is RegistrationStatus.PREPARING:
        asked = min(away.retry_seconds, _LONGEST_RETRY_AFTER_SECONDS) or _FIRST_PAUSE_SECONDS
        pause = max(asked, min(waited.total_seconds() / 2, _LONGEST_PAUSE_SECONDS))
        registration.delay_reason, registration.next_try_at = away.message, clock.now() + timedelta(seconds=pause)
        if not registration.token_held_until:
            queues.enqueue(session, RegisterMethod(registration.id), delay_seconds=pause)
    return True


def leave_to_token_holder(session: Session, registration: Registration, away: RegistryAway) -> None:
    registration.token_held_until = clock.now() + _TOKEN_HELD
    put_off(session, registration, away)
    await_token_holder(session, registration)


def hold_token(store: Store, registration_id: str) -> float | None:
    """Notes that this process still has the token. Returns the seconds until the next try, or None if it has ended."""
    try:
        with store.write() as session:
            registration = session.get_one(Registration, registration_id)
            if registration.status is not RegistrationStatus.PREPARING:
                return None
            registration.token_held_until = (now := clock.now()) + _TOKEN_HELD
            return ((registration.next_try_at or now) - now).total_seconds()
    except OUTAGES:
        return RENEWAL_SECONDS


def await_token_holder(session: Session, registration: Registration) -> bool:
    """Has the job look again later. Returns False if the process that held the token is gone."""
    seconds = ((registration.token_held_until or clock.now()) - clock.now()).total_seconds()
    if seconds > 0:
        queues.enqueue(session, RegisterMethod(registration.id), delay_seconds=seconds + 1)
    return seconds > 0
