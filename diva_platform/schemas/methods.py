"""Methods, evaluators, pipelines and tasks."""

from diva_evaluators.table_formats import FORMATS
from diva_platform.manifests.model import Mode, PortType, Publish
from diva_platform.schemas.base import (
    PagedSchema,
    ReplySchema,
    boolean,
    choice,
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

KINDS = ["method", "evaluator", "pipeline"]
BETTER = ["higher", "lower"]


class PortSchema(ReplySchema):
    type = choice(PortType)
    file = string("The name that stands for it in the command. Its extension is the format.", optional=True)
    formats = list_of(string(), "More extensions that it accepts; `*` is any.", optional=True)
    default = scalar(optional=True)
    min = number(optional=True)
    max = number(optional=True)
    choices = list_of(string(), optional=True)
    optional = boolean()
    description = string(optional=True)
    classes = map_of(string(), "For a label image: the name of each class, by its label.", optional=True)
    takes = string("For a method's file or folder input: the formats that a caller may send, in words.", optional=True)


class LimitsSchema(ReplySchema):
    cpus = number()
    memory_bytes = integer()
    timeout_seconds = number()
    output_bytes = integer()
    processes = integer()


class StepSchema(ReplySchema):
    name = string()
    method = string("As `OWNER/NAME/VERSION`.")
    wiring = map_of(string(), "By the step's input: `input.PORT` or `STEP.PORT`.", optional=True)
    options = map_of(scalar(), "By the step's input.", optional=True)


class InsideSchema(ReplySchema):
    """What a method shows to its owner and to organizers, and to others only if it is open source."""

    image = string("Only for those who may see inside the method.", optional=True)
    digest = string("The image's, as it was pinned.", null=True, optional=True)
    command = list_of(string(), null=True, optional=True)
    steps = list_of(StepSchema, "A pipeline has these in place of an image and a command.", optional=True)


class VersionSchema(ReplySchema):
    version = integer(source="number")
    withdrawn = boolean()


class MethodSchema(InsideSchema):
    kind = choice(KINDS, source="manifest.kind")
    name = string(source="method.name")
    owner = string(source="method.owner.name")
    full_name = string("`OWNER/NAME`, or an evaluator's name.", source="method.full_name")
    version = integer("Null until the submission that brought it is accepted.", null=True, source="number")
    versions = list_of(VersionSchema, source="method.versions")
    url = uri("POST to it to call the newest version.")
    publish = choice(Publish, source="method.publish")
    description = string(source="manifest.about.description")
    authors = list_of(string(), source="manifest.about.authors")
    licence = string(source="manifest.about.licence")
    citation = string(source="manifest.about.citation")
    source = string("Where the source code is. Empty if that is not published.")
    task = string(null=True, source="manifest.task")
    mode = choice(Mode, source="manifest.mode")
    inputs = map_of(PortSchema, "By port.")
    outputs = map_of(PortSchema, "By port.")
    limits = nested(LimitsSchema, "Null for a pipeline, whose steps have their own.", null=True)
    created_at = time()


class MethodResultSchema(ReplySchema):
    competition = string(source="scoring.submission.leaderboard.phase.competition.name")
    phase = string(source="scoring.submission.leaderboard.phase.name")
    task = string(source="scoring.submission.leaderboard.task.name")
    group = string("Set where groups are ranked apart.", null=True)
    version = integer("The method's.", null=True, source="scoring.submission.version.number")
    metric = string(source="scoring.submission.leaderboard.task.manifest.rank.metric")
    score = number(null=True, source="value")
    leaderboard_url = uri()


class CatalogEntrySchema(MethodSchema):
    usual_seconds = number("The median time of its recent calls and trials.", null=True)
    results = list_of(MethodResultSchema, "Its newest scores in competitions.")


class MethodPageSchema(PagedSchema):
    methods = list_of(CatalogEntrySchema)


class EvaluatorPageSchema(PagedSchema):
    evaluators = list_of(CatalogEntrySchema)


class TaskLimitsSchema(ReplySchema):
    cpus = number()
    memory = integer("In bytes.")
    timeout_seconds = number()
    output = integer("In bytes.")
    processes = integer()


class TaskRankingSchema(ReplySchema):
    metric = string()
    better = choice(BETTER)
    per = choice(["group"], "Set where groups are ranked apart.", optional=True)


class ResultTableSchema(ReplySchema):
    format = choice(list(FORMATS))
    key = string("The column that names the item.", optional=True)


class TaskSchema(ReplySchema):
    kind = choice(["task"])
    name = string()
    description = string(optional=True)
    arguments = list_of(string(), "What follows a method's own command.")
    inputs = map_of(PortSchema, "By port.", optional=True)
    outputs = map_of(PortSchema, "By port.")
    limits = nested(TaskLimitsSchema)
    evaluator = string()
    options = map_of(scalar(), "By the evaluator's input.", optional=True)
    wiring = map_of(string(), "By the evaluator's input: `dataset.FILE` or `method.PORT`.")
    rank = nested(TaskRankingSchema)
    mounts = map_of(string(), "By folder input: the public split that fills it.", optional=True)
    results = nested(ResultTableSchema, "Set where results come as one table for all items.", optional=True)
    allow_missing = boolean("Whether result files may leave items out.")
    version = integer()
    url = uri()


class AddedTaskSchema(TaskSchema):
    warnings = list_of(string())


class TaskPageSchema(PagedSchema):
    tasks = list_of(TaskSchema)
