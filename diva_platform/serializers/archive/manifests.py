"""The manifests as an archive holds them, without what is not to be published."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sqlalchemy as sa

from diva_platform.competitions import adding
from diva_platform.manifests.model import CompetitionManifest, DatasetManifest, MethodManifest, Source
from diva_platform.policy.archives import ArchivePolicy
from diva_platform.store.database import Session
from diva_platform.store.models import Competition, DatasetVersion, Item, MethodVersion, Split

NOT_PUBLISHED = "not-published"
# How a closed-source evaluator is called, which tells nothing of its code.
_OUTSIDE = ("name", "mode", "inputs", "outputs", "limits", "publish", "worst", "checks_results", "checks_against")


def competition(shown: Competition) -> CompetitionManifest:
    """With the deadlines in force. Only the names of base images are public."""
    manifest = adding.manifest_in_force(shown)
    return replace(manifest, base_images=dict.fromkeys(manifest.base_images, NOT_PUBLISHED))


def evaluator(rules: ArchivePolicy, version: MethodVersion) -> MethodManifest:
    # The method says how it is published now, and the manifest only how it was when that version was added.
    manifest, method = replace(version.manifest, publish=version.method.publish), version.method
    if rules.holds_inside(version):
        return replace(manifest, about=replace(manifest.about, source=method.source))
    shown = {key: getattr(manifest, key) for key in _OUTSIDE}
    return type(manifest)(**shown, image=NOT_PUBLISHED, about=replace(manifest.about, source=""))


def dataset(session: Session, rules: ArchivePolicy, version: DatasetVersion, used: Sequence[Split]) -> DatasetManifest:
    """`root` is a folder of the organizer's, and `sources` and `groups` may name the items and groups of any split."""
    splits = [split for split in used if rules.holds_patterns(session, split)]
    sources = tuple(source for split in splits for source in _sources(session, split))
    in_splits = Item.split_id.in_([split.id for split in splits])
    present = set(session.scalars(sa.select(Item.group).where(in_splits).distinct()))
    groups = {written: group for written, group in version.manifest.groups.items() if group in present}
    return replace(version.manifest, root=None, sources=sources, groups=groups)


def _sources(session: Session, split: Split) -> Iterator[Source]:
    """Those that give this split its items, narrowed to it."""
    sources = [source for source in split.dataset.manifest.sources if source.split in (None, split.name)]
    is_listing = any(source.items for source in sources)
    names = set(session.scalars(sa.select(Item.name).where(Item.split_id == split.id))) if is_listing else set()
    for source in sources:
        items = source.items and tuple(name for name in source.items if name in names)
        if items != ():
            yield replace(source, split=split.name, items=items)
