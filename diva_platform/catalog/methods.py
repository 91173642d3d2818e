"""Methods and evaluators, and their versions."""

import sqlalchemy as sa

from diva_platform import accounts
from diva_platform.errors import Gone, Invalid, NotFound
from diva_platform.manifests.loading import to_json
from diva_platform.manifests.model import MethodManifest, Publish
from diva_platform.store import audit, signals
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Files, Method, MethodVersion


def find(session: Session, owner: str, name: str, *, evaluator: bool = False) -> Method | None:
    query = sa.select(Method).join(Account).where(Account.name == owner, Method.name == name)
    return session.scalar(query.where(Method.is_evaluator == evaluator))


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
) -> MethodVersion:
    """The next version, or the newest one if nothing has changed."""
    is_evaluator = manifest.kind == "evaluator"
    if is_evaluator:
        owner = accounts.bundled(session)
    method = find(session, owner.name, manifest.name, evaluator=is_evaluator)
    if method is None:
        method = Method(owner=owner, name=manifest.name, is_evaluator=is_evaluator, publish=Publish.PRIVATE)
        session.add(method)
    content = (_without_publishing(to_json(manifest)), image_id, fixed_inputs or {})
    # A restart must not put a bundled evaluator back on top of an organizer's own version of it.
    newest = next((version for version in reversed(method.versions) if version.bundled == bundled), None)
    unchanged = newest and content == (
        _without_publishing(newest.document),
        newest.image_id,
        newest.fixed_inputs,
    )
    if newest and unchanged and bundled:
        return newest
    set_publishing(session, method, manifest.publish or method.publish, manifest.about.source or None)
    if newest and unchanged and not newest.withdrawn:
        return newest
    version = MethodVersion(
        number=len(method.versions) + 1,
        document=to_json(manifest),
        image_id=image_id,
        digest=digest,
        fixed_inputs=fixed_inputs or {},
        bundled=bundled,
    )
    method.versions.append(version)
    session.flush()
    return version


def set_publishing(session: Session, method: Method, publish: Publish, source: str | None = None) -> None:
    method.source = method.source if source is None else source
    if publish is Publish.OPEN_SOURCE and not (method.source or method.is_evaluator):
        raise Invalid("An open-source method must say where its source is. Give `source`, or choose closed-source.")
    if publish is Publish.PRIVATE and method.is_evaluator:
        raise Invalid("An evaluator is always published. Choose open-source or closed-source.")
    method.publish = publish
    signals.send(session, signals.RANKINGS)


def withdraw(session: Session, actor: accounts.Viewer, version: MethodVersion) -> None:
    """It answers no more calls. Its submissions and their scores stay."""
    version.withdrawn = True
    signals.send(session, signals.RANKINGS)
    audit.record(session, actor, "withdraw-version", version.method.full_name, version=version.number)


def _without_publishing(document: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in document.items() if key not in ("publish", "source")}
