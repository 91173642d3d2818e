"""Which of a team's entries are ranked. Where groups are ranked apart, each group has its own."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from diva_platform.competitions import groups, statuses
from diva_platform.store.database import Session
from diva_platform.store.models import Leaderboard, Score, Scoring, Submission

_IN_THE_RUNNING = Submission.status.in_(statuses.IN_THE_RUNNING)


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
        by_team: dict[int, dict[bool, list[str]]] = defaultdict(lambda: {True: [], False: []})
        for one, team, chosen, _ in entries:
            # Its scores say where an entry competes, since a group may have been renamed since it was made.
            if one in own or entered[one] is None or (one not in scored and groups.includes(entered[one], group)):
                by_team[team][chosen].append(one)
        finals = (one for team in by_team.values() for one in (team[True] or team[False])[:limit])
        counted.update(own[one] for one in finals if one in own)
    return counted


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
