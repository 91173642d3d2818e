from typing import Any

from diva_platform.competitions.ranking import Verdict
from diva_platform.manifests.model import Way
from diva_platform.schemas import files
from diva_platform.schemas.base import (
    PagedSchema,
    ReplySchema,
    boolean,
    choice,
    integer,
    list_of,
    nested,
    number,
    pair_of,
    string,
    time,
    uri,
)
from diva_platform.schemas.competitions import PinnedVersionsSchema
from diva_platform.schemas.methods import BETTER
from diva_platform.schemas.submissions import CostsSchema, FiguresSchema


class LeadSchema(ReplySchema):
    over = string("The id of the next entry's submission. In an overall ranking, the next team's name.")
    rival = string("The next entry's label with its team, or the next team's name.")
    difference = number("Positive is an advantage, whichever way the metric points.")
    interval = pair_of(number(), "The 95 % interval of the difference.", null=True)
    verdict = choice(Verdict)
    words = string("The verdict as a sentence.")


class PlaceSchema(ReplySchema):
    rank = integer("Null if it is `unranked`.", null=True)
    interval = pair_of(number(), "The 95 % interval of the score.", null=True)
    rank_range = pair_of(integer(), "The 95 % interval of the rank.", null=True)
    unranked = string("Why it has no rank.", null=True)


class LeaderboardEntrySchema(PlaceSchema, CostsSchema, FiguresSchema):
    team = string(source="account.name")
    method = string(source="name")
    version = integer("The method's.", null=True, source="version.number")
    label = string("The name, with the version or the start of the id where those tell entries apart.")
    way = choice(Way)
    lead = nested(LeadSchema, "Over the next entry that has a rank.", null=True)
    baseline = boolean("A baseline stands where its score puts it, and takes no rank.")
    submission = string("The submission's id.", source="id")
    phase = string(source="leaderboard.phase.name")
    final = boolean("Whether its team has chosen it to be ranked.")
    description = string()
    digest = string("The image's, if the method is open source.", null=True)
    submitted_at = time(source="created_at")
    endpoint = uri("Where the method can be called, if it is published.", null=True)


class PublishedFigureSchema(ReplySchema):
    """A result from a paper."""

    task = string()
    method = string()
    score = number()
    citation = string()
    team = string()
    group = string(null=True)
    run_here = boolean("Always false.")


class LeaderboardSchema(ReplySchema):
    competition = string(source="phase.competition.name")
    title = string()
    phase = string(source="phase.name")
    task = string(source="task.name")
    metric = string(source="task.manifest.rank.metric")
    better = choice(BETTER, source="task.manifest.rank.better")
    items = integer("How many the split has.", source="split.item_count")
    released = boolean(source="phase.is_released")
    compared_with = string("A phase whose entries are ranked with these.", null=True, source="phase.rules.compare_with")
    versions = nested(PinnedVersionsSchema)
    warnings = list_of(string())
    published = list_of(PublishedFigureSchema, "Results from papers, which were not run here.")
    entries = list_of(LeaderboardEntrySchema, "Within each group: best first, baselines too, and then the unranked.")


class LeaderboardPageSchema(PagedSchema, LeaderboardSchema):
    pass


def export_of(schema: type[ReplySchema]) -> dict[int, Any]:
    """The `responses` of a ranking's export."""
    responses = files.text("text/csv", "text/x-tex")
    responses[200]["content"]["application/json"] = {"schema": schema}
    return responses


EXPORT = export_of(LeaderboardSchema)
