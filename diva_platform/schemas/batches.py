from diva_platform.manifests.model import Way
from diva_platform.schemas.base import (
    PagedSchema,
    ReplySchema,
    boolean,
    choice,
    integer,
    list_of,
    nested,
    number,
    string,
    time,
    uri,
)
from diva_platform.schemas.runs import DelaySchema
from diva_platform.store.models import BatchKind, SubmissionStatus


class ProgressSchema(ReplySchema):
    """In items."""

    done = integer("It includes the failed items.")
    failed = integer()
    total = integer()


class MoveSchema(ReplySchema):
    group = string("Set where groups are ranked apart.", null=True)
    before = number(null=True)
    after = number(null=True)
    rank_before = integer("Among the batch's final entries. Null for a verification.", null=True)
    rank_after = integer(null=True)


class ComparisonSchema(ReplySchema):
    rankings = list_of(MoveSchema)
    same_score = boolean()
    same_outputs = boolean()
    changed_scores = list_of(string(), "The items' names.")
    changed_outputs = list_of(string(), "The items' names.")


class BatchSubmissionSchema(ReplySchema):
    id = string()
    team = string(source="account.name")
    method = string(source="name")
    version = integer("The method's. Null for result files.", null=True, source="version.number")
    way = choice(Way)
    task = string(source="leaderboard.task.name")
    phase = string(source="leaderboard.phase.name")
    status = choice(SubmissionStatus)
    error = string(null=True)
    delay = nested(DelaySchema, "Set while its image waits for the registry.", null=True)
    progress = nested(ProgressSchema)
    comparison = nested(ComparisonSchema, "With its earlier score, once the batch has ended.", null=True)


class BatchSchema(ReplySchema):
    id = string()
    url = uri()
    kind = choice(BatchKind)
    status = choice(["running", "finished", "cancelled"])
    created_at = time()
    entries_on_their_way = integer("Requests that began in time and have not ended. The batch waits for them.")
    progress = nested(ProgressSchema)
    submissions = list_of(BatchSubmissionSchema)


class LaunchedBatchSchema(BatchSchema):
    warnings = list_of(string())


class BatchPageSchema(PagedSchema):
    batches = list_of(BatchSchema)
