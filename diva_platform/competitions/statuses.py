"""The table of how a submission's status may change. Nothing else assigns a status. docs/competitions.md draws it."""

from collections.abc import Collection
from enum import Enum, unique

from diva_platform.errors import Conflict
from diva_platform.store.models import Json, Submission
from diva_platform.store.models import SubmissionStatus as Status

UNACCEPTED = (Status.PREPARING, Status.RECEIVING)
ACCEPTED = (Status.WAITING, Status.RUNNING, Status.SCORED, Status.FAILED)
IN_THE_RUNNING = UNACCEPTED + ACCEPTED


@unique
class Event(Enum):
    """Each has the statuses in which it may happen, and the status to which it leads."""

    BEGIN_ONLINE = (Status.PREPARING,), Status.RECEIVING
    ACCEPT = UNACCEPTED, Status.WAITING
    REJECT = UNACCEPTED, Status.REJECTED
    START_SCORING = (Status.WAITING, Status.SCORED, Status.FAILED), Status.RUNNING
    STOP_SCORING = (Status.RUNNING,), Status.WAITING
    FINISH_SCORING = (Status.RUNNING,), Status.SCORED
    FAIL_SCORING = (Status.RUNNING,), Status.FAILED
    POSTPONE_RESCORING = (Status.SCORED,), Status.WAITING
    WITHDRAW = IN_THE_RUNNING, Status.WITHDRAWN
    DISQUALIFY = ACCEPTED, Status.DISQUALIFIED
    REINSTATE = (Status.DISQUALIFIED,), Status.WAITING
    REINSTATE_SCORED = (Status.DISQUALIFIED,), Status.SCORED
    REINSTATE_FAILED = (Status.DISQUALIFIED,), Status.FAILED

    def __init__(self, sources: tuple[Status, ...], target: Status) -> None:
        self.sources, self.target = sources, target


def change(submission: Submission, event: Event, error: Json | None = None) -> None:
    """`error` tells the team why it has the new status. A change that the table lacks raises Conflict."""
    require(submission, event.sources)
    submission.status, submission.error = event.target, error


def require(submission: Submission, allowed: Collection[Status], ending: str = "") -> None:
    if submission.status not in allowed:
        raise Conflict(f"This submission is {submission.status}{ending}.")
