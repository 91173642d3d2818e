from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.schemas.datasets import DatasetSchema, ItemSchema
from diva_platform.serializers.links import link
from diva_platform.serializers.runs import stored_files
from diva_platform.store.database import Session
from diva_platform.store.models import DatasetVersion, Item, Json, Split


def dataset(session: Session, viewer: Viewer, version: DatasetVersion) -> Json:
    access = policy.has_dataset_access(session, viewer, version)
    return DatasetSchema.of(version, url=link("datasets", version.name), access=access)


def item(session: Session, split: Split, shown: Item, visible: set[str] | None) -> Json:
    """`visible` is the policy's answer for this split."""
    address = ("datasets", split.dataset.name, split.dataset.number, "splits", split.name, "items", shown.name)
    handed_out = {name: stored for name, stored in shown.files.items() if visible is None or name in visible}
    files = stored_files(session.store.blobs, handed_out, *address)
    # A group may be the very answer, as where a folder's name is the class.
    return ItemSchema.of(shown, group=shown.group if visible is None else None, files=files)
