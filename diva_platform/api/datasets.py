from functools import partial

import flask
from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate

from diva_platform import accounts, datasets, policy
from diva_platform.accounts import ownership
from diva_platform.api.context import store, upload, viewer
from diva_platform.api.downloads import send_made, send_stored, send_zip
from diva_platform.api.fields import binary, text
from diva_platform.api.manifests import YAML, manifest_of, send_yaml
from diva_platform.api.paging import PageSchema, paged
from diva_platform.competitions import phase_actions
from diva_platform.datasets import hosted_files, new_versions, pictures, removal, whole_tables
from diva_platform.errors import Forbidden, NotFound
from diva_platform.lookups import own_dataset, visible_dataset, visible_split
from diva_platform.manifests.loading import to_json
from diva_platform.manifests.model import DatasetManifest
from diva_platform.schemas.datasets import (
    AccessPageSchema,
    AccessSchema,
    AddedDatasetSchema,
    DatasetPageSchema,
    DatasetSchema,
    ItemPageSchema,
)
from diva_platform.schemas.files import FILE, STEM, ZIP, MissingFilesSchema, UploadedFilesSchema
from diva_platform.schemas.setup import DeletedSchema, EditedDatasetSchema, StorageSchema
from diva_platform.serializers import dataset_zip
from diva_platform.serializers import datasets as serializers
from diva_platform.store.models import DatasetVersion, Json, Visibility

routes = Blueprint("datasets", __name__, url_prefix="/api", description="Items in splits.")
MAX_LISTING_BYTES = 256 * 2**20
SHA256 = validate.Regexp(r"[0-9a-f]{64}\Z")
_FILE_NAME = validate.Regexp(r"(?!\.\.?\Z)[^/\\\x00-\x1f\ud800-\udfff]{1,200}\Z", error="This cannot be a file's name.")


class NewFileSchema(Schema):
    name = fields.String(required=True, validate=_FILE_NAME)
    sha256 = fields.String(required=True, validate=SHA256)
    size = fields.Integer(required=True, validate=validate.Range(min=0))
    alias = fields.String(
        validate=validate.Length(max=1000),
        metadata={"description": "For a file cut from a table: the id by which a table of results names its item."},
    )


class NewItemSchema(Schema):
    split = fields.String(required=True, validate=_FILE_NAME)
    name = fields.String(required=True, validate=_FILE_NAME)
    group = text(load_default=None)
    files = fields.Dict(keys=fields.String(validate=_FILE_NAME), values=fields.Nested(NewFileSchema), required=True)


class NewDatasetSchema(Schema):
    manifest = fields.Dict(required=True)
    items = fields.List(
        fields.Nested(NewItemSchema), required=True, validate=validate.Length(1, new_versions.MAX_ITEMS)
    )
    draft = fields.Boolean(
        load_default=False, metadata={"description": "Hide it from outsiders until a published competition uses it."}
    )


class HashesSchema(Schema):
    sha256 = fields.List(fields.String(validate=SHA256), required=True, validate=validate.Length(max=10_000))


class UploadSchema(Schema):
    file = fields.List(binary("A file of a dataset."))


class SplitQuerySchema(Schema):
    split = text(load_default=None, metadata={"description": "By default, every split that is not hidden."})


class OpeningSchema(Schema):
    visibility = fields.String(required=True, validate=validate.OneOf(["inputs-public", "public"]))
    force = fields.Boolean(load_default=False, metadata={"description": "Even if a phase on it is not over."})


@routes.post("/files/missing")
@routes.arguments(HashesSchema)
@routes.response(200, MissingFilesSchema)
def find_missing_files(body: Json) -> Json:
    """Which of a dataset's files are yet to be uploaded, or damaged on the server."""
    policy.require_host(who := viewer(), "upload a dataset")
    blobs, present = store().blobs, hosted_files.present(store(), who, body["sha256"])
    return {"sha256": [sha256 for sha256 in body["sha256"] if not (sha256 in present and blobs.is_sound(sha256))]}


@routes.post("/files")
@routes.doc(requestBody={"content": {"multipart/form-data": {"schema": UploadSchema}}})
@routes.response(201, UploadedFilesSchema)
def upload_files() -> Json:
    """Upload files of a dataset, each in a form field `file`."""
    policy.require_host(who := viewer(), "upload a dataset")
    uploads = map(upload, flask.request.files.getlist("file"))
    return {"files": hosted_files.put(store(), who, [(one.name, one.path) for one in uploads])}


@routes.post("/datasets")
@routes.doc(requestBody={"required": True, "content": {"application/json": {"schema": NewDatasetSchema}}})
@routes.response(201, AddedDatasetSchema)
def add_dataset() -> Json:
    """Add a dataset, or its next version, from files that have been uploaded."""
    policy.require_host(who := viewer(), "add a dataset")
    flask.request.max_content_length = MAX_LISTING_BYTES
    body = routes.ARGUMENTS_PARSER.parse(NewDatasetSchema(), location="json")
    manifest = manifest_of(DatasetManifest, body["manifest"])
    items = [new_versions.NewItem(**item) for item in body["items"]]
    added = new_versions.add(store(), who, manifest, items, phase_actions.check_may_publish, draft=body["draft"])
    return added_reply(added)


def added_reply(added: DatasetVersion) -> Json:
    who, remarks = viewer(), pictures.warnings(store(), added)
    with store().read() as session:
        warnings = ownership.warnings(who, "dataset", added.name, datasets.versions_of(session, added.name))
        shown = datasets.get(session, added.name, added.number)
        return serializers.dataset(session, who, shown) | {"warnings": warnings + remarks}


def editable_dataset(name: str, act: str) -> DatasetVersion:
    """The newest version. Its manifest may name hidden items, and its next version would have its files."""
    who = viewer()
    with store().read() as session:
        if not policy.edits_dataset(session, who, dataset := own_dataset(session, who, name, act)):
            raise Forbidden(f"Version {dataset.number} of {name} was added by someone else, who alone may {act}.")
        return dataset


@routes.get("/storage")
@routes.response(200, StorageSchema)
def get_storage() -> Json:
    """The room that the caller's datasets take."""
    policy.require_host(who := viewer(), "store datasets")
    with store().read() as session:
        return serializers.storage(session, who)


@routes.get("/datasets/<name>/manifest")
@routes.response(200, EditedDatasetSchema)
def get_dataset_manifest(name: str) -> Json:
    """For its owner: the manifest of its newest version."""
    dataset = editable_dataset(name, "read its manifest")
    return {"manifest": to_json(dataset.manifest), "version": dataset.number}


@routes.get("/datasets/<name>/manifest.yaml")
@routes.doc(responses=YAML)
def download_dataset_manifest(name: str) -> flask.Response:
    """The same, as a file for `diva add`."""
    return send_yaml(f"{name}-dataset.yaml", editable_dataset(name, "read its manifest").manifest)


@routes.delete("/datasets/<name>")
@routes.response(200, DeletedSchema)
def delete_dataset(name: str) -> Json:
    """For its owner: delete all its versions, if no competition uses one."""
    who = viewer()
    with store().read() as session:
        own_dataset(session, who, name, "delete it")
    removal.delete(store(), who, name)
    return {"deleted": name}


@routes.get("/datasets")
@routes.arguments(PageSchema, location="query")
@routes.response(200, DatasetPageSchema)
def list_datasets(paging: Json) -> Json:
    """The newest version of each dataset."""
    who = viewer()
    with store().read() as session:
        newest = datasets.newest_of_each(policy.visible_datasets(who))
        return paged(session, "datasets", newest, paging, partial(serializers.dataset, session, who))


@routes.get("/datasets/<name>")
@routes.get("/datasets/<name>/<int(max=1000000):version>", endpoint="get_dataset_version")
@routes.response(200, DatasetSchema)
def get_dataset(name: str, version: int | None = None) -> Json:
    """Its splits and terms."""
    who = viewer()
    with store().read() as session:
        return serializers.dataset(session, who, visible_dataset(session, who, name, version))


@routes.get("/datasets/<name>/splits/<split>/items")
@routes.get("/datasets/<name>/<int(max=1000000):version>/splits/<split>/items", endpoint="list_items_of_version")
@routes.arguments(PageSchema, location="query")
@routes.response(200, ItemPageSchema)
def list_items(paging: Json, name: str, split: str, version: int | None = None) -> Json:
    """The items of a split that is not hidden, with the files that it hands out."""
    who = viewer()
    with store().read() as session:
        found = visible_split(session, who, name, version, split)
        items = paged(
            session, "items", datasets.items_of(found), paging, serializers.item_serializer(session, who, found)
        )
        return items | {"tables": serializers.tables(session, who, found)}


@routes.get("/datasets/<name>/<int(max=1000000):version>/splits/<split>/items/<item>/<file>")
@routes.doc(parameters=[STEM], responses=FILE)
def get_item_file(name: str, version: int, split: str, item: str, file: str) -> flask.Response:
    """One file of an item."""
    who = viewer()
    with store().read() as session:
        found = visible_split(session, who, name, version, split)
        visible = policy.visible_files(session, who, found)
        files = datasets.item_of(session, found, item).files
    return send_stored(store().blobs, files.get(file) if visible is None or file in visible else None)


@routes.get("/datasets/<name>/<int(max=1000000):version>/splits/<split>/tables/<table>")
@routes.doc(responses={200: FILE[200]})
def get_split_table(name: str, version: int, split: str, table: str) -> flask.Response:
    """A split's truth as one file, or only the ids and classes where the truth is hidden. Its items list the names."""
    who = viewer()
    with store().read() as session:
        found = visible_split(session, who, name, version, split)
        offered = whole_tables.offered(session, found, policy.visible_files(session, who, found))
    if not (wanted := next((one for one in offered if one.name == table), None)):
        raise NotFound("There is no such file that you may see.")
    return send_made(partial(whole_tables.joined, store(), found, wanted), table)


@routes.get("/datasets/<name>/<int(max=1000000):version>/files.zip")
@routes.arguments(SplitQuerySchema, location="query")
@routes.doc(responses=ZIP)
def download_dataset(query: Json, name: str, version: int) -> flask.Response:
    """All the files that its splits hand out, as SPLIT/FILE/ITEM.EXTENSION."""
    who = viewer()
    with store().read() as session:
        dataset = visible_dataset(session, who, name, version)
        wanted = [query["split"]] if query["split"] else [split.name for split in dataset.open_splits]
        if not wanted:
            raise Forbidden(f"All of {name} is hidden.")
        splits = [visible_split(session, who, name, version, split) for split in wanted]
        files = {split: policy.visible_files(session, who, split) for split in splits}
        tables = {split: whole_tables.offered(session, split, files[split]) for split in splits}
    return send_zip(dataset_zip.stream(store(), dataset, files, tables), f"{name}.zip")


@routes.post("/datasets/<name>/splits/<split>/open")
@routes.arguments(OpeningSchema)
@routes.response(200, DatasetSchema)
def open_split(body: Json, name: str, split: str) -> Json:
    """Hand out a hidden split's inputs, or all of it. This cannot be undone."""
    who = viewer()
    with store().write() as session:
        dataset = own_dataset(session, who, name, "open a split")
        phase_actions.open_split(session, who, dataset, split, Visibility(body["visibility"]), force=body["force"])
        return serializers.dataset(session, who, dataset)


@routes.post("/datasets/<name>/access")
@routes.response(200, DatasetSchema)
def accept_terms(name: str) -> Json:
    """Accept a dataset's terms, and ask for approval where it needs that."""
    policy.require_account(who := viewer())
    with store().write() as session:
        dataset = visible_dataset(session, who, name)
        datasets.accept_terms(session, who, dataset)
        return serializers.dataset(session, who, dataset)


@routes.get("/datasets/<name>/access")
@routes.arguments(PageSchema, location="query")
@routes.response(200, AccessPageSchema)
def list_access(paging: Json, name: str) -> Json:
    """Who has accepted the terms."""
    who = viewer()
    with store().read() as session:
        own_dataset(session, who, name, "see who has accepted its terms")
        return paged(session, "accounts", datasets.accesses(name), paging, AccessSchema.of)


@routes.put("/datasets/<name>/access/<account>")
@routes.response(200, AccessSchema)
def approve_access(name: str, account: str) -> Json:
    """Approve an account that has accepted the terms."""
    who, dataset = viewer(), editable_dataset(name, "approve access to it")
    with store().write() as session:
        return AccessSchema.of(datasets.approve_access(session, who, dataset, accounts.get(session, account).id))
