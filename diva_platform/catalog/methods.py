"""Methods and evaluators, and their versions."""

import sqlalchemy as sa

from diva_platform import accounts, clock
from diva_platform.accounts import ownership
from diva_platform.errors import Gone, Invalid, NotFound
from diva_platform.manifests import changes
from diva_platform.manifests.loading import to_json
from diva_platform.manifests.model import MethodManifest, Publish
from diva_platform.runs import launchers, queueing
from diva_platform.store import audit, signals
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Files, Lane, Method, MethodVersion, Run


def find(session: Session, owner: str, name: str, *, evaluator: bool = False) -> Method | None:
    """Returns None also for a name that has had only candidate versions."""
    method = _named(session, owner, name, evaluator=evaluator)
    return method if method and method.versions else None


def find_evaluator(session: Session, name: str) -> Method | None:
    return find(session, accounts.BUNDLED, name, evaluator=True)


def find_by_reference(session: Session, reference: str, own: str) -> tuple[Method | None, int | None]:
    """For `name`, `owner/name` or `owner/name/version`. A bare name is one's own, else a bundled one."""
    match reference.split("/"):
        case [name]:
            return find(session, own, name) or find(session, accounts.BUNDLED, name), None
        case [owner, name]:
            return find(session, owner, name), None
        case [owner, name, number] if number.isdecimal() and len(number) < 10:
            return find(session, owner, name), int(number)
    return None, None


def not_found(name: str) -> NotFound:
    return NotFound(f"There is no method or evaluator {name!r} that you may see.")


def version_of(method: Method, number: int | None = None) -> MethodVersion:
    """The version with that number, or the newest that has not been withdrawn."""
    candidates = [version for version in method.versions if number in (None, version.number)]
    if not candidates:
        raise NotFound(f"{method.full_name} has no version {number}. Its newest is {len(method.versions)}.")
    if usable := [version for version in candidates if not version.withdrawn]:
        return usable[-1]
    raise Gone(f"Version {candidates[-1].number} of {method.full_name} was withdrawn.")


def add_version(
    session: Session,
    owner: Account,
    manifest: MethodManifest,
    *,
    image_id: str | None = None,
    digest: str | None = None,
    fixed_inputs: Files | None = None,
    bundled: bool = False,
    candidate: bool = False,
) -> MethodVersion:
    """The next version, or the newest one if nothing has changed.

    A `candidate` changes nothing that anyone can see or call, until `accept_candidate`.
    """
    is_evaluator = manifest.kind == "evaluator"
    adder = owner if is_evaluator and not bundled else None
    if adder:
        require_own_evaluator(session, adder, manifest.name)
    if is_evaluator:
        owner = accounts.bundled(session)
    method = _named(session, owner.name, manifest.name, evaluator=is_evaluator)
    if method is None:
        session.add(
            method := Method(owner=owner, name=manifest.name, is_evaluator=is_evaluator, publish=Publish.PRIVATE)
        )
        session.flush()
    version = MethodVersion(
        document=to_json(manifest), image_id=image_id, digest=digest, fixed_inputs=fixed_inputs or {}, bundled=bundled
    )
    if same := _unchanged_newest(method, version):
        # How it is published follows the release, unless an organizer has put a version on top.
        if bundled and (not is_evaluator or same is not method.versions[-1]):
            return same
        version = same
    else:
        if adder:
            changed = changes.between(method.versions[-1].document if method.versions else None, version.document)
            number = len(method.versions) + 1
            audit.record(session, adder, "add-evaluator", method.name, version=number, changes=changed)
        version.method, version.added_by = method, adder
        session.add(version)
        session.flush()
    return version if candidate else accept_candidate(session, version, manifest)


def require_own_evaluator(session: Session, actor: Account, name: str) -> None:
    if evaluator := find_evaluator(session, name):
        ownership.require_own(actor, "evaluator", name, evaluator.versions)


def accept_candidate(session: Session, version: MethodVersion, manifest: MethodManifest) -> MethodVersion:
    """Give it its number, and publish its method as the manifest says. Returns the version that stands for it."""
    method = version.method
    set_publishing(session, method, manifest.publish or method.publish, manifest.about.source or None)
    if version.number is not None:
        return version
    if same := _unchanged_newest(method, version):
        discard_candidate(session, version)
        return same
    version.number, version.created_at = len(method.versions) + 1, clock.now()
    session.flush()
    session.expire(method, ["versions"])
    return version


def discard_candidate(session: Session, version: MethodVersion) -> None:
    """Drop the references to its image and program, which `diva gc` then deletes. A numbered version is left alone."""
    if version.number is not None:
        return
    for trial in session.scalars(sa.select(Run).where(Run.version_id == version.id)):
        trial.inputs = {port: file for port, file in trial.inputs.items() if port not in version.fixed_inputs}
    # A launcher's image is the platform's own, and the next entry will need it.
    owns_image = not launchers.of(version)
    version.withdrawn, version.fixed_inputs = True, {}
    users = sa.select(MethodVersion.id).where(MethodVersion.image_id == version.image_id, ~MethodVersion.is_discarded())
    if version.image and owns_image and session.scalar(users.limit(1)) is None:
        version.image.archive = None


def check_publishing(method: Method, publish: Publish, source: str | None = None) -> None:
    if publish is Publish.OPEN_SOURCE and not ((method.source if source is None else source) or method.is_evaluator):
        raise Invalid("An open-source method must say where its source is. Give `source`, or choose closed-source.")
    if publish is Publish.PRIVATE and method.is_evaluator:
        raise Invalid("An evaluator is always published. Choose open-source or closed-source.")


def set_publishing(session: Session, method: Method, publish: Publish, source: str | None = None) -> None:
    source = source and source.strip()
    check_publishing(method, publish, source)
    method.publish, method.source = publish, method.source if source is None else source
    signals.send(session, signals.RANKINGS)


def withdraw(session: Session, actor: accounts.Viewer, version: MethodVersion) -> None:
    """It answers no more calls, and those under way end. Its submissions and their scores stay."""
    version.withdrawn = True
    cancelled = queueing.cancel(session, Run.version_id == version.id, Run.lane == Lane.CALLS)
    signals.send(session, signals.RANKINGS)
    name = version.method.full_name
    audit.record(session, actor, "withdraw-version", name, version=version.number, cancelled_runs=cancelled)


def _named(session: Session, owner: str, name: str, *, evaluator: bool) -> Method | None:
    query = sa.select(Method).join(Account).where(Account.name == owner, Method.name == name)
    return session.scalar(query.where(Method.is_evaluator == evaluator))


def _unchanged_newest(method: Method, new: MethodVersion) -> MethodVersion | None:
    def content(version: MethodVersion) -> tuple[object, ...]:
        return _without_publishing(version.document), version.image_id, version.fixed_inputs

    # A restart must not put a bundled evaluator back on top of an organizer's own version of it.
    newest = next((version for version in reversed(method.versions) if version.bundled == new.bundled), None)
    return newest if newest and content(newest) == content(new) and (new.bundled or not newest.withdrawn) else None


def _without_publishing(document: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in document.items() if key not in ("publish", "source")}
