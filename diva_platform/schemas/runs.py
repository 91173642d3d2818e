"""Runs, and registrations with their trial runs."""

from diva_platform.errors import Failure
from diva_platform.schemas.base import (
    CauseSchema,
    PagedSchema,
    ReplySchema,
    boolean,
    choice,
    header,
    integer,
    list_of,
    map_of,
    nested,
    number,
    scalar,
    string,
    time,
    uri,
)
from diva_platform.schemas.files import DownloadSchema, StoredFileSchema
from diva_platform.schemas.methods import KINDS, InsideSchema, LimitsSchema, MethodSchema
from diva_platform.schemas.reports import ScoreReportSchema
from diva_platform.store.models import Accelerator, Purpose, RegistrationStatus, RunStatus

PREFER = header("Prefer", "`wait=N` waits up to N seconds for the result.")
CALL_HEADERS = [PREFER, header("Idempotency-Key", "A repeat with the same key gives the same run.")]
CALL_STATUSES = {200: "The run has ended.", 202: "The run is accepted. Follow its `url`."}


class RunErrorSchema(ReplySchema):
    code = choice(Failure)
    message = string()


class RunInputSchema(StoredFileSchema):
    sent_name = string("The file's name as the caller sent it. `name` is that after any conversion.")
    sent_files = list_of(string(), "For a folder that was sent as up to 100 single files: their names.", optional=True)
    sent_url = uri("The earlier output that was named in place of a file.", optional=True)


class RunProvenanceSchema(InsideSchema):
    method = string(source="version.method.full_name")
    version = integer("Null until the submission that brought it is accepted.", null=True, source="version.number")
    runner = string(
        "The backend that ran it; until then, the one that took its image in. Null for a pipeline.", null=True
    )
    accelerator = choice(Accelerator, "Null unless it is a virtual machine.", null=True, source="version.accelerator")
    limits = nested(LimitsSchema)
    parameters = map_of(scalar(), "By port.", source="values")
    inputs = map_of(RunInputSchema, "By port.")


class RunSchema(ReplySchema):
    id = string()
    url = uri()
    status = choice(RunStatus)
    purpose = choice(Purpose)
    account = string("Null for an anonymous call.", null=True, source="account.name")
    queue_position = integer("From 1, while it is queued.", null=True)
    outputs = map_of(DownloadSchema, "By port.")
    error = nested(RunErrorSchema, null=True)
    cached = boolean("Whether it took the outputs of an equal, earlier run.")
    log_url = uri("Null if the caller may not read the log.", null=True)
    seconds = number(null=True)
    peak_memory_bytes = integer(null=True)
    stored_bytes = integer("What it adds to its caller's storage. A repeat from the cache adds nothing.")
    created_at = time()
    started_at = time(null=True)
    finished_at = time(null=True)
    expires_at = time("When it will be deleted.", null=True)
    provenance = nested(RunProvenanceSchema)
    steps = map_of(nested(lambda: RunSchema()), "A pipeline's runs, by step.", optional=True)
    report = nested(ScoreReportSchema, "Only an evaluator's run has it.", null=True, optional=True)


class RunPageSchema(PagedSchema):
    runs = list_of(RunSchema)


class CallStorageSchema(ReplySchema):
    used_bytes = integer("The inputs and outputs of the caller's calls, and its DIVAServices collections.")
    limit_bytes = integer()
    retention_days = number("A call is deleted this long after it has ended.")


class DelaySchema(ReplySchema):
    reason = string(source="delay_reason")
    next_try_at = time()
    digest = string("The image that will be fetched. Null until the registry has told.", null=True)


class RegistrationSchema(ReplySchema):
    id = string()
    url = uri()
    kind = choice(KINDS, source="manifest.kind")
    name = string(source="manifest.name")
    status = choice(RegistrationStatus)
    error = nested(CauseSchema, "Why it was refused.", null=True)
    delay = nested(DelaySchema, "Set while its image waits for the registry.", null=True)
    method = nested(MethodSchema, null=True)
    trial = nested(RunSchema, "Its run on a sample.", null=True)
    warnings = list_of(string())
