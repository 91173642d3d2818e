"""A dataset's terms and public files."""

import flask

from diva_platform import datasets, policy
from diva_platform.api.context import store, viewer
from diva_platform.lookups import visible_dataset
from diva_platform.serializers import datasets as dataset_serializers
from diva_platform.site.rendering import render, rows
from diva_platform.store.models import DatasetAccess

pages = flask.Blueprint("datasets", __name__)


@pages.get("/datasets/<name>")
def dataset(name: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        version = visible_dataset(session, who, name)
        result, found = dataset_serializers.dataset(session, who, version), None
        handed_out = {split.name: split for split in version.open_splits}
        split = handed_out.get(flask.request.args.get("split", "")) or next(iter(handed_out.values()), None)
        if split and result["access"] and policy.sees_item_names(session, who, split):
            found = rows(session, datasets.items_of(split), dataset_serializers.item_serializer(session, who, split))
        pending = datasets.accesses(name).where(~DatasetAccess.approved)
        return render(
            "dataset.html",
            dataset=result,
            split=split and split.name,
            splits=list(handed_out),
            found=found,
            tables=dataset_serializers.tables(session, who, split) if split and found else {},
            accepted=who.id and session.get(DatasetAccess, (name, who.id)) is not None,
            waiting=[one.account.name for one in session.scalars(pending)] if result["owned"] else [],
        )
