"""The task, split and evaluator that a phase would pin now."""

from typing import Protocol

import sqlalchemy as sa

from diva_platform import datasets
from diva_platform.accounts import Viewer
from diva_platform.catalog import tasks
from diva_platform.competitions import inputs, split_checks
from diva_platform.errors import Conflict, DivaError
from diva_platform.manifests.model import CompetitionManifest, CompetitionTask
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Account, Competition, DatasetVersion, MethodVersion, Split, TaskVersion


class Policy(Protocol):
    """The part of `diva_platform.policy` that is needed here. That module lies above this one."""

    def require_may_add(self, viewer: Viewer, manifest: CompetitionManifest, existing: Competition | None) -> None: ...
    def require_usable_split(
        self, session: Session, viewer: Viewer, competition: Competition | None, split: Split
    ) -> None: ...
    def may_move_to(
        self, session: Session, viewer: Viewer, competition: Competition, pinned: DatasetVersion, later: DatasetVersion
    ) -> bool: ...
    def require_trusted_with(
        self, split: Split, organizers: set[str], kind: str, name: str, author: Account | None
    ) -> None: ...


class Pins:
    """Checking them against each other reads whole splits, so it is done before the transaction that pins them."""

    def __init__(self, store: Store, policy: Policy, actor: Viewer, manifest: CompetitionManifest) -> None:
        self._store, self._policy, self._actor, self._manifest = store, policy, actor, manifest
        self._found: dict[tuple[CompetitionTask, str], tuple[int, int, int] | DivaError] = {}
        for key in {(task, phase.split) for task in manifest.tasks for phase in manifest.phases}:
            try:
                self._found[key] = self._newest(*key)
            except DivaError as error:
                # It is raised only by `get`, since a leaderboard that keeps its versions needs no new ones.
                self._found[key] = error

    def get(self, session: Session, task: CompetitionTask, split_name: str) -> tuple[TaskVersion, Split, MethodVersion]:
        found = self._found.get((task, split_name), Conflict("The competition was changed meanwhile. Try again."))
        if isinstance(found, DivaError):
            raise found
        task_id, split_id, evaluator_id = found
        version, split = session.get_one(TaskVersion, task_id), session.get_one(Split, split_id)
        return version, split, session.get_one(MethodVersion, evaluator_id)

    def _newest(self, task: CompetitionTask, split_name: str) -> tuple[int, int, int]:
        actor, policy = self._actor, self._policy
        with self._store.read() as session:
            competition = session.scalar(sa.select(Competition).where(Competition.name == self._manifest.name))
            owners = [competition.owner] if competition and competition.owner else []
            version = tasks.get(session, task.name)
            split = datasets.split_of(self._dataset(session, competition, task.dataset), split_name)
            # This comes first, since the other checks name items.
            policy.require_usable_split(session, actor, competition, split)
            evaluator = tasks.evaluator_of(session, version.manifest)
            organizers = {actor.name, *self._manifest.organizers}
            # An organizer of the whole server may be about to take the competition from its owner.
            if not actor.organizer or split.dataset.added_by_id != actor.id:
                organizers.update(one.name for one in owners)
            policy.require_trusted_with(split, organizers, "task", version.name, version.added_by)
            policy.require_trusted_with(split, organizers, "evaluator", evaluator.method.name, evaluator.added_by)
            split_checks.check(session, version.manifest, split)
            mounted = [datasets.split_of(split.dataset, name) for name in version.manifest.mounts.values()]
        for one in mounted:
            inputs.store_as_folder(self._store, one)
        return version.id, split.id, evaluator.id

    def _dataset(self, session: Session, competition: Competition | None, name: str) -> DatasetVersion:
        """The newest version, unless the competition has an earlier one and may not leave it."""
        used = [one for one in competition.datasets if one.name == name] if competition else []
        is_offered = datasets.offered_to(self._actor.id) | DatasetVersion.id.in_([one.id for one in used])
        newest = datasets.get(session, name, among=is_offered)
        if not (competition and used):
            return newest
        pinned = max(used, key=lambda one: one.number)
        return newest if self._policy.may_move_to(session, self._actor, competition, pinned, newest) else pinned
