"""Who sees a submission and its scores."""

from dataclasses import replace

import sqlalchemy as sa

from diva_platform.accounts import ANONYMOUS, OPERATOR, Viewer
from diva_platform.competitions import statuses, ways
from diva_platform.errors import Forbidden
from diva_platform.policy.accounts import require_account
from diva_platform.policy.competitions import acts_for_team, is_in_team
from diva_platform.policy.datasets import has_dataset_access, require_dataset_access
from diva_platform.policy.methods import sees_inside, sees_method
from diva_platform.policy.runs import sees_run
from diva_platform.store.database import Session
from diva_platform.store.models import (
    Competition,
    EntryFile,
    Leaderboard,
    ResumableUpload,
    Scoring,
    ScoringStatus,
    Split,
    Submission,
    SubmissionStatus,
    Visibility,
)


def acts_for_entrant(viewer: Viewer, submission: Submission) -> bool:
    """True for its team and for its competition's organizers."""
    return acts_for_team(viewer, submission.competition_id, submission.account_id)


def require_acting_for(viewer: Viewer, submission: Submission, act: str) -> None:
    require_account(viewer)
    if not acts_for_entrant(viewer, submission):
        raise Forbidden(f"Only the team itself, or an organizer, may {act}.")


def require_online_entrant(session: Session, viewer: Viewer, submission: Submission) -> None:
    """To be shown its items' inputs, one by one, and to answer them."""
    is_entrant = viewer.organizer or is_in_team(viewer, submission.competition_id, submission.account_id)
    if not (ways.BY_NAME[submission.way].item_by_item and is_entrant):
        raise Forbidden("This is not an online submission of yours.")
    require_dataset_access(session, viewer, submission.leaderboard.split.dataset)


def sees_submission(viewer: Viewer, submission: Submission) -> bool:
    """That it exists, with its name and status. Others learn of it with its score."""
    if acts_for_entrant(viewer, submission):
        return True
    is_listed = submission.current_scoring is not None and submission.status in statuses.IN_THE_RUNNING
    return is_listed and sees_scores(viewer, submission.leaderboard)


def sees_entry_file(viewer: Viewer, file: EntryFile) -> bool:
    """Its link, which may hold a secret, and its hash. Those of an organizer's file are not the team's to see."""
    submission = file.submission
    return viewer.organizes(submission.competition_id) or (file.is_teams and acts_for_entrant(viewer, submission))


def reaches_upload(viewer: Viewer, upload: ResumableUpload) -> bool:
    """To see, continue or cancel it. Nobody else has its file, so this is not for organizers either."""
    return viewer.id == upload.sender_id


def sees_description(viewer: Viewer, submission: Submission) -> bool:
    """Given that the submission is seen. It describes a method, which may be private."""
    version = submission.version
    return version is None or sees_method(viewer, version.method) or acts_for_entrant(viewer, submission)


def sees_entered_method(viewer: Viewer, submission: Submission) -> bool:
    """`sees_inside`, for the version that was entered. Its team and the competition's organizers see that too."""
    if not (version := submission.version):
        return False
    return sees_inside(viewer, version.method) or (not version.bundled and acts_for_entrant(viewer, submission))


def sees_error_details(viewer: Viewer, submission: Submission) -> bool:
    """Given that its error is seen. The problems of uploaded results name items."""
    names_items = submission.leaderboard.split.visibility is not Visibility.HIDDEN
    return ways.BY_NAME[submission.way].runs_method or names_items or viewer.organizes(submission.competition_id)


def sees_entered_groups(viewer: Viewer, submission: Submission) -> bool:
    """Given that the viewer acts for its team. The result of a single item would give away that item's group."""
    is_whole = submission.results is not None and submission.results.get("whole", False)
    return is_whole or viewer.organizes(submission.competition_id) or _is_public(submission.leaderboard.split)


def sees_trial_error(session: Session, viewer: Viewer, submission: Submission) -> bool:
    """Given that its error is seen. Why a trial failed may quote the item, as a file's name can."""
    trial = submission.trial_run
    is_quoted = submission.status is SubmissionStatus.REJECTED and ways.BY_NAME[submission.way].runs_method
    return trial is None or not is_quoted or sees_run(session, viewer, trial)


def sees_fault(viewer: Viewer, submission: Submission) -> bool:
    """Why a scoring failed. The evaluator's words may quote the truth, and the platform's the operator's folders."""
    is_evaluators = (submission.error or {}).get("code") == "evaluator"
    return viewer.organizer or (is_evaluators and viewer.organizes(submission.competition_id))


def own_submissions(viewer: Viewer, competition: Competition) -> sa.ColumnElement[bool]:
    return sa.true() if viewer.organizes(competition.id) else Submission.account_id == viewer.team_in(competition.id)


def sees_scores(viewer: Viewer, leaderboard: Leaderboard) -> bool:
    """Overall metrics, and the count of failures by cause."""
    phase = leaderboard.phase
    return viewer.organizes(phase.competition_id) or (phase.is_released and not phase.competition.draft)


def sees_scoring(viewer: Viewer, scoring: Scoring) -> bool:
    """Given that its submission is seen. A verification would be one more look at the split, beyond the quota."""
    is_shown = viewer.organizes(scoring.submission.competition_id) or not scoring.verification
    return is_shown and scoring.status is ScoringStatus.SCORED and sees_scores(viewer, scoring.submission.leaderboard)


def audience(viewer: Viewer, competition_id: int) -> Viewer:
    """For whom a leaderboard is made. A team sees the public's, so a cached one never holds what is a team's own."""
    if viewer.organizer:
        return OPERATOR
    return replace(ANONYMOUS, competitions=viewer.competitions & {competition_id})


def sees_breakdown(viewer: Viewer, leaderboard: Leaderboard, scoring: Scoring) -> bool:
    """Group and class scores, total time and peak memory, which a method can steer to signal what it saw."""
    phase = leaderboard.phase
    is_out = phase.is_released and (phase.is_closed_for_all or _is_public(scoring.split))
    return is_out or viewer.organizes(phase.competition_id)


def sees_items(viewer: Viewer, scoring: Scoring) -> bool:
    """Item names, item scores, pictures and the evaluator's messages."""
    is_out = _is_public(scoring.split) and sees_scores(viewer, scoring.submission.leaderboard)
    return is_out or viewer.organizes(scoring.submission.competition_id)


def sees_pages(session: Session, viewer: Viewer, scoring: Scoring) -> bool:
    """The page images under a score's error pictures."""
    return sees_items(viewer, scoring) and has_dataset_access(session, viewer, scoring.split.dataset)


def sees_outputs(session: Session, viewer: Viewer, scoring: Scoring) -> bool:
    """A submission's outputs, uploaded result files, logs and progress."""
    return viewer.organizes(scoring.submission.competition_id) or (
        acts_for_entrant(viewer, scoring.submission)
        and _is_public(scoring.split)
        and has_dataset_access(session, viewer, scoring.split.dataset)
    )


def _is_public(split: Split) -> bool:
    return split.visibility is Visibility.PUBLIC
