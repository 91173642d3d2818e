"""Entering a submission, and seeing it through to acceptance or rejection."""

from dataclasses import dataclass

import sqlalchemy as sa

from diva_platform.accounts import Viewer
from diva_platform.catalog import entry_limits, methods, registrations
from diva_platform.competitions import incoming, inputs, rules, scorings, trials, uploads
from diva_platform.errors import DivaError, Failure, Invalid, NotFound, PlatformFault
from diva_platform.manifests import fitting
from diva_platform.manifests.model import MethodManifest, Publish, Way
from diva_platform.runs import queueing
from diva_platform.runs.machine import Machine
from diva_platform.store import audit
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    Account,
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
    Team,
    TeamStatus,
)
from diva_platform.worker import queues
from diva_platform.worker.jobs import PrepareSubmission

# What the evaluator has against the outputs, by the id of its run.
_Objections = dict[str, list[str]]
_TRIAL_FAILED = "The trial on a public item failed, and no quota was used."


@dataclass(frozen=True)
class Entry:
    """Who enters what, where."""

    actor: Viewer
    team: Account
    leaderboard: Leaderboard
    way: Way
    time: rules.RequestTime
    description: str = ""

    def check(self, session: Session) -> None:
        """The phase's rules, which the transaction that records it asks again."""
        leaderboard, by_organizer = self.leaderboard, self.actor.organizer
        rules.check_entry(session, leaderboard, self.team, self.way, self.time, by_organizer=by_organizer)

    def check_limits(self, session: Session) -> None:
        """The rest, which need not be exact to the last entry, and so is asked before that transaction."""
        if self.way is not Way.RESULTS:
            inputs.check_runnable(self.leaderboard.task.manifest, self.leaderboard.split)
        if not self.actor.organizer:
            entry_limits.check(session, self.team)

    def check_storage(self, store: Store, incoming_bytes: int) -> None:
        if not self.actor.organizer:
            with store.read() as session:
                entry_limits.check_storage(session, self.team, incoming_bytes)


def submit_image(session: Session, entry: Entry, manifest: MethodManifest, parts: registrations.Parts) -> Submission:
    rules.check_mode(entry.leaderboard.phase, manifest.mode)
    size = sum(part["size"] for part in (parts.program, parts.archive) if part)
    submission = create(session, entry, f"{entry.team.name}/{manifest.name}", stored_bytes=size)
    submission.registration = registrations.request(
        session, entry.actor, entry.team, manifest, parts, waiter=PrepareSubmission(submission.id)
    )
    return submission


def submit_version(
    session: Session, entry: Entry, version: MethodVersion, publish: Publish | None = None, source: str | None = None
) -> Submission:
    """For a method that is registered already: the team's own, or a bundled one."""
    submission = create(session, entry, version.method.full_name)
    submission.version = version
    if publish:
        methods.check_publishing(version.method, publish, source)
        submission.publishing = {"publish": publish, "source": source}
    _advance(session, submission, {})
    return submission


def submit_results(session: Session, entry: Entry, name: str, received: uploads.Received) -> Submission:
    submission = create(session, entry, name, stored_bytes=received.size_bytes)
    submission.results = received.index
    if received.problems:
        # The evaluator's findings are added to these, so that the team hears of everything at once.
        submission.error, submission.uses_quota = uploads.refusal(received.problems).as_json(), False
    if received.check_list:
        submission.trial_run = trials.start_check(session, submission, received.check_list)
    _advance(session, submission, {})
    return submission


def create(session: Session, entry: Entry, name: str, *, stored_bytes: int = 0) -> Submission:
    """It holds a place in the quota from now on, and gives that back if it is rejected."""
    entry.check(session)
    leaderboard, phase = entry.leaderboard, entry.leaderboard.phase
    if rules.team_of(session, phase.competition_id, entry.team.id) is None:
        session.add(Team(competition_id=phase.competition_id, account=entry.team, status=TeamStatus.APPROVED))
    submission = Submission(
        leaderboard=leaderboard,
        account=entry.team,
        way=entry.way,
        name=name,
        description=entry.description,
        stored_bytes=stored_bytes,
        launched=phase.rules.run == "on-submit",
        created_at=entry.time.began,
    )
    session.add(submission)
    session.flush()
    if entry.way is not Way.ONLINE:
        incoming.join_batches(session, submission, entry.time.began)
    details = {"team": entry.team.name, "phase": phase.name, "name": name}
    began_at = entry.time.began.isoformat(timespec="milliseconds")
    audit.record(session, entry.actor, "submit", submission.id, **details, began_at=began_at)
    return submission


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
    """The job that follows a submission's registration, and then its trial."""
    store = machine.store
    with store.read() as session:
        submission = get(session, submission_id)
        if submission.status is not SubmissionStatus.PREPARING:
            return
        judge = submission.trial_run if submission.way is Way.RESULTS else submission.trial_evaluation
    objections = {judge.id: trials.objections(store.blobs, judge)} if judge and judge.finished else {}
    try:
        with store.write_and_rest() as session:
            submission = get(session, submission_id)
            if submission.status is SubmissionStatus.PREPARING:
                _advance(session, submission, objections)
    except PlatformFault:
        raise
    except DivaError as error:
        _reject_now(store, submission_id, error)


def give_up(store: Store, submission_id: str, message: str) -> None:
    _reject_now(store, submission_id, PlatformFault("The platform could not prepare this submission. Send it again."))


def accept(session: Session, submission: Submission) -> None:
    """Only now does its method gain a version, or change how it is published."""
    if submission.version and submission.registration:
        submission.version = methods.accept_candidate(session, submission.version, submission.registration.manifest)
    elif submission.version and (wish := submission.publishing):
        methods.set_publishing(session, submission.version.method, Publish(wish["publish"]), wish["source"])
    if submission.way is Way.ARCHIVE:
        # From now on it counts among its team's images.
        submission.stored_bytes = 0
    submission.status = SubmissionStatus.WAITING
    if submission.launched:
        scorings.start(session, submission)


def reject(session: Session, submission: Submission, error: Json) -> None:
    abandon(session, submission)
    submission.status, submission.error, submission.uses_quota = SubmissionStatus.REJECTED, error, False


def abandon(session: Session, submission: Submission) -> None:
    """End the pull and the trial of one that will not be accepted, and let go of what it brought."""
    queueing.cancel_awaited(session, [PrepareSubmission(submission.id)])
    if pending := submission.registration:
        registrations.refuse(session, pending, Invalid("Its submission has ended.").as_json())
        if pending.version:
            methods.discard_candidate(session, pending.version)
    submission.results = None
    if submission.way is Way.RESULTS and submission.trial_run:
        submission.trial_run.item_list = submission.trial_run.cache_key = None


def _reject_now(store: Store, submission_id: str, error: DivaError) -> None:
    with store.write() as session:
        submission = get(session, submission_id)
        if submission.status is SubmissionStatus.PREPARING:
            reject(session, submission, error.as_json())


def _advance(session: Session, submission: Submission, objections: _Objections) -> None:
    if submission.way is Way.RESULTS:
        _judge_results(session, submission, objections)
        return
    if pending := submission.registration:
        if pending.status is RegistrationStatus.PREPARING:
            return
        if pending.error:
            reject(session, submission, pending.error)
            return
        submission.version = pending.version
    if submission.version and submission.trial_run is None:
        fitting.check_fits(submission.version.manifest, submission.leaderboard.task.manifest)
        rules.check_mode(submission.leaderboard.phase, submission.version.manifest.mode)
        submission.trial_run = trials.start_method(session, submission, submission.version)
    trial = submission.trial_run
    # A trial that the platform could not carry out says nothing against the entry, whose deadline may have passed.
    if trial is None or trial.error_code is Failure.PLATFORM:
        accept(session, submission)
    elif trial.status is RunStatus.SUCCEEDED:
        _judge_outputs(session, submission, trial, objections)
    elif trial.finished:
        cause = trial.error_message or "It was cancelled."
        reject(session, submission, {"code": trial.error_code or trial.status, "message": f"{_TRIAL_FAILED} {cause}"})


def _judge_outputs(session: Session, submission: Submission, trial: Run, objections: _Objections) -> None:
    run = submission.trial_evaluation = submission.trial_evaluation or trials.start_evaluator(
        session, submission, trial
    )
    if run and not _has_been_read(session, submission, run, objections):
        return
    # An evaluator that gives no score at all is the organizer's to mend.
    if run and run.status is not RunStatus.FAILED and objections[run.id]:
        message = f"{_TRIAL_FAILED} The evaluator refused its output. {objections[run.id][0][:2000]}"
        reject(session, submission, {"code": Failure.INVALID_OUTPUT, "message": message})
    else:
        accept(session, submission)


def _judge_results(session: Session, submission: Submission, objections: _Objections) -> None:
    check = submission.trial_run
    if check and not _has_been_read(session, submission, check, objections):
        return
    if check and check.status is RunStatus.CANCELLED:
        reject(session, submission, {"code": check.status, "message": "Its check was cancelled. No quota was used."})
        return
    malformed = [f"malformed: {cause}" for cause in objections[check.id]] if check else []
    if problems := (submission.error or {}).get("details", []) + malformed:
        reject(session, submission, uploads.refusal(problems).as_json())
    else:
        accept(session, submission)


def _has_been_read(session: Session, submission: Submission, run: Run, objections: _Objections) -> bool:
    """A report is read before the transaction. For one that has come since, or from the cache, the job runs again."""
    if run.finished and run.id not in objections:
        queues.enqueue(session, PrepareSubmission(submission.id))
    return run.id in objections
