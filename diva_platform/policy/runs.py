"""Who sees a run and its log, a book, and the collections of DIVAServices."""

import sqlalchemy as sa

from diva_platform.accounts import ANONYMOUS, Viewer
from diva_platform.competitions import submission_runs
from diva_platform.errors import Gone
from diva_platform.policy.datasets import has_dataset_access
from diva_platform.policy.methods import require_steps_callable, sees_inside, sees_method
from diva_platform.store.database import Session
from diva_platform.store.models import (
    Book,
    Collection,
    Purpose,
    Run,
    Submission,
    Visibility,
)


def sees_run(session: Session, viewer: Viewer, run: Run) -> bool:
    """Its status, times, inputs' names, outputs and report."""
    if viewer.organizer:
        return True
    submission = _submission_of(session, viewer, run)
    if submission and viewer.organizes(submission.competition_id):
        return True
    if submission:
        is_own = viewer.team_in(submission.competition_id) == submission.account_id == run.account_id
    else:
        # An anonymous call has no owner, and only its unguessable id protects it.
        is_own = run.account_id == viewer.id if run.account_id else run.purpose is Purpose.CALL
        is_own = is_own and (not run.parent_id or sees_method(viewer, run.version.method))
    if not is_own or run.split is None:
        return is_own
    if run.split.visibility is not Visibility.PUBLIC:
        return False
    # A method can copy its inputs into its log and outputs, so those need the dataset's terms too.
    return has_dataset_access(session, viewer, run.split.dataset)


def sees_log(session: Session, viewer: Viewer, run: Run) -> bool:
    return sees_run(session, viewer, run) and sees_inside_run(session, viewer, run)


def sees_inside_run(session: Session, viewer: Viewer, run: Run) -> bool:
    """Given that the run is seen. To enter a method shows it to the team and to the competition's organizers."""
    version = run.version
    if sees_inside(viewer, version.method):
        return True
    return not (version.bundled or version.method.is_evaluator) and _submission_of(session, viewer, run) is not None


def sees_uploads(session: Session, viewer: Viewer, run: Run) -> bool:
    """The files that a caller sent. A pipeline's step is sent what an earlier step wrote."""
    return sees_run(session, viewer, run) and run.purpose is Purpose.CALL and run.parent_id is None


def may_cancel(viewer: Viewer, run: Run) -> bool:
    """Given that the run is seen. Cancelling a submission's run would let a team leave out an item."""
    return viewer.organizer or run.purpose is Purpose.CALL


def sees_book(viewer: Viewer, book: Book) -> bool:
    """With its pages, to read, change and delete. Only its unguessable id protects an anonymous one."""
    return viewer.organizer or book.account_id in (None, viewer.id)


def require_book_callable(session: Session, book: Book) -> None:
    """A method's owner can change its mind while a book is under way."""
    caller, method = Viewer.of(session, book.account) if book.account else ANONYMOUS, book.version.method
    if book.version.withdrawn or not sees_method(caller, method):
        raise Gone(f"Version {book.version.number} of {method.full_name} was withdrawn, or is no longer published.")
    require_steps_callable(session, book.version)


def reachable_collections(viewer: Viewer) -> sa.ColumnElement[bool]:
    """To read and change, by name. An anonymous one has no owner, and only its unguessable name protects it."""
    return (Collection.account_id == viewer.id) | Collection.account_id.is_(None)


def listed_collections(viewer: Viewer) -> sa.ColumnElement[bool]:
    return sa.false() if viewer.id is None else Collection.account_id == viewer.id


def _submission_of(session: Session, viewer: Viewer, run: Run) -> Submission | None:
    """It is looked up only where it could grant more than the run's own account does."""
    matters = viewer.competitions or viewer.teams or (run.account_id == viewer.id and run.purpose is not Purpose.CALL)
    return submission_runs.submission_of(session, run) if matters else None
