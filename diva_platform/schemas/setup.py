"""The replies that serve to set up a competition."""

from diva_platform.schemas.base import ReplySchema, anything, boolean, integer, list_of, map_of, nested, string
from diva_platform.schemas.datasets import AddedDatasetSchema

_KEYS = "A manifest, as /api/manifest-schema.json describes."


class ManifestsSchema(ReplySchema):
    manifests = list_of(map_of(anything(), _KEYS))
    yaml = string(optional=True)


class EditedCompetitionSchema(ReplySchema):
    manifest = map_of(anything(), _KEYS)
    revision = string("Send it with a change, so that this undoes nobody else's.")


class EditedDatasetSchema(ReplySchema):
    manifest = map_of(anything(), _KEYS)
    version = integer()


class DeletedSchema(ReplySchema):
    deleted = string("Its name.")


class StorageSchema(ReplySchema):
    used_bytes = integer("Null for an organizer of the whole server, who has no limit.", null=True)
    limit_bytes = integer(null=True)


class FolderSchema(ReplySchema):
    files = integer("How many it has.")
    size = integer("In bytes.")
    replaced = integer("How many took the place of a different file of the same path.")


class LinesSchema(ReplySchema):
    total = integer()
    first = list_of(string(), "Up to 200 of them.")


class PreviewItemSchema(ReplySchema):
    name = string()
    group = string(null=True)
    files = map_of(string(), "Where each comes from, by the name that the dataset gives to it.")


class PreviewSplitSchema(ReplySchema):
    name = string()
    items = integer("How many it has.")
    groups = map_of(integer(), "The number of items, by group.")
    examples = list_of(PreviewItemSchema, "Up to 50 items, the incomplete ones first.")


class DatasetPreviewSchema(ReplySchema):
    manifest = map_of(
        anything(), "The one that was sent, guessed or divided. Null if none could be guessed.", null=True
    )
    has_paths = boolean("False if an earlier version's items are kept, and its mapping cannot be changed.")
    splits = list_of(PreviewSplitSchema)
    unmatched = nested(LinesSchema, "The files that no pattern matches.")
    incomplete = integer("How many items lack a file.")
    problems = nested(LinesSchema, "While there is one, no dataset can be made.")
    warnings = list_of(string())


class FileChangeSchema(ReplySchema):
    split = string()
    item = string()
    file = string("The name that the dataset gives to it.")
    source = string("The uploaded file, or its row.")


class CorrectionSchema(ReplySchema):
    changed = integer("How many of the items' files differ.")
    changes = list_of(FileChangeSchema, "Up to 200 of them.")
    unchanged = integer("How many were uploaded, and are the same.")
    unmatched = nested(LinesSchema, "What matches no item, with the reason.")
    dataset = nested(AddedDatasetSchema, "The new version. Null for a dry run.", null=True)
