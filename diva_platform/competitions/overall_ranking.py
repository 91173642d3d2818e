"""Ranks teams across tasks, by their mean rank or their mean score. No I/O.

The mean is also taken on each resample, so `ranking` finds intervals, ranges and leads as it does for one task.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from diva_platform.competitions import ranking
from diva_platform.competitions.ranking import Contender, Figures
from diva_platform.runs.resampling import RESAMPLES

MEAN_RANK, MEAN_SCORE = "mean-rank", "mean-score"


@dataclass(frozen=True)
class Part:
    """A task's ranking, or one group's where groups are ranked apart."""

    task: str
    better: str
    item_count: int
    # Parts with the same key have the same items.
    items_key: Hashable
    # By team, the entry that counts.
    contenders: Mapping[str, Contender]


@dataclass(frozen=True)
class Standing:
    team: str
    # Its rank among the teams in each part. Where it has no entry, that is the last.
    part_ranks: list[int]
    figure: float | None = None
    place: ranking.Place | None = None
    # The team that `place.lead` is about.
    next_team: str | None = None


def direction(rule: str, betters: Sequence[str]) -> str | None:
    """Which way the figure points. None if there is no figure, as scores that point both ways have no mean."""
    if rule == MEAN_RANK:
        return "lower"
    return betters[0] if len(set(betters)) == 1 else None


def standings(rule: str, parts: Sequence[Part]) -> list[Standing]:
    """Best first, and then the teams without a mean score. Each task has the same weight, shared among its parts."""
    teams = sorted({team for part in parts for team in part.contenders})
    if not teams:
        return []
    sizes = Counter(part.task for part in parts)
    # Every split is resampled from one seed. Shifting the resamples of other items makes their draws independent.
    shifts = {key: shift for shift, key in enumerate(dict.fromkeys(part.items_key for part in parts))}
    means, part_ranks = np.zeros((len(teams), 1 + RESAMPLES)), []
    for part in parts:
        scores = _scores(part, teams, shifts[part.items_key])
        ranks = np.where(np.isnan(scores), len(teams), ranking.ranks_of(scores.T, part.better).T)
        part_ranks.append(ranks[:, 0].tolist())
        means += (ranks if rule == MEAN_RANK else scores) / sizes[part.task]
    means /= len(sizes)

    found = [Standing(team, list(own)) for team, own in zip(teams, zip(*part_ranks, strict=True), strict=True)]
    if (better := direction(rule, [part.better for part in parts])) is None:
        return found
    ranked = [row for row in range(len(teams)) if not np.isnan(means[row, 0])]
    # A mean rank depends on every rival's resamples, and a mean score only on the team's own.
    has_resamples = rule == MEAN_SCORE or not lacking_resamples(parts)
    contenders = [Contender(float(means[row, 0]), means[row, 1:] if has_resamples else None) for row in ranked]
    return [
        replace(
            found[ranked[place.contender]],
            figure=contenders[place.contender].score,
            place=place,
            next_team=teams[ranked[place.lead.over]] if place.lead else None,
        )
        for place in ranking.places(contenders, better, fewest_items(parts))
    ] + [one for one, mean in zip(found, means[:, 0], strict=True) if np.isnan(mean)]


def fewest_items(parts: Sequence[Part]) -> int:
    return min(part.item_count for part in parts if part.contenders)


def lacking_resamples(parts: Sequence[Part]) -> list[str]:
    """The tasks in which an entry that counts has no resamples to go by."""
    lacking = (part.task for part in parts for one in part.contenders.values() if not ranking.is_usable(one.resamples))
    return list(dict.fromkeys(lacking))


def _scores(part: Part, teams: Sequence[str], shift: int) -> Figures:
    """A row for each team: its score, and then that on each resample. NaN stands for none."""
    scores = np.full((len(teams), 1 + RESAMPLES), np.nan)
    for row, team in zip(scores, teams, strict=True):
        if contender := part.contenders.get(team):
            row[0] = contender.score
            if contender.resamples is not None:
                row[1:] = np.roll(contender.resamples, shift)
    return scores
