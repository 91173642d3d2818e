"""Books and their pages."""

from diva_platform.catalog.books.progress import PageStatus
from diva_platform.schemas.base import (
    CauseSchema,
    PagedSchema,
    ReplySchema,
    boolean,
    choice,
    integer,
    list_of,
    map_of,
    nested,
    scalar,
    string,
    time,
    uri,
)
from diva_platform.schemas.files import DownloadSchema
from diva_platform.schemas.runs import RunSchema
from diva_platform.store.models import RunStatus, SourceKind


class BookSourceSchema(ReplySchema):
    kind = choice(SourceKind, "With `declared`, the caller has listed the pages and uploads each.")
    file = string("The name of the one file that was sent.", null=True)
    address = string(null=True)
    pages = string("The range that was asked for.", null=True, source="page_range")
    dpi = integer("For a PDF's pages that are not scans.")


class PageCountsSchema(ReplySchema):
    waiting = integer("They have no run yet.")
    queued = integer()
    running = integer()
    succeeded = integer()
    failed = integer()
    cancelled = integer()
    deleted = integer("Their runs were deleted, or have expired.")


class BookSchema(ReplySchema):
    id = string()
    url = uri()
    name = string()
    account = string("Null for an anonymous caller.", null=True, source="account.name")
    method = string(source="version.method.full_name")
    method_url = uri()
    version = integer(source="version.number")
    inputs = list_of(string(), "The inputs that differ by page. The first holds the picture.", source="ports")
    parameters = map_of(scalar(), "Those that were given, by port.", source="values")
    shared_files = map_of(string(), "The names of the files that go with every page, by port.")
    source = nested(BookSourceSchema)
    status = choice(RunStatus, "It has `succeeded` if every page has, and `failed` if it has ended otherwise.")
    error = nested(CauseSchema, "Why the whole book has stopped.", null=True)
    warnings = list_of(string(), "Such as that a file in its ZIP was left out.")
    page_count = integer()
    counts = nested(PageCountsSchema)
    pages_url = uri()
    results_url = uri("A ZIP of the results so far.")
    stored_bytes = integer("What it and its pages add to its caller's storage.")
    created_at = time()
    finished_at = time(null=True)
    expires_at = time("When the first of its pages will be deleted.", null=True)


class BookListSchema(PagedSchema):
    books = list_of(BookSchema)


class BookPageSchema(ReplySchema):
    number = integer("Its place in the whole book, from 1.")
    label = string("What the book calls it, such as `12r`.", null=True)
    stem = string("The name of its results, without the suffix.")
    is_own_file = boolean("Whether the caller has it as a file of its own.")
    url = uri()
    status = choice(PageStatus)
    has_files = boolean("False until it has been read or uploaded, and after its run is gone.")
    error = nested(CauseSchema, "Why it could not be read, or why its run failed.", null=True)
    note = string("How its picture was made, such as `rendered at 300 dpi`.", null=True)
    picture = nested(DownloadSchema, "The file that its results name and fit.", null=True)
    run = nested(RunSchema, null=True)


class BookPageListSchema(PagedSchema):
    pages = list_of(BookPageSchema)
