"""Adding a competition, and finding its phases and leaderboards."""

import sqlalchemy as sa

from diva_platform import datasets
from diva_platform.accounts import Viewer
from diva_platform.catalog import tasks
from diva_platform.competitions import suitability
from diva_platform.errors import Conflict, Invalid, NotFound
from diva_platform.manifests import model as manifests
from diva_platform.manifests.loading import to_json
from diva_platform.store import audit, signals
from diva_platform.store.database import Session
from diva_platform.store.models import (
    Competition,
    Leaderboard,
    MethodVersion,
    Phase,
    Split,
    Submission,
    SubmissionStatus,
    TaskVersion,
)


def add_competition(session: Session, actor: Viewer, manifest: manifests.CompetitionManifest) -> Competition:
    """Add or update it. A leaderboard that has submissions keeps its versions: only a re-score moves them."""
    competition = session.scalar(sa.select(Competition).where(Competition.name == manifest.name))
    earlier = {phase.name: phase for phase in competition.manifest.phases} if competition else {}
    if competition is None:
        session.add(competition := Competition(name=manifest.name))
    competition.document = to_json(manifest)
    existing = {phase.name: phase for phase in competition.phases}
    for position, rules in enumerate(manifest.phases):
        if not (phase := existing.pop(rules.name, None)):
            competition.phases.append(phase := Phase(name=rules.name))
        phase.position = position
        # A deadline that an organizer has moved stays, unless the manifest's own has changed.
        if rules.name not in earlier or earlier[rules.name].closes != rules.closes:
            phase.closes = rules.closes
        _set_leaderboards(session, phase, rules, manifest)
    for phase in existing.values():
        for leaderboard in phase.leaderboards:
            _refuse_if_used(session, leaderboard, "removed")
        competition.phases.remove(phase)
    competition.phases.sort(key=lambda phase: phase.position)
    session.flush()
    signals.send(session, signals.RANKINGS)
    audit.record(session, actor, "add-competition", manifest.name)
    return competition


def newest_versions(
    session: Session, task: manifests.CompetitionTask, split_name: str
) -> tuple[TaskVersion, Split, MethodVersion]:
    """The task, split and evaluator that a phase would pin now, checked against each other."""
    version = tasks.get(session, task.name)
    split = datasets.split_of(datasets.get(session, task.dataset), split_name)
    suitability.check(session, version.manifest, split)
    return version, split, tasks.evaluator_of(session, version.manifest)


def get_competition(session: Session, name: str) -> Competition:
    if competition := session.scalar(sa.select(Competition).where(Competition.name == name)):
        return competition
    raise NotFound(f"There is no competition {name!r}.")


def get_phase(competition: Competition, name: str) -> Phase:
    for phase in competition.phases:
        if phase.name == name:
            return phase
    known = ", ".join(phase.name for phase in competition.phases)
    raise NotFound(f"{competition.name} has no phase {name!r}. Its phases are: {known}.")


def get_leaderboard(phase: Phase, task: str) -> Leaderboard:
    for leaderboard in phase.leaderboards:
        if leaderboard.task.name == task:
            return leaderboard
    known = ", ".join(leaderboard.task.name for leaderboard in phase.leaderboards)
    raise NotFound(f"{phase.competition.name} has no task {task!r}. Its tasks are: {known}.")


def phase_for_submitting(competition: Competition, name: str | None) -> Phase:
    """By default the first that is open, so that a forgotten flag never spends a final entry."""
    if name:
        return get_phase(competition, name)
    return next((phase for phase in competition.phases if phase.is_open), competition.phases[-1])


def _set_leaderboards(
    session: Session, phase: Phase, rules: manifests.Phase, manifest: manifests.CompetitionManifest
) -> None:
    existing = {leaderboard.task.name: leaderboard for leaderboard in phase.leaderboards}
    for task in manifest.tasks:
        leaderboard = existing.pop(task.name, None)
        if leaderboard and _is_used(session, leaderboard):
            if (leaderboard.split.dataset.name, leaderboard.split.name) != (task.dataset, rules.split):
                _refuse_if_used(session, leaderboard, "moved to another split")
            continue
        try:
            if rules.compare_with:
                other = get_leaderboard(get_phase(phase.competition, rules.compare_with), task.name)
                versions = other.task, other.split, other.evaluator
            else:
                versions = newest_versions(session, task, rules.split)
        except NotFound as error:
            raise Invalid(f"The phase {phase.name} cannot be set up. {error}") from None
        if leaderboard is None:
            phase.leaderboards.append(leaderboard := Leaderboard())
        leaderboard.task, leaderboard.split, leaderboard.evaluator = versions
    for leaderboard in existing.values():
        _refuse_if_used(session, leaderboard, "removed")
        phase.leaderboards.remove(leaderboard)


def _is_used(session: Session, leaderboard: Leaderboard, *, even_rejected: bool = False) -> bool:
    query = sa.select(Submission.id).where(Submission.leaderboard_id == leaderboard.id)
    if not even_rejected:
        query = query.where(Submission.status != SubmissionStatus.REJECTED)
    return session.scalar(query.limit(1)) is not None


def _refuse_if_used(session: Session, leaderboard: Leaderboard, change: str) -> None:
    if _is_used(session, leaderboard, even_rejected=True):
        raise Conflict(
            f"The task {leaderboard.task.name} has submissions in the phase {leaderboard.phase.name}, "
            f"so it cannot be {change}. Add a new phase instead."
        )
