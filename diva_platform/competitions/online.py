"""Taking part online: the team gets one item at a time, and the next only once it has answered."""

from collections.abc import Mapping

import sqlalchemy as sa

from diva_platform import datasets
from diva_platform.catalog.calls import Upload
from diva_platform.competitions import submissions, uploads
from diva_platform.errors import Conflict, Forbidden, Invalid
from diva_platform.files import formats
from diva_platform.manifests.model import TaskManifest
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Competition, Files, Item, Submission, SubmissionStatus, UploadedResult


def begin(session: Session, entry: submissions.Entry, name: str) -> Submission:
    """The team's unfinished online submission, so that a client which crashed resumes; else a new one."""
    unfinished = sa.select(Submission).where(
        Submission.leaderboard_id == entry.leaderboard.id,
        Submission.account_id == entry.team.id,
        Submission.status == SubmissionStatus.RECEIVING,
    )
    if not (submission := session.scalar(unfinished)):
        uploads.require_file_outputs(entry.leaderboard.task.manifest)
        submission = submissions.create(session, entry, name)
        submission.status = SubmissionStatus.RECEIVING
    return submission


def answered(session: Session, submission: Submission) -> int:
    return session.execute(sa.select(sa.func.count()).where(UploadedResult.submission_id == submission.id)).scalar_one()


def current_item(session: Session, submission: Submission) -> Item | None:
    """None once the submission takes no more results."""
    if submission.status is not SubmissionStatus.RECEIVING:
        return None
    phase = submission.leaderboard.phase
    if phase.is_closed:
        raise Forbidden(f"The phase {phase.name} has closed, so this submission cannot be finished.")
    done = sa.select(UploadedResult.item).where(UploadedResult.submission_id == submission.id)
    return session.scalar(datasets.items_of(submission.leaderboard.split).where(Item.name.not_in(done)).limit(1))


def require_current(session: Session, submission: Submission, item_name: str) -> Item:
    item = current_item(session, submission)
    if item is None:
        raise Conflict(f"This submission is {submission.status}, and takes no more results.")
    if item.name != item_name:
        raise Conflict(f"The current item is {item.name}. An accepted result is final, and none is taken ahead.")
    return item


def admit(store: Store, task: TaskManifest, sent: Mapping[str, Upload]) -> Files:
    """One item's outputs, checked and stored."""
    required = {name for name, port in task.outputs.items() if not port.optional}
    if not required <= sent.keys() <= task.outputs.keys():
        raise Invalid(f"Send a file for each output ({', '.join(task.outputs)}), or failed=true.")
    for name, upload in sent.items():
        formats.check_output(task.outputs[name], upload.path)
    return {name: store.blobs.put_file(str(task.outputs[name].file), upload.path) for name, upload in sent.items()}


def answer(session: Session, submission: Submission, item_name: str, outputs: Files) -> None:
    """With no outputs, the item counts as failed."""
    require_current(session, submission, item_name)
    uploads.keep(session, submission, {item_name: outputs})
    if current_item(session, submission) is None:
        submissions.accept(session, submission)


def end_overdue(session: Session, competition: Competition) -> None:
    """One that was not finished by the deadline is never ranked. It saw items, so it keeps its place in the quota."""
    receiving = submissions.of_competition(competition).where(Submission.status == SubmissionStatus.RECEIVING)
    for submission in session.scalars(receiving).all():
        if submission.leaderboard.phase.is_closed:
            submission.status = SubmissionStatus.REJECTED
            submission.error = Invalid("The phase closed before the last item was answered.").as_json()
