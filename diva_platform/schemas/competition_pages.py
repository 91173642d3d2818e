from diva_platform.schemas.base import PagedSchema, ReplySchema, hex_hash, integer, list_of, string, time, uri


class NewsItemSchema(ReplySchema):
    id = string()
    url = uri()
    title = string()
    text = string("Markdown.")
    created_at = time()
    edited_at = time(null=True)


class PostedNewsItemSchema(NewsItemSchema):
    warnings = list_of(string())


class NewsPageSchema(PagedSchema):
    news = list_of(NewsItemSchema)


class PageImageSchema(ReplySchema):
    name = string()
    url = uri()
    size = integer("In bytes.", source="file.size")
    sha256 = hex_hash(source="file.sha256")
    markdown = string("What shows it in the competition's description, rules or news.")


class PageImagePageSchema(PagedSchema):
    images = list_of(PageImageSchema)


class PreviewSchema(ReplySchema):
    html = string()
    warnings = list_of(string())
