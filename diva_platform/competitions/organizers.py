"""Who runs a competition: its owner, and the accounts that its manifest names."""

from diva_platform import accounts
from diva_platform.accounts import Viewer, ownership
from diva_platform.errors import Invalid
from diva_platform.manifests.model import CompetitionManifest
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Competition, CompetitionOrganizer, Split, Visibility


def replacement_warnings(actor: Viewer, competition: Competition) -> list[str]:
    if competition.owner_id == actor.id:
        return []
    owner = competition.owner.name if competition.owner else "another organizer"
    return [ownership.replaced(f"the competition {competition.name}, which {owner} added")]


def named_accounts(session: Session, manifest: CompetitionManifest) -> list[Account]:
    named = {name: accounts.find(session, name) for name in manifest.organizers}
    if unknown := [name for name, account in named.items() if account is None or name == accounts.BUNDLED]:
        raise Invalid(f"organizers: there is no account named {unknown[0]!r}. An organizer must sign up first.")
    return list(filter(None, named.values()))


def update(
    session: Session,
    actor: Viewer,
    competition: Competition,
    before: CompetitionManifest | None,
    splits_before: list[Split],
) -> list[str]:
    """Call it once the competition has its new manifest and its phases. Returns warnings."""
    manifest = competition.manifest
    warnings = _take_over(actor, competition, splits_before)
    wanted = {competition.owner_id, *(account.id for account in named_accounts(session, manifest))} - {None}
    kept = {row.account_id: row for row in competition.organizers}
    competition.organizers = [kept.get(one or 0) or CompetitionOrganizer(account_id=one) for one in wanted]
    # Naming an image that is merely on the engine would let a host look into it.
    images, earlier = set(manifest.base_images.values()), set(before.base_images.values() if before else ())
    new = set() if actor.organizer else images - earlier
    competition.hosted_images = sorted(images.intersection(competition.hosted_images) | new)
    return warnings


def _take_over(actor: Viewer, competition: Competition, splits_before: list[Split]) -> list[str]:
    """Whoever reuses the name of a host's competition by mistake must not thereby show that host a hidden split."""
    owner = competition.owner
    known = {one.account_id for one in competition.organizers}
    if actor.id in known or owner is None or owner.organizer or owner.name in competition.manifest.organizers:
        return []
    brought = (split for split in competition.splits if split not in splits_before)
    if not any(one.visibility is not Visibility.PUBLIC and one.dataset.added_by_id not in known for one in brought):
        return []
    competition.owner_id = actor.id
    return [
        f"You now own {competition.name}, because it has a hidden split that is not {owner.name}'s. "
        f"To let {owner.name} go on organizing it, list that name under `organizers`."
    ]
