"""Files as JSON describes them, and the replies that are not JSON."""

from diva_platform.schemas.base import ReplySchema, boolean, hex_hash, integer, list_of, map_of, nested, string, uri
from diva_platform.store.models import Json


class StoredFileSchema(ReplySchema):
    name = string()
    sha256 = hex_hash()
    size = integer("In bytes. For a folder, that of all its files.")
    folder = boolean(optional=True)


class DownloadSchema(ReplySchema):
    url = uri()
    name = string()
    sha256 = hex_hash()
    size = integer("In bytes. For a folder, that of all its files.")
    media_type = string("Only a file has it.", optional=True)
    files = map_of(nested(lambda: DownloadSchema()), "By path. Only a folder has them.", optional=True)


class FolderListingSchema(ReplySchema):
    files = list_of(string(), "The paths of the folder's files.")


class UploadedFilesSchema(ReplySchema):
    files = list_of(StoredFileSchema)


class MissingFilesSchema(ReplySchema):
    sha256 = list_of(hex_hash())


def _reply(description: str, content: Json) -> Json:
    return {"description": description, "content": {kind: {"schema": schema} for kind, schema in content.items()}}


def text(*media_types: str) -> dict[int, Json]:
    return {200: _reply("OK", {kind: {"type": "string"} for kind in media_types})}


BINARY = {"type": "string", "format": "binary"}
_ANY_FILE = {"application/octet-stream": BINARY, "*/*": BINARY}
_NOT_MODIFIED = {"description": "The file is the one that `If-None-Match` names."}
_PARTS = {206: _reply("The bytes that `Range` asked for.", _ANY_FILE), 304: _NOT_MODIFIED}

MAX_STEM = 500
STEM = {
    "in": "query",
    "name": "stem",
    "schema": {"type": "string", "maxLength": MAX_STEM},
    "description": "Have a browser save the file under this name, with its own extension.",
}

# These are the `responses` of an operation.
FILE = {200: _reply("The file, with the media type of its name.", _ANY_FILE), **_PARTS}
FILE_OR_FOLDER = FILE | {
    200: _reply(
        "The file, with the media type of its name. For a folder, the list of its files.",
        _ANY_FILE | {"application/json": {"anyOf": [FolderListingSchema, BINARY]}},
    )
}
TILE = {200: _reply("The tile.", {"image/webp": BINARY}), 304: _NOT_MODIFIED}
# A generated client knows only the second type.
ZIP = {200: _reply("The ZIP.", {"application/zip": BINARY, "application/octet-stream": BINARY})}
HTML = text("text/html")
PLAIN_TEXT = text("text/plain")
EXPLORER_FILE = text("text/javascript", "text/css") | _PARTS
