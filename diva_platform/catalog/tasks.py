"""Tasks and their versions."""

from collections.abc import Mapping

import sqlalchemy as sa

from diva_evaluators import BadUsage, registry
from diva_platform.accounts import Viewer, ownership
from diva_platform.catalog import methods
from diva_platform.errors import Invalid, NotFound
from diva_platform.manifests import changes, compatibility
from diva_platform.manifests.loading import to_json
from diva_platform.manifests.model import Port, TaskManifest
from diva_platform.store import audit
from diva_platform.store.database import Session
from diva_platform.store.models import MethodVersion, TaskVersion


def add(session: Session, manifest: TaskManifest, actor: Viewer | None = None) -> TaskVersion:
    """The next version, or the newest one if nothing has changed. With no `actor`, it is a bundled one."""
    versions, document, bundled = versions_of(session, manifest.name), to_json(manifest), actor is None
    if actor:
        ownership.require_own(actor, "task", manifest.name, versions)
    newest = versions[-1] if versions else None
    if newest and bundled and not newest.bundled:
        # A re-score takes the newest version, so a release must not cover an organizer's changes to a bundled task.
        if any(version.bundled for version in versions):
            return newest
    elif newest and newest.document == document:
        return newest
    # The operator's cap is for manifests that others write. A bundled task must not keep the server from starting.
    if actor:
        ownership.check_rate(session, actor, "task")
        compatibility.check_task(manifest)
        compatibility.check_limits(manifest.limits, session.store.settings.limit_cap)
        compatibility.check_wiring(manifest, evaluator_of(session, manifest).manifest)
        changed = changes.between(newest.document if newest else None, document)
        audit.record(session, actor, "add-task", manifest.name, version=len(versions) + 1, changes=changed)
    version = TaskVersion(name=manifest.name, number=len(versions) + 1, document=document, bundled=bundled)
    version.added_by_id = actor.id if actor else None
    session.add(version)
    session.flush()
    return version


def check_options(session: Session, manifest: TaskManifest) -> None:
    """Lets a bundled evaluator read the options. That imports its code, so call it outside a write transaction."""
    evaluator = evaluator_of(session, manifest)
    if not (evaluator.bundled and manifest.evaluator in registry.EVALUATORS):
        return
    compatibility.check_wiring(manifest, evaluator.manifest)
    measure = registry.measure_class(manifest.evaluator)
    try:
        measure(**{name: value for name, value in manifest.options.items() if name in measure.options()})
    except BadUsage as error:
        raise Invalid(f"The evaluator refuses the options of the task {manifest.name}.", [str(error)]) from None


def versions_of(session: Session, name: str) -> list[TaskVersion]:
    """Oldest first."""
    return list(session.scalars(_newest_first(name)))[::-1]


def get(session: Session, name: str) -> TaskVersion:
    if version := session.scalar(_newest_first(name).limit(1)):
        return version
    known = ", ".join(task.name for task in session.scalars(newest_of_each()))
    raise NotFound(f"There is no task {name!r}. The tasks are: {known}.")


def newest_outputs(session: Session, name: str | None) -> Mapping[str, Port]:
    """Empty if there is no such task."""
    version = session.scalar(_newest_first(name).limit(1)) if name else None
    return version.manifest.outputs if version else {}


def newest_of_each() -> sa.Select[TaskVersion]:
    newest = sa.select(sa.func.max(TaskVersion.id)).group_by(TaskVersion.name)
    return sa.select(TaskVersion).where(TaskVersion.id.in_(newest)).order_by(TaskVersion.name)


def evaluator_of(session: Session, task: TaskManifest) -> MethodVersion:
    if evaluator := methods.find_evaluator(session, task.evaluator):
        return methods.version_of(evaluator)
    raise Invalid(f"The task {task.name} names the evaluator {task.evaluator!r}, which is unknown. Add it first.")


def _newest_first(name: str) -> sa.Select[TaskVersion]:
    return sa.select(TaskVersion).where(TaskVersion.name == name).order_by(TaskVersion.number.desc())
