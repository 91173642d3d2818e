"""Competitions and their phases."""

from diva_platform.competitions.phases import PhaseState
from diva_platform.manifests.model import Mode, Way
from diva_platform.schemas.base import (
    PagedSchema,
    ReplySchema,
    boolean,
    choice,
    integer,
    list_of,
    nested,
    string,
    time,
    uri,
)
from diva_platform.store.models import Visibility


class PinnedVersionsSchema(ReplySchema):
    """What a phase pins for one task."""

    version = integer("The task's.", source="task.number")
    dataset = string(source="split.dataset.name")
    dataset_version = integer(source="split.dataset.number")
    split = string(source="split.name")
    evaluator = string(source="evaluator.method.name")
    evaluator_version = integer(source="evaluator.number")


class QuotaSchema(ReplySchema):
    total = integer("Null is no limit.", null=True)
    today = integer("In the last 24 hours. Null is no limit.", null=True)


class PhaseTaskSchema(PinnedVersionsSchema):
    name = string(source="task.name")
    visibility = choice(Visibility, source="split.visibility")
    items = integer("How many the split has.", source="split.item_count")
    quota_left = nested(QuotaSchema, "The submissions that the caller has left. Null with no token.", null=True)


class ExtensionSchema(ReplySchema):
    team = string(source="name")
    closes = time()


class PhaseSchema(ReplySchema):
    name = string()
    split = string(source="rules.split")
    opens = time(null=True, source="rules.opens")
    closes = time(null=True)
    extended_to = time("The later deadline that the caller's team has been given.", null=True)
    extensions = list_of(ExtensionSchema, "For organizers: the teams that have a later deadline.", optional=True)
    open = boolean("Whether it takes the caller's submissions now.")
    state = choice(PhaseState, "For the caller, whose team may have an extension.")
    released = boolean("Whether everyone sees its results.", source="is_released")
    run = choice(["on-submit", "by-organizer"], "When submissions are run.", source="rules.run")
    results = choice(["at-once", "on-release"], "When results are shown.", source="rules.results")
    ways = list_of(choice(Way), source="rules.ways")
    modes = list_of(choice(Mode), source="rules.modes")
    per_team = integer("A team's submissions for each task.", null=True, source="rules.per_team")
    per_day = integer("The same in 24 hours.", null=True, source="rules.per_day")
    finals_per_team = integer("How many of a team's entries are ranked.", null=True, source="rules.finals_per_team")
    ranking_rule = string("Which of a team's entries are ranked, as a sentence.")
    compare_with = string("A phase whose entries are ranked with these.", null=True, source="rules.compare_with")
    tasks = list_of(PhaseTaskSchema)


class ReleasedPhaseSchema(PhaseSchema):
    warnings = list_of(string())


class CompetitionSchema(ReplySchema):
    kind = choice(["competition"], source="manifest.kind")
    name = string()
    url = uri()
    title = string()
    description = string("In Markdown.", source="manifest.description")
    rules = string("In Markdown. A team accepts them when it joins.", source="manifest.rules")
    draft = boolean("Whether only its organizers see it.")
    organizers = list_of(string(), "The accounts that run it beside its owner.", source="manifest.organizers")
    owner = string("Shown to its organizers.", null=True, optional=True)
    organizing = boolean("Whether the caller is one of its organizers.")
    signup = choice(["open", "approved", "by-invitation"], "How a team joins.", source="manifest.signup")
    tasks = list_of(string())
    overall = choice(
        ["mean-rank", "mean-score"], "How teams are ranked across the tasks.", null=True, source="manifest.overall"
    )
    base_images = list_of(string(), "Those on which a program may run.", source="manifest.base_images")
    phases = list_of(PhaseSchema)


class WarningsSchema(ReplySchema):
    warnings = list_of(string())


class AddedCompetitionSchema(CompetitionSchema):
    warnings = list_of(string())


class CompetitionPageSchema(PagedSchema):
    competitions = list_of(CompetitionSchema)
