from diva_platform.schemas.base import (
    PagedSchema,
    ReplySchema,
    boolean,
    choice,
    integer,
    list_of,
    map_of,
    string,
    time,
    uri,
)
from diva_platform.schemas.files import DownloadSchema
from diva_platform.store.models import Visibility


class SplitSchema(ReplySchema):
    name = string()
    visibility = choice(Visibility)
    items = integer("How many it has.", source="item_count")


class DatasetSchema(ReplySchema):
    # The manifest is not shown whole, because its patterns and lists may name hidden items.
    kind = choice(["dataset"], source="manifest.kind")
    name = string()
    version = integer(source="number")
    url = uri()
    description = string(source="manifest.about.description")
    authors = list_of(string(), source="manifest.about.authors")
    licence = string(source="manifest.about.licence")
    citation = string(source="manifest.about.citation")
    terms = string("What an account must accept before it downloads.", source="manifest.terms")
    approval = boolean("Whether an organizer must also approve the account.", source="manifest.approval")
    access = boolean("Whether the caller may download.")
    owned = boolean("Whether the caller may make its next version from it.")
    draft = boolean("Whether outsiders will find it only once a published competition uses it.")
    as_stored = boolean("Whether its pictures' orientation tags are ignored, as in a dataset of an earlier release.")
    splits = list_of(SplitSchema)
    created_at = time()


class AddedDatasetSchema(DatasetSchema):
    warnings = list_of(string())


class DatasetPageSchema(PagedSchema):
    datasets = list_of(DatasetSchema)


class ItemSchema(ReplySchema):
    name = string()
    group = string("Null also where the split hands out only its inputs.", null=True)
    files = map_of(DownloadSchema, "By the name that the dataset gives to each.")


class ItemPageSchema(PagedSchema):
    items = list_of(ItemSchema)
    tables = map_of(uri(), "By name, the files for the whole split: its truth, or what results need of a hidden one.")


class AccessSchema(ReplySchema):
    account = string(source="account.name")
    approved = boolean()


class AccessPageSchema(PagedSchema):
    accounts = list_of(AccessSchema)
