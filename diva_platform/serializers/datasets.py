from collections.abc import Callable

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.datasets import hosted_files, whole_tables
from diva_platform.schemas.datasets import DatasetSchema, ItemSchema
from diva_platform.serializers.links import link
from diva_platform.serializers.runs import stored_files
from diva_platform.settings import GIGABYTE
from diva_platform.store.database import Session
from diva_platform.store.models import DatasetVersion, Item, Json, Split


def dataset(session: Session, viewer: Viewer, version: DatasetVersion) -> Json:
    access = policy.has_dataset_access(session, viewer, version)
    return DatasetSchema.of(
        version, url=link("datasets", version.name), access=access, owned=policy.edits_dataset(session, viewer, version)
    )


def item_serializer(session: Session, viewer: Viewer, split: Split) -> Callable[[Item], Json]:
    """Asks the policy once for the whole split. The viewer must be one who may see the items' names."""
    visible = policy.visible_files(session, viewer, split)
    address = ("datasets", split.dataset.name, split.dataset.number, "splits", split.name, "items")

    def serialize(item: Item) -> Json:
        handed_out = {name: stored for name, stored in item.files.items() if visible is None or name in visible}
        files = stored_files(session.store.blobs, handed_out, *address, item.name)
        # A group may be the answer itself, as where a folder's name is the class.
        return ItemSchema.of(item, group=item.group if visible is None else None, files=files)

    return serialize


def tables(session: Session, viewer: Viewer, split: Split) -> dict[str, str]:
    offered = whole_tables.offered(session, split, policy.visible_files(session, viewer, split))
    address = ("datasets", split.dataset.name, split.dataset.number, "splits", split.name, "tables")
    return {table.name: link(*address, table.name) for table in offered}


def storage(session: Session, viewer: Viewer) -> Json:
    if viewer.organizer:
        return {"used_bytes": None, "limit_bytes": None}
    limit = int(session.store.settings.max_host_storage_gb * GIGABYTE)
    return {"used_bytes": hosted_files.used_bytes(session, viewer), "limit_bytes": limit}
