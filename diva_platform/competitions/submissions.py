"""Entering a submission, and seeing it through to acceptance or rejection."""

from dataclasses import dataclass

import sqlalchemy as sa

from diva_platform.accounts import Viewer
from diva_platform.catalog import registration
from diva_platform.competitions import inputs, rules, scoring, uploads
from diva_platform.errors import DivaError, Invalid, NotFound, PlatformFault
from diva_platform.manifests import fitting
from diva_platform.manifests.model import MethodManifest, Way
from diva_platform.runs import queueing
from diva_platform.runs.machine import Machine
from diva_platform.store import audit, space
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    Account,
    Competition,
    Json,
    Leaderboard,
    MethodVersion,
    Phase,
    Purpose,
    RegistrationStatus,
    RunStatus,
    Submission,
    SubmissionStatus,
    Team,
    TeamStatus,
)

PREPARE_JOB = "prepare"


@dataclass(frozen=True)
class Entry:
    """Who enters what, where."""

    actor: Viewer
    team: Account
    leaderboard: Leaderboard
    way: Way
    description: str = ""

    def check(self, session: Session) -> None:
        rules.check_entry(session, self.leaderboard, self.team, self.way, by_organizer=self.actor.organizer)


def submit_image(session: Session, entry: Entry, manifest: MethodManifest, parts: registration.Parts) -> Submission:
    rules.check_mode(entry.leaderboard.phase, manifest.mode)
    submission = create(session, entry, f"{entry.team.name}/{manifest.name}")
    submission.registration = registration.request(
        session, entry.actor, entry.team, manifest, parts, waiter=waiter(submission)
    )
    return submission


def submit_version(session: Session, entry: Entry, version: MethodVersion) -> Submission:
    """For a method that is registered already: the team's own, or a bundled one."""
    submission = create(session, entry, version.method.full_name)
    submission.version = version
    _advance(session, submission)
    return submission


def submit_results(session: Session, entry: Entry, name: str, received: uploads.Received) -> Submission:
    submission = create(session, entry, name)
    if received.problems:
        # The evaluator's findings are added to these, so that the team hears of everything at once.
        submission.error, submission.uses_quota = uploads.refusal(received.problems).as_json(), False
    else:
        uploads.keep(session, submission, received.outputs)
    submission.trial_run = uploads.start_check(session, submission, received.outputs, waiter(submission))
    _advance(session, submission)
    return submission


def create(session: Session, entry: Entry, name: str) -> Submission:
    """It holds a place in the quota from now on, and gives that back if it is rejected."""
    space.require_room(session.store.settings)
    entry.check(session)
    leaderboard, phase = entry.leaderboard, entry.leaderboard.phase
    if entry.way is not Way.RESULTS:
        inputs.check_runnable(session, leaderboard.task.manifest, leaderboard.split)
    if rules.team_of(session, phase.competition_id, entry.team.id) is None:
        session.add(Team(competition_id=phase.competition_id, account=entry.team, status=TeamStatus.APPROVED))
    submission = Submission(
        leaderboard=leaderboard,
        account=entry.team,
        way=entry.way,
        name=name,
        description=entry.description,
        launched=phase.rules.run == "on-submit",
    )
    session.add(submission)
    session.flush()
    audit.record(session, entry.actor, "submit", submission.id, team=entry.team.name, phase=phase.name, name=name)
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


def waiter(submission: Submission) -> str:
    return f"{PREPARE_JOB}:{submission.id}"


def prepare(machine: Machine, submission_id: str) -> None:
    """The job that follows a submission's registration, and then its trial."""
    try:
        with machine.store.write() as session:
            submission = get(session, submission_id)
            if submission.status is SubmissionStatus.PREPARING:
                _advance(session, submission)
    except PlatformFault:
        raise
    except DivaError as error:
        _reject_now(machine.store, submission_id, error)


def give_up(store: Store, submission_id: str, message: str) -> None:
    _reject_now(store, submission_id, PlatformFault("The platform could not prepare this submission. Send it again."))


def accept(session: Session, submission: Submission) -> None:
    submission.status = SubmissionStatus.WAITING
    if submission.launched:
        scoring.start(session, submission)


def reject(submission: Submission, error: Json) -> None:
    submission.status, submission.error, submission.uses_quota = SubmissionStatus.REJECTED, error, False


def _reject_now(store: Store, submission_id: str, error: DivaError) -> None:
    with store.write() as session:
        submission = get(session, submission_id)
        if submission.status is SubmissionStatus.PREPARING:
            reject(submission, error.as_json())


def _advance(session: Session, submission: Submission) -> None:
    if submission.way is Way.RESULTS:
        _judge_results(session, submission)
        return
    if pending := submission.registration:
        if pending.status is RegistrationStatus.PREPARING:
            return
        if pending.error:
            reject(submission, pending.error)
            return
        submission.version = pending.version
    if submission.version and submission.trial_run is None:
        _start_trial(session, submission, submission.version)
    trial = submission.trial_run
    if trial is None or trial.status is RunStatus.SUCCEEDED:
        accept(session, submission)
    elif trial.finished:
        cause = trial.error_message or "It was cancelled."
        error = Invalid(f"The trial on a public item failed, and no quota was used. {cause}").as_json()
        reject(submission, error | {"code": trial.error_code or trial.status})
        _withdraw_own_version(session, submission)


def _withdraw_own_version(session: Session, submission: Submission) -> None:
    """A broken version that came with a rejected submission must not become what its method's endpoint runs."""
    pending, version = submission.registration, submission.version
    if pending and version and version.created_at >= pending.created_at:
        users = sa.select(Submission.id).where(Submission.version == version, Submission.uses_quota)
        version.withdrawn |= session.scalar(users.limit(1)) is None


def _judge_results(session: Session, submission: Submission) -> None:
    check = submission.trial_run
    if check and not check.finished:
        return
    problems = (submission.error or {}).get("details", [])
    try:
        problems = problems + (uploads.malformed(session, check) if check else [])
    except PlatformFault as fault:
        reject(submission, fault.as_json())
        return
    if problems:
        reject(submission, uploads.refusal(problems).as_json())
    else:
        accept(session, submission)


def _start_trial(session: Session, submission: Submission, version: MethodVersion) -> None:
    leaderboard = submission.leaderboard
    task = leaderboard.task.manifest
    fitting.check_fits(version.manifest, task)
    rules.check_mode(leaderboard.phase, version.manifest.mode)
    if sample := inputs.public_sample(session, task, leaderboard.split.dataset):
        split, files = sample
        order = queueing.Order(
            version,
            Purpose.TRIAL,
            submission.account_id,
            files,
            split=split,
            limits=task.limits,
            waiter=waiter(submission),
        )
        submission.trial_run = queueing.start(session, order)
