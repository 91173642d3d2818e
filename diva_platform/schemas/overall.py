from diva_platform.competitions.overall_ranking import MEAN_RANK, MEAN_SCORE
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
    string,
)
from diva_platform.schemas.competitions import PinnedVersionsSchema
from diva_platform.schemas.leaderboards import LeadSchema, PlaceSchema, export_of
from diva_platform.schemas.methods import BETTER


class CountedEntrySchema(ReplySchema):
    """A team's best ranked entry in a task, or in one group where groups are ranked apart."""

    group = string(null=True)
    submission = string("The submission's id.", source="scoring.submission_id")
    method = string(source="scoring.submission.name")
    version = integer("The method's.", null=True, source="scoring.submission.version.number")
    label = string("As on the task's leaderboard.")
    phase = string(source="scoring.submission.leaderboard.phase.name")
    score = number(source="value")
    rank = integer("Among the teams.")


class TaskResultSchema(ReplySchema):
    """Where groups are ranked apart, `rank` and `score` are means over the groups."""

    rank = number("Among the teams. With no entry, it is the last.")
    score = number("Null if the team has left out the task, or one of its groups.", null=True)
    entries = list_of(CountedEntrySchema)


class OverallEntrySchema(PlaceSchema):
    team = string()
    score = number("Its mean rank or mean score.", null=True)
    lead = nested(LeadSchema, "Over the next team.", null=True)
    tasks = map_of(TaskResultSchema, "By task.")


class OverallTaskSchema(ReplySchema):
    name = string(source="task.name")
    metric = string(source="task.manifest.rank.metric")
    better = choice(BETTER, source="task.manifest.rank.better")
    items = integer("How many the split has.", source="split.item_count")
    versions = nested(PinnedVersionsSchema)


class OverallSchema(ReplySchema):
    competition = string(source="competition.name")
    title = string()
    phase = string(source="name")
    overall = choice([MEAN_RANK, MEAN_SCORE], source="competition.manifest.overall")
    better = choice(BETTER, "Null if the tasks' scores point both ways, and so have no mean.", null=True)
    released = boolean(source="is_released")
    compared_with = string("A phase whose entries are ranked with these.", null=True, source="rules.compare_with")
    tasks = list_of(OverallTaskSchema)
    warnings = list_of(string())
    entries = list_of(OverallEntrySchema, "One for each team: best first, and then the unranked.")


class OverallPageSchema(PagedSchema, OverallSchema):
    pass


EXPORT = export_of(OverallSchema)
