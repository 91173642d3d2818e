from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.serializers.common import link, moment
from diva_platform.serializers.runs import stored_file
from diva_platform.store.database import Session
from diva_platform.store.models import DatasetVersion, Item, Json, Split


def dataset(session: Session, viewer: Viewer, version: DatasetVersion) -> Json:
    # The manifest itself is not shown: its patterns and lists may name hidden items.
    manifest = version.manifest
    return {
        "kind": "dataset",
        "name": version.name,
        "version": version.number,
        "url": link("datasets", version.name),
        "description": manifest.about.description,
        "authors": manifest.about.authors,
        "licence": manifest.about.licence,
        "citation": manifest.about.citation,
        "terms": manifest.terms,
        "approval": manifest.approval,
        "access": policy.has_dataset_access(session, viewer, version),
        "splits": [
            {"name": split.name, "visibility": split.visibility, "items": split.item_count} for split in version.splits
        ],
        "created_at": moment(version.created_at),
    }


def item(session: Session, split: Split, shown: Item, visible: set[str] | None) -> Json:
    """`visible` is the policy's answer for this split."""
    address = (
        "datasets",
        split.dataset.name,
        split.dataset.number,
        "splits",
        split.name,
        "items",
        shown.name,
    )
    files = {
        name: stored_file(session.store.blobs, stored, *address, name)
        for name, stored in shown.files.items()
        if visible is None or name in visible
    }
    # A group may be the very answer, as where a folder's name is the class.
    return {"name": shown.name, "group": shown.group if visible is None else None, "files": files}
