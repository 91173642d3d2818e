"""Collections, and the ways of sending and fetching their files."""

import shutil
import tempfile
import zipfile
from collections.abc import Collection
from contextlib import nullcontext

import flask

from diva_platform.api.context import store, uploads_of
from diva_platform.api.downloads import send_stored
from diva_platform.divaservices import collections, documents, downloads, uploads
from diva_platform.divaservices.errors import invalid_as
from diva_platform.divaservices.links import link
from diva_platform.divaservices.routes import Routes, caller, json_body
from diva_platform.errors import Invalid
from diva_platform.settings import MEGABYTE
from diva_platform.store import space
from diva_platform.store.models import CollectionFile, Json

# `routes` is also served at the server's root, and `transfers` only below /api/v2.
routes = Routes("collections", __name__)
transfers = Routes("transfers", __name__)
# JSON is read into memory whole.
MAX_JSON_MB = 128


@routes.get("/collections")
def list_collections() -> Json:
    who = caller()
    with store().read() as session:
        names = collections.own_names(session, who)
    return {"collections": [{"collection": {"name": name, "url": link("collections", name)}} for name in names]}


@routes.post("/collections")
@transfers.post("/upload")
def create() -> Json:
    who, upload = caller(), _upload()
    with store().read() as session:
        name = collections.new_name(session, who, upload["name"])
    files = _stored_files(upload, who.id, ())
    with store().write() as session:
        collections.create(session, who, name, files)
    return {"collection": name}


@routes.put("/collections/<name>")
@transfers.put("/upload/<name>")
def add_files(name: str) -> Json:
    who = caller()
    with store().read() as session:
        collection = collections.get(session, who, name, to_use=True)
        taken = collections.files_of(session, collection)
    files = _stored_files(_upload(), collection.account_id, taken)
    with store().write() as session:
        collections.add(session, collections.get(session, who, name, to_use=True), files)
    return {"status": 200}


@routes.get("/collections/<name>")
def describe(name: str) -> Json:
    contents = _contents(name)
    files = [
        {"identifier": f"{name}/{row.name}", "url": link("files", name, "original", row.name), "options": row.options}
        for row in contents.files.values()
    ]
    code, message = (200, "Ready") if contents.percentage == 100 else (110, "Its jobs have not all ended")
    state = {"statusCode": code, "statusMessage": message, "percentage": contents.percentage, "totalFiles": len(files)}
    return state | {"files": [{"file": file} for file in files]}


@routes.delete("/collections/<name>")
@routes.delete("/collections/<name>/<file>")
def delete(name: str, file: str | None = None) -> str:
    collections.delete(store(), caller(), name, file)
    return ""


@routes.get("/collections/<name>/zip")
def get_zip(name: str) -> flask.Response:
    files = _contents(name).files.values()
    # The response closes the file, which deletes it.
    packed = tempfile.TemporaryFile(dir=store().settings.scratch)  # noqa: SIM115
    with zipfile.ZipFile(packed, "w") as archive:
        for row in files:
            # A blob's modification time shows when anyone first stored that content, so it is left out.
            with (
                store().blobs.path(row.file["sha256"]).open("rb") as content,
                archive.open(row.name, "w", force_zip64=row.file["size"] > zipfile.ZIP64_LIMIT) as member,
            ):
                shutil.copyfileobj(content, member)
    packed.seek(0)
    return flask.send_file(packed, as_attachment=True, download_name="data.zip")


@transfers.get("/files/<name>/original/<file>")
def get_file(name: str, file: str) -> flask.Response:
    who = caller()
    with store().read() as session:
        row = collections.get_file(session, who, name, file)
    return send_stored(store().blobs, row.file)


def _contents(name: str) -> collections.Contents:
    who = caller()
    with store().read() as session:
        return collections.contents(session, who, name)


def _upload() -> Json:
    """Returns the collection's `name`, with the `files` of a JSON body or the `parts` of a form."""
    with invalid_as("ValidationError"):
        if flask.request.mimetype != "multipart/form-data":
            max_bytes = int(min(MAX_JSON_MB, store().settings.max_upload_mb) * MEGABYTE)
            return documents.load_with(uploads.UploadSchema(), json_body(max_bytes)) | {"parts": []}
        if not (parts := uploads_of("file")):
            raise Invalid("file: the form needs a file in this part.")
        return {"name": flask.request.form.get("name"), "files": [], "parts": parts}


def _stored_files(upload: Json, account_id: int | None, taken: Collection[str]) -> list[CollectionFile]:
    space.require_room(store().settings, flask.request.content_length or 0)
    with store().scratch_folder() as scratch, invalid_as("ValidationError"):
        incoming = uploads.Incoming(scratch, downloads.Downloader.from_settings(store().settings), taken)
        has_urls = any(entry["type"] in uploads.FETCHED_TYPES for entry in upload["files"])
        with downloads.slot(caller().id) if has_urls else nullcontext():
            for entry in upload["files"]:
                incoming.add_entry(entry)
        for part in upload["parts"]:
            incoming.add(part.name, part.path)
        return collections.store_files(store(), account_id, incoming.files)
