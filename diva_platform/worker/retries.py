"""What becomes of work that meets a fault of the platform."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from diva_platform.errors import PlatformFault
from diva_platform.findings import with_cause
from diva_platform.store.database import OUTAGES

# The pauses between tries are 1, 2, 4 ... 30 seconds, so these outlast ten minutes' outage.
TRIES = 25
_LONGEST_PAUSE_SECONDS = 30

T = TypeVar("T")
_log = logging.getLogger(__name__)


def pause_seconds(faults: int) -> float:
    return float(min(2**faults, _LONGEST_PAUSE_SECONDS))


def report(subject: object, error: Exception) -> str:
    """Log a fault, and return what users may be told of it."""
    # A database error's own text quotes the statement's values.
    text = with_cause(error) if isinstance(error, PlatformFault) else str(getattr(error, "orig", error))
    _log.warning("%s met a fault: %s", subject, text, exc_info=None if isinstance(error, OUTAGES) else error)
    return str(error) if isinstance(error, PlatformFault) else "The worker's log has the cause."


@contextmanager
def reporting(subject: str) -> Iterator[None]:
    """Log a fault and carry on."""
    try:
        yield
    except Exception as error:
        report(subject, error)


def retry(subject: object, action: Callable[[], T], *, seconds: float = float("inf")) -> T:
    """Repeat an action for as long as an outage lasts, or for `seconds`."""
    deadline, pause = time.monotonic() + seconds, 0.25
    while True:
        try:
            return action()
        except OUTAGES as error:
            if time.monotonic() >= deadline:
                raise
            report(subject, error)
        time.sleep(pause)
        pause = min(2 * pause, 5)
