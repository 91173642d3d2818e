"""The task, split and evaluator that a phase would pin now."""

from diva_platform import datasets
from diva_platform.catalog import tasks
from diva_platform.competitions import inputs, split_checks
from diva_platform.errors import Conflict, DivaError
from diva_platform.manifests.model import CompetitionManifest, CompetitionTask
from diva_platform.store.database import Session, Store
from diva_platform.store.models import MethodVersion, Split, TaskVersion


class Pins:
    """Checking them against each other reads whole splits, so it is done before the transaction that pins them."""

    def __init__(self, store: Store, manifest: CompetitionManifest) -> None:
        self._found: dict[tuple[CompetitionTask, str], tuple[int, int, int] | DivaError] = {}
        for key in {(task, phase.split) for task in manifest.tasks for phase in manifest.phases}:
            try:
                self._found[key] = _newest(store, *key)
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


def _newest(store: Store, task: CompetitionTask, split_name: str) -> tuple[int, int, int]:
    with store.read() as session:
        version = tasks.get(session, task.name)
        split = datasets.split_of(datasets.get(session, task.dataset), split_name)
        split_checks.check(session, version.manifest, split)
        evaluator = tasks.evaluator_of(session, version.manifest)
        mounted = [datasets.split_of(split.dataset, name) for name in version.manifest.mounts.values()]
    for one in mounted:
        inputs.store_as_folder(store, one)
    return version.id, split.id, evaluator.id
