"""Adding a competition, and changing it."""

import hashlib
import json
from dataclasses import replace

import sqlalchemy as sa

from diva_platform import datasets
from diva_platform.accounts import Viewer, ownership
from diva_platform.catalog import launcher_images
from diva_platform.competitions import deleting, organizers, overall, phase_actions, phases
from diva_platform.competitions.pins import Pins, Policy
from diva_platform.errors import Conflict, Invalid, NotFound, TooMany
from diva_platform.manifests import changes
from diva_platform.manifests import model as manifests
from diva_platform.manifests.loading import to_json
from diva_platform.store import audit, signals
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Competition, DatasetVersion, Leaderboard, Phase, Submission, SubmissionStatus

MAX_PER_HOST = 100
# The revision of a competition that does not exist yet.
NEW = "new"


def add(
    store: Store,
    policy: Policy,
    actor: Viewer,
    manifest: manifests.CompetitionManifest,
    *,
    draft: bool = False,
    revision: str | None = None,
) -> list[str]:
    """Add or update a competition, and return warnings about what that replaced. Only a new one becomes a `draft`.

    With a `revision`, the competition must still be as it was then.
    """
    with store.read() as session:
        check(session, policy, actor, manifest, revision)
        ownership.check_rate(session, actor, "competition")
    pins = Pins(store, policy, actor, manifest)
    with store.write() as session:
        existing = check(session, policy, actor, manifest, revision)
        if draft and existing and not existing.draft and revision is None:
            raise Conflict(f"{manifest.name} is published, so a change to it shows at once. Leave out --draft.")
        before = existing.manifest if existing else None
        # Whoever knows the revision has seen the deadlines in force, so an earlier one in its manifest is meant.
        before = manifest_in_force(existing) if existing and revision else before
        competition = existing or _create(session, actor, manifest, draft=draft)
        splits_before = competition.splits
        changed = changes.between(to_json(before) if before else None, to_json(manifest))
        warnings = organizers.replacement_warnings(actor, competition) if changed and not revision else []
        warnings += _update(session, actor, competition, before, manifest, pins)
        overall.check(competition)
        warnings += organizers.update(session, actor, competition, before, splits_before)
        reveal_datasets(competition)
        launcher_images.order(session, manifest)
        signals.send(session, signals.RANKINGS)
        audit.record(session, actor, "add-competition", manifest.name, competition_id=competition.id, changes=changed)
    deleting.purge(store)
    return warnings


def check(
    session: Session, policy: Policy, actor: Viewer, manifest: manifests.CompetitionManifest, revision: str | None
) -> Competition | None:
    """Refuses what can be refused before its dataset exists. Returns the competition that it would replace."""
    existing = phases.find_competition(session, manifest.name)
    policy.require_may_add(actor, manifest, existing)
    if existing and revision == NEW:
        raise Conflict(f"There is already a competition named {manifest.name}. Choose another name.")
    if revision not in (None, revision_of(existing) if existing else NEW):
        happened = "changed" if existing else "deleted"
        raise Conflict(f"The competition {manifest.name} has been {happened} since you loaded it. Nothing was saved.")
    organizers.named_accounts(session, manifest)
    return existing


def manifest_in_force(competition: Competition) -> manifests.CompetitionManifest:
    """With the deadlines that organizers have moved. Adding it changes nothing."""

    def in_force(phase: Phase) -> manifests.Phase:
        rules = next(rules for rules in competition.manifest.phases if rules.name == phase.name)
        # A phase may have been closed before it opened, which a manifest cannot say.
        opens = None if rules.opens and phase.closes and phase.closes <= rules.opens else rules.opens
        return rules if phase.closes == rules.closes else replace(rules, opens=opens, closes=phase.closes)

    return replace(competition.manifest, phases=tuple(map(in_force, competition.phases)))


def revision_of(competition: Competition) -> str:
    return hashlib.sha256(json.dumps(to_json(manifest_in_force(competition))).encode()).hexdigest()[:16]


def publish(session: Session, actor: Viewer, competition: Competition) -> None:
    if not competition.draft:
        return
    # An earlier version may hand out a split that its owner has hidden since.
    if old := next((dataset for dataset in outdated_datasets(session, competition) if dataset.draft), None):
        raise Conflict(
            f"{competition.name} still uses version {old.number} of {old.name}, and publishing would show that "
            "version. Re-score first, which moves it to the newest."
        )
    competition.draft = False
    reveal_datasets(competition)
    signals.send(session, signals.RANKINGS)
    audit.record(session, actor, "publish-competition", competition.name, competition_id=competition.id)


def outdated_datasets(session: Session, competition: Competition) -> list[DatasetVersion]:
    return [one for one in competition.datasets if datasets.is_outdated(session, one)]


def reveal_datasets(competition: Competition) -> None:
    """The teams of a published competition must find the datasets that it pins."""
    for dataset in () if competition.draft else competition.datasets:
        dataset.draft = False


def _create(session: Session, actor: Viewer, manifest: manifests.CompetitionManifest, *, draft: bool) -> Competition:
    own = session.execute(sa.select(sa.func.count()).where(Competition.owner_id == actor.id)).scalar_one()
    if own >= MAX_PER_HOST and not actor.organizer:
        raise TooMany(f"A host may own {MAX_PER_HOST} competitions. Delete one that you do not need.")
    competition = Competition(name=manifest.name, document=to_json(manifest), owner_id=actor.id, draft=draft)
    session.add(competition)
    session.flush()
    return competition


def _update(
    session: Session,
    actor: Viewer,
    competition: Competition,
    before: manifests.CompetitionManifest | None,
    manifest: manifests.CompetitionManifest,
    pins: Pins,
) -> list[str]:
    """A leaderboard that has submissions keeps its versions: only a re-score moves them. Returns warnings."""
    warnings = _drop_baselines(session, competition, manifest)
    earlier = {phase.name: phase for phase in before.phases} if before else {}
    for rules in manifest.phases:
        if rules.name in earlier:
            _change_timeline(session, actor, phases.get_phase(competition, rules.name), earlier[rules.name], rules)
    competition.document = to_json(manifest)
    existing = {phase.name: phase for phase in competition.phases}
    for position, rules in enumerate(manifest.phases):
        if not (phase := existing.pop(rules.name, None)):
            competition.phases.append(phase := Phase(name=rules.name, closes=rules.closes))
        phase.position = position
        _set_leaderboards(session, phase, rules, manifest, pins)
    for phase in existing.values():
        for leaderboard in phase.leaderboards:
            _refuse_if_used(session, leaderboard, "removed")
        competition.phases.remove(phase)
    competition.phases.sort(key=lambda phase: phase.position)
    session.flush()
    return warnings


def _drop_baselines(session: Session, competition: Competition, manifest: manifests.CompetitionManifest) -> list[str]:
    """The organizers' own baselines do not keep a leaderboard from being removed or moved to another split."""
    wanted = {
        (rules.name, task.name, task.dataset, rules.split) for rules in manifest.phases for task in manifest.tasks
    }
    dropped = [
        board
        for phase in competition.phases
        for board in phase.leaderboards
        if (phase.name, board.task.name, board.split.dataset.name, board.split.name) not in wanted
        and _is_used(session, board, even_rejected=True)
        and not deleting.has_teams_entries(session, competition, [board])
    ]
    warnings = [f"The baselines for {one.task.name} in the phase {one.phase.name} were removed." for one in dropped]
    if dropped:
        deleting.discard(session, competition, dropped)
    return warnings


def _change_timeline(
    session: Session, actor: Viewer, phase: Phase, earlier: manifests.Phase, rules: manifests.Phase
) -> None:
    """What a manifest changes of a deadline or a release is held to the rules of the acts that do the same."""
    # A deadline that an organizer has moved stays, unless the manifest's own has changed.
    if earlier.closes != rules.closes:
        phase_actions.move_deadline(session, actor, phase, rules.closes)
    shows_results = earlier.results == "on-release" and rules.results == "at-once"
    if shows_results and any(_is_used(session, leaderboard) for leaderboard in phase.leaderboards):
        phase_actions.release(session, actor, phase)


def _set_leaderboards(
    session: Session, phase: Phase, rules: manifests.Phase, manifest: manifests.CompetitionManifest, pins: Pins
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
                other = phases.get_leaderboard(phases.get_phase(phase.competition, rules.compare_with), task.name)
                versions = other.task, other.split, other.evaluator
            else:
                versions = pins.get(session, task, rules.split)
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
