"""Submissions, their scores and their items."""

from diva_platform.competitions.finals import Counts
from diva_platform.manifests.model import Way
from diva_platform.schemas import reports
from diva_platform.schemas.base import (
    CauseSchema,
    PagedSchema,
    ReplySchema,
    boolean,
    choice,
    hex_hash,
    integer,
    list_of,
    map_of,
    nested,
    number,
    one_of,
    scalar,
    string,
    time,
    uri,
)
from diva_platform.schemas.files import DownloadSchema
from diva_platform.schemas.methods import InsideSchema, LimitsSchema
from diva_platform.schemas.runs import DelaySchema, RunSchema
from diva_platform.store.models import Accelerator, SubmissionStatus

_CLASS_FIGURE = one_of([{"type": "number"}, {"type": "boolean"}])
_WITHHELD = "On a hidden split, only once the phase has closed."


class BreakdownSchema(ReplySchema):
    groups = map_of(reports.metrics(), f"By group of items. {_WITHHELD}", optional=True)
    classes = map_of(map_of(_CLASS_FIGURE, "By metric."), f"By class. {_WITHHELD}", optional=True)


class FiguresSchema(BreakdownSchema):
    """A scoring's figures in one ranking."""

    group = string("Set where groups are ranked apart.", null=True)
    score = number("The value of the ranking metric.", null=True, source="value")
    metrics = reports.metrics()


class CostsSchema(ReplySchema):
    failures = map_of(integer(), "By cause: how many items failed.")
    seconds = number(f"On all items. {_WITHHELD}", null=True, optional=True)
    peak_memory_bytes = integer(_WITHHELD, null=True, optional=True)


class UsedMethodSchema(InsideSchema):
    name = string(source="method.full_name")
    version = integer(source="number")
    runner = string("The backend that ran it, or several with commas. Null for a pipeline.", null=True)
    accelerator = choice(Accelerator, "Null unless it is a virtual machine.", null=True)


class UsedEvaluatorSchema(UsedMethodSchema):
    options = map_of(scalar(), "By the evaluator's input.")


class UsedTaskSchema(ReplySchema):
    name = string()
    version = integer(source="number")


class UsedSplitSchema(ReplySchema):
    name = string("The dataset's.", source="dataset.name")
    version = integer(source="dataset.number")
    split = string(source="name")


class ScoreProvenanceSchema(ReplySchema):
    way = choice(Way, source="submission.way")
    method = nested(UsedMethodSchema, "Null where the team sent results.", null=True)
    limits = nested(LimitsSchema, null=True)
    task = nested(UsedTaskSchema)
    dataset = nested(UsedSplitSchema, source="split")
    evaluator = nested(UsedEvaluatorSchema)
    outputs_sha256 = hex_hash("Of all outputs. Null if the caller may not see them.", null=True)


class ScoringSchema(CostsSchema, BreakdownSchema):
    metric = string("The one that is ranked.", source="task.manifest.rank.metric")
    group = string(null=True, optional=True)
    score = number("Null where there are several `rankings`.", null=True)
    metrics = reports.metrics(optional=True)
    rankings = list_of(FiguresSchema, "One for each group where groups are ranked apart, else one.")
    scored_at = time(source="finished_at")
    current = boolean("Whether it is the one on the leaderboard.")
    verification = boolean("Whether it only repeated an earlier scoring, as a check.")
    provenance = nested(ScoreProvenanceSchema)


class ScoringPageSchema(PagedSchema):
    scores = list_of(ScoringSchema)


class EntryFileSchema(ReplySchema):
    address = string("The link. Null for an upload in pieces.", null=True)
    size = integer("In bytes. Null while it is not known.", null=True)
    fetched_bytes = integer()
    sha256 = hex_hash("The one that was given, and from `arrived_at` on the file's own.", null=True)
    arrived_at = time("When the platform had all of it.", null=True)
    delay_reason = string("Set while the download waits for its next try.", null=True)
    next_try_at = time(null=True)


class NoteSchema(ReplySchema):
    author = string()
    text = string()
    log_url = uri("The log of one run, if it was shared.", null=True)
    created_at = time()


class ActionSchema(ReplySchema):
    allowed = boolean()
    reason = string("Why it is not allowed.", null=True)


class SubmissionSchema(InsideSchema):
    id = string()
    url = uri()
    competition = string(source="leaderboard.phase.competition.name")
    phase = string(source="leaderboard.phase.name")
    task = string(source="leaderboard.task.name")
    team = string(source="account.name")
    way = choice(Way)
    method = string("The name under which it is listed.", source="name")
    version = integer("The method's, once it is accepted.", null=True, source="version.number")
    description = string()
    status = choice(SubmissionStatus)
    final = boolean("Whether its team has chosen it to be ranked.")
    baseline = boolean("Whether an organizer has marked it as one, so that it takes no rank.")
    counts = choice(
        Counts,
        "For its team and organizers: whether it is among the team's entries that are ranked. Null if it is not.",
        null=True,
        optional=True,
    )
    not_counted_in = list_of(
        string(), "Beside `counts`: the groups in which other entries of its team take its place.", optional=True
    )
    actions = map_of(
        ActionSchema,
        "What the caller can do now, by `choose` and `withdraw`, and for organizers `baseline`, `disqualify` and "
        "`reinstate`. For its team and organizers, who can always describe it.",
        optional=True,
    )
    created_at = time("When its request began.")
    score = nested(ScoringSchema, "Null until it is scored and the results are released.", null=True)
    error = nested(CauseSchema, "Only for its team and organizers.", null=True, optional=True)
    terms_url = uri("The dataset whose terms the caller must accept to see why the trial failed.", optional=True)
    warnings = list_of(
        string(), "For its team and organizers: what was odd in its files, trial or score.", optional=True
    )
    takes = string("If its result files were refused: what the task takes.", optional=True)
    trial = nested(RunSchema, "Its run on a public item, or the check of its results.", null=True, optional=True)
    groups = list_of(string(), "Where groups are ranked apart: those that its results are entered for.", optional=True)
    delay = nested(DelaySchema, "Set while its image waits for the registry.", null=True, optional=True)
    file = nested(
        EntryFileSchema, "If it came by link or in pieces. Only for its sender and organizers.", optional=True
    )
    notes = list_of(NoteSchema, "What organizers have shared with its team.", optional=True)
    queue_position = integer("Among submissions, until its first run starts.", null=True, optional=True)


class SubmissionPageSchema(PagedSchema):
    submissions = list_of(SubmissionSchema)


class ItemResultSchema(ReplySchema):
    id = string("The item's name.", source="item.name")
    group = string(null=True, source="item.group")
    metrics = reports.metrics()
    details = reports.details()
    error = string("The run's error code, or the evaluator's message.", null=True)
    run_url = uri("Only for the team and organizers.", null=True, optional=True)
    outputs = map_of(DownloadSchema, "By port. Only for the team and organizers.", optional=True)


class ItemResultPageSchema(PagedSchema):
    items = list_of(ItemResultSchema)


class NextItemSchema(ReplySchema):
    url = uri("POST the item's result to it.")
    dataset_url = uri()
    item = string("Null once the submission is complete.", null=True)
    inputs = map_of(DownloadSchema, "By port.")
    done = integer("How many items have been answered.")
    total = integer()
    warnings = list_of(string(), "After a result: what the evaluator finds odd in it.", optional=True)
