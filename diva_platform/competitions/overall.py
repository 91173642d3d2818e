"""What goes into a phase's overall ranking, and what its reader must be warned of."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from diva_platform.competitions import leaderboards, overall_ranking, phases, ranking
from diva_platform.competitions.overall_ranking import MEAN_SCORE, Part
from diva_platform.errors import Invalid, NotFound
from diva_platform.store.database import Session
from diva_platform.store.models import Competition, Item, Leaderboard, Phase, Score

# Scores above 1 that are this many times another task's are taken to be on another scale.
_SCALE_RATIO = 5


@dataclass(frozen=True)
class Counted:
    """A part, and by team the score that its contender stands for."""

    part: Part
    scores: Mapping[str, Score]


def rule_of(competition: Competition) -> str:
    if rule := competition.manifest.overall:
        return rule
    tasks = ", ".join(task.name for task in competition.manifest.tasks)
    raise NotFound(f"{competition.name} has no overall ranking. Name one of its tasks: {tasks}.")


def leaderboards_of(phase: Phase) -> list[Leaderboard]:
    """In the manifest's order."""
    return [phases.get_leaderboard(phase, task.name) for task in phase.competition.manifest.tasks]


def direction(phase: Phase) -> str | None:
    betters = [one.task.manifest.rank.better for one in phase.leaderboards]
    return overall_ranking.direction(rule_of(phase.competition), betters)


def check(competition: Competition) -> None:
    for phase in competition.phases if competition.manifest.overall else ():
        if direction(phase) is None:
            raise Invalid(_opposed(phase))


def count(session: Session, leaderboard: Leaderboard, placings: Sequence[leaderboards.Placed]) -> list[Counted]:
    """Each team's best ranked entry, in each of the leaderboard's rankings, also those that nobody has entered."""
    best: dict[str | None, dict[str, Score]] = defaultdict(dict)
    for placed in placings:
        if placed.place:
            best[placed.score.group].setdefault(placed.score.scoring.submission.account.name, placed.score)
    split, rank = leaderboard.split, leaderboard.task.manifest.rank
    sizes: dict[str | None, int] = {None: split.item_count}
    if rank.is_per_group:
        query = sa.select(Item.group, sa.func.count()).where(Item.split_id == split.id).group_by(Item.group)
        sizes = dict(sorted(session.execute(query).all(), key=lambda row: row.group or ""))

    def counted(group: str | None, size: int) -> Counted:
        scores = best[group]
        contenders = {
            team: ranking.Contender(one.value, one.resamples) for team, one in scores.items() if one.value is not None
        }
        items_key = (split.dataset.name, split.name, group, size)
        return Counted(Part(leaderboard.task.name, rank.better, size, items_key, contenders), scores)

    return [counted(group, size) for group, size in sizes.items()]


def warnings(phase: Phase, parts: Sequence[Part]) -> list[str]:
    if direction(phase) is None:
        return [_opposed(phase)]
    if not any(part.contenders for part in parts):
        return []
    found = _scale_warnings(parts) if rule_of(phase.competition) == MEAN_SCORE else []
    if (fewest := overall_ranking.fewest_items(parts)) < ranking.MIN_ITEMS:
        found.append(leaderboards.too_few_items("A task or group", fewest))
    if lacking := overall_ranking.lacking_resamples(parts):
        found.append(
            f"Some intervals and ranges are not known, since entries of {', '.join(lacking)} have no resamples."
        )
    return found


def _opposed(phase: Phase) -> str:
    task = {one.task.manifest.rank.better: one.task.name for one in phase.leaderboards}
    return (
        f"The phase {phase.name} can have no mean score: higher is better in {task['higher']}, and lower in "
        f"{task['lower']}. Set `overall` to mean-rank."
    )


def _scale_warnings(parts: Sequence[Part]) -> list[str]:
    largest: dict[str, float] = {}
    for part in parts:
        for contender in part.contenders.values():
            largest[part.task] = max(largest.get(part.task, 0), abs(contender.score))
    small, large = min(largest, key=largest.__getitem__), max(largest, key=largest.__getitem__)
    if largest[large] <= max(1, _SCALE_RATIO * largest[small]):
        return []
    return [
        f"Scores reach {largest[large]:.4g} in {large} but only {largest[small]:.4g} in {small}. If these are on "
        f"different scales, the mean gives {large} too much weight."
    ]
