"""Finding a submission, and the job PrepareSubmission, which tries it and then accepts or rejects it."""

import sqlalchemy as sa

from diva_platform.catalog import entry_limits, methods, registrations
from diva_platform.competitions import rules, scorings, statuses, trials, ways
from diva_platform.competitions.statuses import Event
from diva_platform.errors import DivaError, Failure, Invalid, NotFound, PlatformFault, TooLarge
from diva_platform.manifests import compatibility
from diva_platform.manifests.model import Publish
from diva_platform.runs import booting, queueing
from diva_platform.runs.machine import Machine
from diva_platform.runs.staging import PROGRAM_FOLDER
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    Competition,
    Json,
    Leaderboard,
    MethodVersion,
    Phase,
    RegistrationStatus,
    Run,
    RunStatus,
    Submission,
    SubmissionStatus,
)
from diva_platform.worker import queues
from diva_platform.worker.jobs import PrepareSubmission

# What the evaluator has against the outputs, by the id of its run.
_Objections = dict[str, list[str]]
_TRIAL_FAILED = "The trial on a public item failed, and no quota was used."


def get(session: Session, submission_id: str) -> Submission:
    if submission := session.get(Submission, submission_id):
        return submission
    raise not_found(submission_id)


def not_found(submission_id: str) -> NotFound:
    return NotFound(f"There is no submission {submission_id!r} that you may see.")


def of_competition(competition: Competition) -> sa.Select[Submission]:
    query = sa.select(Submission).join(Leaderboard).join(Phase).where(Phase.competition_id == competition.id)
    return query.order_by(Submission.created_at, Submission.id)


def prepare(machine: Machine, submission_id: str) -> None:
    """The job runs when the submission's registration ends, and again when each run of its trial ends."""
    store = machine.store
    with store.read() as session:
        # Its competition may have been deleted.
        submission = session.get(Submission, submission_id)
        if submission is None or submission.status is not SubmissionStatus.PREPARING:
            return
        check = _check_of(submission)
    objections = {check.id: trials.objections(store.blobs, check)} if check and check.finished else {}
    # The check of result files may be large, so its warnings are kept with them.
    remarks = trials.warnings(store.blobs, check) if check and submission.results else []
    try:
        with store.write_and_rest() as session:
            submission = get(session, submission_id)
            if submission.status is SubmissionStatus.PREPARING:
                if remarks and submission.results:
                    submission.results = submission.results | {"check_warnings": remarks}
                advance(session, submission, objections)
    except PlatformFault:
        raise
    except DivaError as error:
        _reject_now(store, submission_id, error)


def give_up(store: Store, submission_id: str, message: str) -> None:
    _reject_now(store, submission_id, PlatformFault("The platform could not prepare this submission. Send it again."))


def advance(session: Session, submission: Submission, objections: _Objections) -> None:
    """Takes the next step of these: the registration, the method's trial, the evaluator's check, and the verdict."""
    if submission.file and submission.file.request:
        return None
    if pending := submission.registration:
        if pending.status is RegistrationStatus.PREPARING:
            return None
        if pending.error:
            return reject(session, submission, pending.error)
        submission.version = pending.version
    if submission.version and (boot := submission.trial_run) and booting.is_boot(boot):
        if not boot.finished:
            return None
        if error := _boot_failure(boot) or _count_machine(session, submission, submission.version):
            return reject(session, submission, error)
        submission.trial_run = None
    if submission.version and submission.trial_run is None:
        compatibility.check_fits(submission.version.manifest, submission.leaderboard.task.manifest)
        rules.check_mode(submission.leaderboard.phase, submission.version.manifest.mode)
        submission.trial_run = trials.start_method(session, submission, submission.version)
    # A trial that the platform could not carry out says nothing against the entry, whose deadline may have passed.
    if submission.version and (trial := submission.trial_run) and trial.error_code is not Failure.PLATFORM:
        if not trial.finished:
            return None
        if trial.status is not RunStatus.SUCCEEDED:
            message = f"{_TRIAL_FAILED} {trial.error_message or 'It was cancelled.'}"
            return reject(session, submission, {"code": trial.error_code or trial.status, "message": message})
        submission.trial_evaluation = submission.trial_evaluation or trials.start_evaluator(session, submission, trial)
    if (check := _check_of(submission)) and check.id not in objections:
        # A report is read before the transaction, so the job runs again for a check that has ended since.
        if check.finished:
            queues.enqueue(session, PrepareSubmission(submission.id))
        return None
    error = _refusal(submission, check, objections[check.id] if check else [])
    return reject(session, submission, error) if error else accept(session, submission)


def accept(session: Session, submission: Submission) -> None:
    """Only now does its method gain a version, or change how it is published."""
    statuses.change(submission, Event.ACCEPT)
    if submission.version and submission.registration:
        submission.version = methods.accept_candidate(session, submission.version, submission.registration.manifest)
    elif submission.version and (wish := submission.publishing):
        methods.set_publishing(session, submission.version.method, Publish(wish["publish"]), wish["source"])
    if ways.BY_NAME[submission.way].uploads_image:
        # From now on it counts among its team's images.
        submission.stored_bytes = 0
    if submission.launched:
        scorings.start(session, submission)


def reject(session: Session, submission: Submission, error: Json) -> None:
    statuses.change(submission, Event.REJECT, error)
    submission.uses_quota = False
    abandon(session, submission)


def abandon(session: Session, submission: Submission) -> None:
    """End the pull and the trial of a submission that will not be accepted, and free the files that it brought."""
    queueing.cancel_awaited(session, [PrepareSubmission(submission.id)])
    if submission.file:
        submission.file.stop_fetching()
    if pending := submission.registration:
        registrations.refuse(session, pending, Invalid("Its submission has ended.").as_json())
        if pending.version:
            methods.discard_candidate(session, pending.version)
    submission.results = None
    if submission.version is None and submission.trial_run:
        submission.trial_run.item_list = submission.trial_run.cache_key = None


def _reject_now(store: Store, submission_id: str, error: DivaError) -> None:
    with store.write() as session:
        submission = get(session, submission_id)
        if submission.status is SubmissionStatus.PREPARING:
            reject(session, submission, error.as_json())


def _count_machine(session: Session, submission: Submission, version: MethodVersion) -> Json | None:
    """Unpacked, it may be too large for its owner's storage. Raising that would roll the count back."""
    submission.stored_bytes = version.fixed_inputs[PROGRAM_FOLDER]["size"]
    try:
        if not submission.owner.organizer:
            entry_limits.check_storage(session, submission.owner, 0)
    except TooLarge as error:
        return error.as_json()
    return None


def _boot_failure(boot: Run) -> Json | None:
    if boot.status is RunStatus.SUCCEEDED:
        return None
    if boot.error_code is Failure.PLATFORM:
        return PlatformFault("The platform could not boot the machine. Send it again.").as_json()
    message = f"The machine could not be used, and no quota was used. {boot.error_message or 'Its boot was cancelled.'}"
    return {"code": boot.error_code or boot.status, "message": message}


def _check_of(submission: Submission) -> Run | None:
    """The evaluator's run on what the method's trial wrote, or on the result files."""
    return submission.trial_evaluation if submission.version else submission.trial_run


def _refusal(submission: Submission, check: Run | None, objections: list[str]) -> Json | None:
    if check and check.status is RunStatus.CANCELLED:
        return {"code": check.status, "message": "Its check was cancelled. No quota was used."}
    if submission.version is None:
        problems = (submission.error or {}).get("details", []) + [f"malformed: {cause}" for cause in objections]
        return ways.results.refusal(problems) if problems else None
    # If the evaluator's own run failed, that is for the organizer to fix, and says nothing against the method.
    if check and check.status is not RunStatus.FAILED and objections:
        message = f"{_TRIAL_FAILED} The evaluator refused its output. {objections[0][:2000]}"
        return {"code": Failure.INVALID_OUTPUT, "message": message}
    return None
