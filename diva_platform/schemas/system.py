"""The state of the server, and its descriptions of itself."""

from diva_platform.schemas.base import (
    ReplySchema,
    anything,
    boolean,
    choice,
    integer,
    list_of,
    map_of,
    nested,
    number,
    string,
    time,
    uri,
)
from diva_platform.store.models import Lane, ProofStatus


class HealthSchema(ReplySchema):
    status = choice(["ok"])
    workers = integer("How many there are.")


class FailedCheckSchema(ReplySchema):
    check = string("As in `diva doctor`.")
    message = string()
    remedy = string()


class WorkerSchema(ReplySchema):
    id = string(source="worker.id")
    host = string(source="worker.host")
    cpus = number(source="worker.cpus")
    memory_bytes = integer(source="worker.memory_bytes")
    started_at = time(source="worker.started_at")
    seen_at = time("Its last heartbeat.", source="worker.seen_at")
    alive = boolean()
    running = integer("How many runs it is carrying out.")
    backend = string(source="worker.backend")
    cluster_runs = integer("The most that it keeps in flight on a cluster.", null=True, source="worker.cluster_runs")
    notice = string("Why runs wait, if they do.", null=True, source="worker.notice")
    proof = choice(
        ProofStatus, "Of its sandbox. If `pending` or `failed`, participants' code waits.", source="worker.proof"
    )
    failed_checks = list_of(FailedCheckSchema, "Those of the proof.", source="worker.failed_checks")


class QueueSchema(ReplySchema):
    name = choice([lane.value for lane in Lane])
    queued = integer()
    running = integer()
    oldest_queued_at = time(null=True)


class DiskSchema(ReplySchema):
    total_bytes = integer()
    free_bytes = integer()
    min_free_bytes = integer("With less than this free, new work is refused.")
    accepting_work = boolean()


class ImagesSchema(ReplySchema):
    being_copied = integer("Bundled images that the store has no copy of yet.")
    delayed = integer("Images that wait for their registry.")


class ServerStatusSchema(ReplySchema):
    version = string()
    workers = list_of(WorkerSchema)
    queues = list_of(QueueSchema)
    disk = nested(DiskSchema)
    images = nested(ImagesSchema)


class OpenApiDocumentSchema(ReplySchema):
    """The OpenAPI specification defines what lies below these keys."""

    openapi = string("The version of the OpenAPI specification, which defines the other keys.")
    info = map_of(string(), "The title and the version.")
    security = list_of(map_of(list_of(string()), "By security scheme."))
    tags = list_of(map_of(string(), "A name and a description."))
    paths = map_of(anything(), "By path.")
    components = map_of(anything(), "By kind of component.")


ManifestDefinitionSchema = ReplySchema.from_dict(
    {
        "$schema": uri("The version of JSON Schema."),
        "title": string(),
        "oneOf": list_of(map_of(anything(), "By keyword of JSON Schema."), "One schema for each kind of manifest."),
    },
    name="ManifestDefinitionSchema",
)
