"""Uploading a folder, seeing how it falls into items, and making or correcting a dataset from it."""

from dataclasses import replace

import flask
from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate

from diva_platform import datasets, policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import store, upload, viewer
from diva_platform.api.datasets import SHA256, added_reply, editable_dataset
from diva_platform.api.fields import binary, text
from diva_platform.api.manifests import manifest_of
from diva_platform.catalog import tasks
from diva_platform.competitions import phase_actions, task_files
from diva_platform.datasets import arranging, corrections, folders, new_versions
from diva_platform.errors import Invalid, NotFound
from diva_platform.files import dataset_guess
from diva_platform.manifests.model import DatasetManifest
from diva_platform.schemas.datasets import AddedDatasetSchema
from diva_platform.schemas.setup import CorrectionSchema, DatasetPreviewSchema, FolderSchema
from diva_platform.serializers import setup as serializers
from diva_platform.store.models import DatasetVersion, Json

routes = Blueprint(
    "folders",
    __name__,
    url_prefix="/api/folders/<folder>",
    description="The caller's own uploads, under any name, from which datasets are made. They are kept for a day.",
)
_MAX_NAME_LENGTH = 200


class FilesFormSchema(Schema):
    file = fields.List(binary("A file."))
    path = fields.List(text(description="For each file in turn, its path in the folder. By default, its name."))


class ZipSchema(Schema):
    name = text(required=True)
    pieces = fields.List(
        fields.String(validate=SHA256),
        required=True,
        validate=validate.Length(1, 10_000),
        metadata={"description": "The hashes of the ZIP's pieces in order, each sent to /api/files."},
    )


class DivisionSchema(Schema):
    split = text(required=True)
    into = text(required=True)
    percent = fields.Integer(required=True, validate=validate.Range(1, 99))


class MakingSchema(Schema):
    manifest = fields.Dict(required=True)
    based_on = fields.Integer(
        load_default=0,
        validate=validate.Range(0, 10**6),
        metadata={
            "description": "The dataset's newest version, whose files are kept unless replaced. 0 for a new one."
        },
    )
    afresh = fields.Boolean(load_default=False, metadata={"description": "Keep no file of that version."})


class PreviewRequestSchema(MakingSchema):
    tasks = fields.List(text(), load_default=[], validate=validate.Length(max=100))
    guess = fields.Boolean(
        load_default=False, metadata={"description": "Guess `sources` from the tasks and the paths."}
    )
    divide = fields.Nested(
        DivisionSchema, metadata={"description": "Move a share of a split's items into a new split."}
    )
    leave_out_incomplete = fields.Boolean(
        load_default=False, metadata={"description": "List in `sources` only the items that have all their files."}
    )


class CorrectingSchema(Schema):
    dataset = text(required=True)
    dry_run = fields.Boolean(load_default=False, metadata={"description": "Only say what would change."})


@routes.get("")
@routes.response(200, FolderSchema)
def get_folder(folder: str) -> Json:
    """How much has been uploaded."""
    return serializers.folder(folders.listings(store(), _host(folder), folder))


@routes.delete("")
@routes.response(200, FolderSchema)
def clear_folder(folder: str) -> Json:
    """Remove its files."""
    folders.clear(store(), _host(folder), folder)
    return serializers.folder([])


@routes.post("/files")
@routes.doc(requestBody={"content": {"multipart/form-data": {"schema": FilesFormSchema}}})
@routes.response(204)
def add_folder_files(folder: str) -> None:
    """Add files. One replaces an earlier file of the same path, so a request may be repeated."""
    who, request = _host(folder), flask.request
    uploads = [upload(file) for file in request.files.getlist("file")]
    paths = request.form.getlist("path") or [one.name for one in uploads]
    if len(paths) != len(uploads):
        raise Invalid(f"There are {len(uploads)} files and {len(paths)} paths. Give each file one path.")
    folders.add_files(store(), who, folder, {path: one.path for path, one in zip(paths, uploads, strict=True)})


@routes.post("/zip")
@routes.arguments(ZipSchema)
@routes.response(204)
def add_folder_zip(body: Json, folder: str) -> None:
    """Add the files of a ZIP."""
    folders.add_zip(store(), _host(folder), folder, body["name"], body["pieces"])


@routes.post("/preview")
@routes.arguments(PreviewRequestSchema)
@routes.response(200, DatasetPreviewSchema)
def preview_dataset(body: Json, folder: str) -> Json:
    """How the files fall into items, and what the tasks would miss. It changes nothing."""
    uploaded = folders.listing(store(), _host(folder), folder)
    with store().read() as session:
        roles = task_files.roles(session, [tasks.get(session, name).manifest for name in body["tasks"]])
    # A manifest is not valid without a source, and the guess is about to replace this one.
    stand_in = {"sources": [{"files": {"any": "{split}/{item}"}}], "root": None} if body["guess"] else {}
    manifest = manifest_of(DatasetManifest, body["manifest"] | stand_in)
    base = _base(manifest, body)
    if body["guess"]:
        files, blobs = arranging.files_for(store(), uploaded, base, None), store().blobs
        sources, groups = dataset_guess.guess(files, roles, lambda path: blobs.path(files[path]["sha256"]))
        manifest = replace(manifest, sources=tuple(sources), groups=groups)
    arranged = arranging.rearrange(store(), manifest, uploaded, base)
    if body["leave_out_incomplete"]:
        arranged = arranging.rearrange(store(), arranging.without_incomplete(arranged), uploaded, base)
    if "divide" in body:
        arranged = arranging.rearrange(store(), arranging.divide(arranged, **body["divide"]), uploaded, base)
    return serializers.preview(arranged, roles)


@routes.post("/dataset")
@routes.arguments(MakingSchema)
@routes.response(201, AddedDatasetSchema)
def make_dataset(body: Json, folder: str) -> Json:
    """Make a dataset or its next version, and empty the folder. A new one is a draft, as is a draft's next version."""
    who, manifest = _host(folder), manifest_of(DatasetManifest, body["manifest"])
    with store().read() as session:
        new_versions.require_newest(session, manifest.name, body["based_on"])
        draft = newest.draft if (newest := datasets.find(session, manifest.name)) else True
    base = _base(manifest, body)
    arranged = arranging.rearrange(store(), manifest, folders.listing(store(), who, folder), base)
    added = arranging.add(
        store(), who, arranged, base, phase_actions.check_may_publish, draft=draft, based_on=body["based_on"]
    )
    folders.clear(store(), who, folder)
    return added_reply(added)


@routes.post("/correction")
@routes.arguments(CorrectingSchema)
@routes.response(200, CorrectionSchema)
def correct_dataset(body: Json, folder: str) -> Json:
    """Make a dataset's next version, in which these files replace those of the same names, and empty the folder."""
    who, version = _host(folder), editable_dataset(body["dataset"], "correct it")
    planned = corrections.plan(store(), version, folders.listing(store(), who, folder))
    if body["dry_run"]:
        return serializers.correction(planned, None)
    added = corrections.apply(store(), who, version, planned, phase_actions.check_may_publish)
    folders.clear(store(), who, folder)
    return serializers.correction(planned, added_reply(added))


def _host(folder: str) -> Viewer:
    policy.require_host(who := viewer(), "upload a dataset")
    if len(folder) > _MAX_NAME_LENGTH:
        raise NotFound(f"A folder's name has {_MAX_NAME_LENGTH} letters at most.")
    return who


def _base(manifest: DatasetManifest, body: Json) -> DatasetVersion | None:
    """The version whose files are kept."""
    if body["afresh"] or not body["based_on"]:
        return None
    version = editable_dataset(manifest.name, "change it")
    with store().read() as session:
        new_versions.require_newest(session, manifest.name, body["based_on"])
    return version
