"""Help on a hidden failure: an organizer shares a note, or the log of one run, with a submission's team."""

from diva_platform.accounts import Viewer
from diva_platform.competitions import submission_runs
from diva_platform.errors import Conflict, Invalid, NotFound, TooMany
from diva_platform.store import audit
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session
from diva_platform.store.models import Note, Run, Submission

MAX_PER_SUBMISSION = 100


def is_shareable(run: Run) -> bool:
    """An evaluator has read the truth, so its log is never shared."""
    return run.finished and not run.version.method.is_evaluator


def shareable_run(session: Session, submission: Submission, run_id: str) -> Run:
    run = session.get(Run, run_id)
    if run is None or submission_runs.submission_of(session, run) is not submission:
        raise NotFound(f"This submission has no run {run_id!r}.")
    if not is_shareable(run):
        raise Conflict("Only the log of a method's run that has ended can be shared. Write a note instead.")
    return run


def add(
    session: Session, actor: Viewer, submission: Submission, text: str, log: StoredFile | None, run_id: str | None
) -> Note:
    """The team is not told which run or item the log is from. The audit log is."""
    if not (text.strip() or log):
        raise Invalid("Write a note, or name the run whose log to share.")
    if len(submission.notes) >= MAX_PER_SUBMISSION:
        raise TooMany(f"A submission may have {MAX_PER_SUBMISSION} notes.")
    submission.notes.append(note := Note(author=actor.name, text=text.strip(), log=log))
    session.flush()
    details = {"team": submission.account.name, "note": note.text} | ({"run": run_id} if log else {})
    action = "share-log" if log else "share-note"
    audit.record(session, actor, action, submission.id, competition_id=submission.competition_id, **details)
    return note


def get(submission: Submission, number: int) -> Note:
    """A submission's notes are numbered from 1."""
    if not 1 <= number <= len(submission.notes):
        raise NotFound(f"This submission has no note {number}.")
    return submission.notes[number - 1]
