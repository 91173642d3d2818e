"""Taking part online: the team gets one item at a time, and the next only once it has answered."""

from collections.abc import Mapping
from datetime import datetime

import sqlalchemy as sa

from diva_platform import accounts, datasets
from diva_platform.catalog.calls import Upload
from diva_platform.competitions import incoming, rules, submissions, trials, uploads
from diva_platform.errors import Conflict, Forbidden, Invalid
from diva_platform.files import formats
from diva_platform.manifests.model import TaskManifest
from diva_platform.runs import queueing
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    UNFINISHED,
    Competition,
    Files,
    Item,
    Run,
    Submission,
    SubmissionStatus,
    UploadedResult,
)
from diva_platform.worker.jobs import PrepareSubmission


def begin(session: Session, entry: submissions.Entry, name: str) -> Submission:
    """The team's unfinished online submission, so that a client which crashed resumes; else a new one."""
    unfinished = sa.select(Submission).where(
        Submission.leaderboard_id == entry.leaderboard.id,
        Submission.account_id == entry.team.id,
        Submission.status == SubmissionStatus.RECEIVING,
    )
    if not (submission := session.scalar(unfinished)):
        entry.check(session)
        entry.check_limits(session)
        uploads.require_file_outputs(entry.leaderboard.task.manifest)
        submission = submissions.create(session, entry, name)
        submission.status = SubmissionStatus.RECEIVING
    return submission


def answered(session: Session, submission: Submission) -> int:
    return session.execute(sa.select(sa.func.count()).where(UploadedResult.submission_id == submission.id)).scalar_one()


def current_item(session: Session, submission: Submission, at: datetime) -> Item | None:
    """None once the submission takes no more results."""
    if submission.status is not SubmissionStatus.RECEIVING:
        return None
    phase = submission.leaderboard.phase
    if phase.is_closed_at(at):
        raise Forbidden(f"The phase {phase.name} has closed, so this submission cannot be finished.")
    done = sa.select(UploadedResult.item).where(UploadedResult.submission_id == submission.id)
    return session.scalar(datasets.items_of(submission.leaderboard.split).where(Item.name.not_in(done)).limit(1))


def require_current(session: Session, submission: Submission, item_name: str, at: datetime) -> Item:
    item = current_item(session, submission, at)
    if item is None:
        raise Conflict(f"This submission is {submission.status}, and takes no more results.")
    if item.name != item_name:
        raise Conflict(f"The current item is {item.name}. An accepted result is final, and none is taken ahead.")
    return item


def store_outputs(store: Store, task: TaskManifest, sent: Mapping[str, Upload]) -> Files:
    """One item's outputs, checked and stored."""
    required = {name for name, port in task.outputs.items() if not port.optional}
    if not required <= sent.keys() <= task.outputs.keys():
        raise Invalid(f"Send a file for each output ({', '.join(task.outputs)}), or failed=true.")
    for name, upload in sent.items():
        formats.check_output(task.outputs[name], upload.path)
    return {name: store.blobs.put_file(str(task.outputs[name].file), upload.path) for name, upload in sent.items()}


def is_at_last_item(session: Session, submission: Submission) -> bool:
    done = sa.select(UploadedResult.item).where(UploadedResult.submission_id == submission.id)
    left = datasets.items_of(submission.leaderboard.split).where(Item.name.not_in(done)).with_only_columns(Item.id)
    return len(session.scalars(left.limit(2)).all()) == 1


def start_check(session: Session, submission: Submission, item: Item, outputs: Files) -> Run | None:
    """A submission has one check at a time, and the same answer sent again finds it."""
    _require_receiving(submission)
    if (item_list := trials.check_list(submission.leaderboard, {item.name: outputs}, {item.name: item.files})) is None:
        return None
    waiter = PrepareSubmission(submission.id)
    earlier = session.scalar(sa.select(Run).where(Run.waiter == waiter, Run.status.in_(UNFINISHED)))
    if earlier and earlier.item_list == item_list:
        return earlier
    queueing.cancel_awaited(session, [waiter])
    check = trials.start_check(session, submission, item_list)
    check.stored_bytes = 0 if check.cached else uploads.size_of({item.name: outputs})
    return check


def answer(
    session: Session, submission: Submission, item: Item, outputs: Files, time: rules.RequestTime, *, is_last: bool
) -> None:
    """For the item that was current when the request began. With no outputs, it counts as failed."""
    _require_receiving(submission)
    rules.check_dates(session, submission.leaderboard.phase, time)
    if session.get(UploadedResult, (submission.id, item.name)):
        raise Conflict(f"{item.name} has been answered. An accepted result is final.")
    session.add(UploadedResult(submission_id=submission.id, item=item.name, outputs=outputs))
    submission.stored_bytes += uploads.size_of({item.name: outputs})
    if is_last:
        incoming.join_batches(session, submission, time.began)
        submissions.accept(session, submission)


def end_overdue(session: Session, competition: Competition) -> None:
    """One that was not finished by the deadline is never ranked. It saw items, so it keeps its place in the quota."""
    receiving = submissions.of_competition(competition).where(Submission.status == SubmissionStatus.RECEIVING)
    for submission in session.scalars(receiving).all():
        phase, team_id = submission.leaderboard.phase, submission.account_id
        if not (phase.closes and phase.is_closed):
            continue
        if not incoming.count(session, competition.id, phase.name, before=phase.closes, account_id=team_id):
            submission.status = SubmissionStatus.REJECTED
            submission.error = Invalid("The phase closed before the last item was answered.").as_json()


def _require_receiving(submission: Submission) -> None:
    accounts.require_active(submission.account)
    if submission.status is not SubmissionStatus.RECEIVING:
        raise Conflict(f"This submission is {submission.status}, and takes no more results.")
