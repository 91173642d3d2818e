"""Which of a team's entries are ranked. Where groups are ranked apart, each group has its own."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from diva_platform.competitions import groups, statuses
from diva_platform.store.database import Session
from diva_platform.store.models import Item, Leaderboard, Phase, Score, Scoring, Submission

_IN_THE_RUNNING = Submission.status.in_(statuses.IN_THE_RUNNING)


class Counts(StrEnum):
    YES = "yes"
    ONCE_SCORED = "once-scored"
    # Until a later entry of its team is scored.
    FOR_NOW = "for-now"


@dataclass(frozen=True)
class Counting:
    counts: Counts
    # The groups that it competes in, but where other entries of its team take its place.
    not_counted_in: Sequence[str] = ()


def rule(phase: Phase) -> str:
    """In the words that every page uses."""
    limit, otherwise = phase.rules.finals_per_team, "or else its latest, which need not be its best."
    if limit is None:
        return "All of a team's entries are ranked, unless it chooses some as final: then only those are."
    if limit == 1:
        return f"Only one entry of each team is ranked: the one that it chooses as final, {otherwise}"
    return f"Only {limit} entries of each team are ranked: those that it chooses as final, {otherwise}"


def among(session: Session, leaderboard: Leaderboard, scores: Sequence[Score]) -> set[Score]:
    """The scores that count: in each group those that a team has chosen, else its latest. No baseline does."""
    by_group: dict[str | None, dict[str, Score]] = defaultdict(dict)
    for score in scores:
        by_group[score.group][score.scoring.submission_id] = score
    scored = {score.scoring.submission_id for score in scores}
    query = sa.select(Submission.id, Submission.account_id, Submission.final, Submission.results).where(
        Submission.leaderboard_id == leaderboard.id,
        _IN_THE_RUNNING,
        ~Submission.baseline,
        Submission.final | Submission.scorings.any(Scoring.current),
    )
    entries = session.execute(query.order_by(Submission.created_at.desc())).all()
    task, limit = leaderboard.task.manifest, leaderboard.phase.rules.finals_per_team
    entered = {entry.id: groups.entered(entry.results, task) for entry in entries}
    counted: set[Score] = set()
    for group, own in by_group.items():
        by_team: dict[int, list[tuple[str, bool]]] = defaultdict(list)
        for one, team, chosen, _ in entries:
            # Its scores say where an entry competes, since a group may have been renamed since it was made.
            if one in own or entered[one] is None or (one not in scored and groups.includes(entered[one], group)):
                by_team[team].append((one, chosen))
        finals = (one for team in by_team.values() for one in _counted(team, limit))
        counted.update(own[one] for one in finals if one in own)
    return counted


def rivals(session: Session, submission: Submission) -> Sequence[Submission]:
    """Its team's entries on its leaderboard that could be ranked, the latest first."""
    query = sa.select(Submission).filter_by(leaderboard_id=submission.leaderboard_id, account_id=submission.account_id)
    query = query.where(_IN_THE_RUNNING, ~Submission.baseline).options(selectinload(Submission.scorings))
    return session.scalars(query.order_by(Submission.created_at.desc())).all()


def counting(session: Session, leaderboard: Leaderboard, entries: Sequence[Submission]) -> dict[str, Counting]:
    """Those of one team's `rivals` that count in any group, by id. No figure is read, so it tells of none."""
    task, limit = leaderboard.task.manifest, leaderboard.phase.rules.finals_per_team
    entered = {one.id: groups.entered(one.results, task) for one in entries}
    scored = {one.id: scoring for one in entries if (scoring := one.current_scoring)}
    all_groups: Iterable[str | None] = [None]
    if any(entered.values()):
        all_groups = session.scalars(sa.select(Item.group).where(Item.split_id == leaderboard.split_id).distinct())
        # As in `among`, its scores say where an entry competes.
        entered |= {one: {score.group for score in scoring.scores} for one, scoring in scored.items() if entered[one]}
    now: set[str] = set()
    in_the_end: set[str] = set()
    passed_over: dict[str, list[str]] = defaultdict(list)
    for group in all_groups:
        competing = [(one.id, one.final) for one in entries if groups.includes(entered[one.id], group)]
        in_the_end.update(counted := set(_counted(competing, limit)))
        for one, _ in competing:
            if group and one not in counted:
                passed_over[one].append(group)
        now.update(_counted([(one, chosen) for one, chosen in competing if chosen or one in scored], limit))
    # An entry that awaits a re-score holds its place, but has no rank.
    ranked = {one for one, scoring in scored.items() if scoring.versions == leaderboard.versions}
    return dict.fromkeys(now & ranked, Counting(Counts.FOR_NOW)) | {
        one: Counting(Counts.YES if one in ranked else Counts.ONCE_SCORED, sorted(passed_over[one]))
        for one in in_the_end
    }


def may_be_chosen(session: Session, submission: Submission) -> bool:
    """Returns True if its team has a place left for it in every group that it competes in."""
    task, limit = submission.leaderboard.task.manifest, submission.leaderboard.phase.rules.finals_per_team
    if limit is None:
        return True
    chosen = sa.select(Submission.results).where(
        Submission.leaderboard_id == submission.leaderboard_id,
        Submission.account_id == submission.account_id,
        Submission.id != submission.id,
        Submission.final,
        _IN_THE_RUNNING,
    )
    own = groups.entered(submission.results, task)
    others = [groups.entered(results, task) for results in session.scalars(chosen)]
    taken = Counter(group for other in others for group in other or () if groups.includes(own, group))
    return others.count(None) + max(taken.values(), default=0) < limit


def _counted(entries: Sequence[tuple[str, bool]], limit: int | None) -> list[str]:
    """`entries` are one team's in one group, the latest first: each one's id, and whether it is chosen."""
    return ([one for one, chosen in entries if chosen] or [one for one, _ in entries])[:limit]
