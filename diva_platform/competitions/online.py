"""Taking part online: the team gets one item at a time, and the next only once it has answered."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from diva_platform import accounts, clock, datasets
from diva_platform.catalog import entry_limits, turns
from diva_platform.catalog.calls import Upload
from diva_platform.competitions import incoming, rules, statuses, submissions, trials
from diva_platform.competitions.ways.results import size_of
from diva_platform.errors import Conflict, Failure, Forbidden, Invalid, PlatformFault
from diva_platform.files import formats
from diva_platform.manifests.model import TaskManifest
from diva_platform.runs import queueing
from diva_platform.runs.waiting import WaitingRoom
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    UNFINISHED,
    Competition,
    Files,
    Item,
    Run,
    RunStatus,
    Submission,
    SubmissionStatus,
    UploadedResult,
)
from diva_platform.worker.jobs import PrepareSubmission

_CHECK_SECONDS = 600
# A submission's answers take turns. One that waits for its check takes no seat in the callers' waiting room.
_CHECKING = turns.Turns(500)


@dataclass(frozen=True)
class Answer:
    item: str
    # By output. An item that the team gives up has none, and is `failed`.
    files: Mapping[str, Upload]
    failed: bool
    time: rules.RequestTime


def answer(store: Store, room: WaitingRoom, submission_id: str, answer: Answer, arrival: incoming.Arrival) -> list[str]:
    """Check and record the answer for the item that was current when its request began. Returns warnings."""
    with _CHECKING.take(submission_id):
        with turns.ENTERING.wait(), store.read() as session:
            submission = submissions.get(session, submission_id)
            item = require_current(session, submission, answer.item, answer.time.began)
            task, is_last = submission.leaderboard.task.manifest, is_at_last_item(session, submission)
            size = sum(upload.path.stat().st_size for upload in answer.files.values())
            entry_limits.check_storage(session, submission.owner, size)
        outputs = {} if answer.failed else _store_outputs(store, task, answer.files)
        warnings = _check(store, room, submission_id, item, outputs) if outputs else []
        with turns.ENTERING.wait(), store.write() as session:
            arrival.end(session)
            submission = _get_receiving(session, submission_id)
            rules.check_dates(session, submission.leaderboard.phase, submission.account_id, answer.time)
            if session.get(UploadedResult, (submission.id, item.name)):
                raise Conflict(f"{item.name} has been answered. An accepted result is final.")
            session.add(UploadedResult(submission_id=submission.id, item=item.name, outputs=outputs))
            submission.stored_bytes += size_of({item.name: outputs})
            if is_last:
                incoming.join_batches(session, submission, answer.time.began)
                submissions.accept(session, submission)
    return warnings


def answered(session: Session, submission: Submission) -> int:
    return session.execute(sa.select(sa.func.count()).where(UploadedResult.submission_id == submission.id)).scalar_one()


def current_item(session: Session, submission: Submission, at: datetime) -> Item | None:
    """None once the submission takes no more results."""
    if submission.status is not SubmissionStatus.RECEIVING:
        return None
    phase = submission.leaderboard.phase
    if phase.is_closed_at(at, submission.account_id):
        raise Forbidden(f"The phase {phase.name} has closed, so this submission cannot be finished.")
    return session.scalar(_unanswered(submission).limit(1))


def require_current(session: Session, submission: Submission, item_name: str, at: datetime) -> Item:
    item = current_item(session, submission, at)
    if item is None:
        raise Conflict(f"This submission is {submission.status}, and takes no more results.")
    if item.name != item_name:
        raise Conflict(f"The current item is {item.name}. An accepted result is final, and none is taken ahead.")
    return item


def is_at_last_item(session: Session, submission: Submission) -> bool:
    return len(session.scalars(_unanswered(submission).with_only_columns(Item.id).limit(2)).all()) == 1


def end_overdue(session: Session, competition: Competition) -> None:
    """Reject those that were not finished by the deadline. They saw items, so they keep their place in the quota."""
    receiving = submissions.of_competition(competition).where(Submission.status == SubmissionStatus.RECEIVING)
    for submission in session.scalars(receiving).all():
        phase, team_id = submission.leaderboard.phase, submission.account_id
        if not (closes := phase.closes_for(team_id)) or closes > clock.now():
            continue
        if not incoming.count(session, competition.id, phase.name, before=closes, team_id=team_id):
            error = Invalid("The phase closed before the last item was answered.")
            statuses.change(submission, statuses.Event.REJECT, error.as_json())


def _unanswered(submission: Submission) -> sa.Select[Item]:
    done = sa.select(UploadedResult.item).where(UploadedResult.submission_id == submission.id)
    return datasets.items_of(submission.leaderboard.split).where(Item.name.not_in(done))


def _get_receiving(session: Session, submission_id: str) -> Submission:
    submission = submissions.get(session, submission_id)
    accounts.require_active(submission.account)
    statuses.require(submission, [SubmissionStatus.RECEIVING], ", and takes no more results")
    return submission


def _store_outputs(store: Store, task: TaskManifest, sent: Mapping[str, Upload]) -> Files:
    required = {name for name, port in task.outputs.items() if not port.optional}
    if not required <= sent.keys() <= task.outputs.keys():
        raise Invalid(f"Send a file for each output ({', '.join(task.outputs)}), or failed=true.")
    for name, upload in sent.items():
        formats.check_output(task.outputs[name], upload.path)
    return {name: store.blobs.put_file(str(task.outputs[name].file), upload.path) for name, upload in sent.items()}


def _check(store: Store, room: WaitingRoom, submission_id: str, item: Item, outputs: Files) -> list[str]:
    """Wait for the evaluator's check. A submission has one at a time, and the same answer sent again finds it."""
    waiter = PrepareSubmission(submission_id)
    with turns.ENTERING.wait(), store.write() as session:
        submission = _get_receiving(session, submission_id)
        if not (item_list := trials.check_list(submission.leaderboard, {item.name: outputs}, {item.name: item.files})):
            return []
        check = session.scalar(sa.select(Run).where(Run.waiter == waiter, Run.status.in_(UNFINISHED)))
        if check is None or check.item_list != item_list:
            queueing.cancel_awaited(session, [waiter])
            check = trials.start_check(session, submission, item_list)
            check.stored_bytes = 0 if check.cached else size_of({item.name: outputs})
    if not check.finished:
        room.wait(check.id, _CHECK_SECONDS)
    with store.read() as session:
        check = queueing.get(session, check.id)
        submission = _get_receiving(session, submission_id)
        may_try_again = not submission.leaderboard.phase.is_closed_at(clock.now(), submission.account_id)
    is_judged = check.status in (RunStatus.SUCCEEDED, RunStatus.FAILED) and check.error_code is not Failure.PLATFORM
    # After the deadline no retry would be in time, so an answer that the platform could not check is taken as it is.
    if may_try_again and not is_judged:
        raise PlatformFault("The result could not be checked yet, and nothing was lost. Send it again.")
    if objections := trials.objections(store.blobs, check):
        raise Invalid("The result was refused. Mend it and send it again.", [f"malformed: {one}" for one in objections])
    # The check has no truth, and only inputs that the team has just been given.
    return trials.warnings(store.blobs, check)
