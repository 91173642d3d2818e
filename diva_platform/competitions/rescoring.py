"""Scoring again: with a corrected truth or evaluator, or afresh to see whether a score repeats."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from diva_platform.accounts import Viewer
from diva_platform.competitions import (
    adding,
    batches,
    finals,
    inputs,
    item_results,
    phases,
    ranking,
    scorings,
    statuses,
)
from diva_platform.competitions.pins import Pins
from diva_platform.errors import Conflict
from diva_platform.store import audit, signals
from diva_platform.store.database import Session
from diva_platform.store.models import (
    Batch,
    BatchKind,
    Competition,
    Json,
    Leaderboard,
    Phase,
    Scoring,
    ScoringStatus,
    Submission,
    SubmissionStatus,
)


@dataclass(frozen=True)
class Move:
    """An entry's change in one ranking. Ranks are among the batch's final entries, and None for a verification."""

    group: str | None
    before: float | None
    after: float | None
    rank_before: int | None
    rank_after: int | None


@dataclass(frozen=True)
class Comparison:
    """How a scoring differs from the one that its submission had before."""

    rankings: list[Move]
    same_score: bool
    same_outputs: bool
    # The items' names.
    changed_scores: list[str]
    changed_outputs: list[str]


def rescore(
    session: Session, actor: Viewer, competition: Competition, phase: Phase | None, task: str | None, pins: Pins
) -> tuple[Batch, list[Submission]]:
    """Move to the newest dataset, task and evaluator, and score again what was scored with others.

    Phases that are compared with each other move together. Returns what `batches.launch` does.
    """
    outdated = []
    for leaderboard in _to_move(competition, phase, task):
        _pin_newest(session, actor, leaderboard, pins)
        query = sa.select(Submission).where(Submission.leaderboard_id == leaderboard.id, Submission.scorings.any())
        query = query.order_by(Submission.created_at).options(selectinload(Submission.scorings))
        outdated += [one for one in session.scalars(query) if _is_outdated(one)]
    adding.reveal_datasets(competition)
    scorings.stop(session, [scoring for submission in outdated for scoring in submission.scorings])
    for submission in outdated:
        if submission.is_suspended and submission.status is SubmissionStatus.SCORED:
            statuses.change(submission, statuses.Event.POSTPONE_RESCORING)
            submission.launched = True
    members, passed_over = batches.within_quota(session, [one for one in outdated if not one.is_suspended])
    batch = batches.create(session, competition, members, BatchKind.RESCORE)
    scorings.start_batch(session, batch, members)
    signals.send(session, signals.RANKINGS)
    audit.record(
        session,
        actor,
        "rescore",
        batch.id,
        competition_id=competition.id,
        competition=competition.name,
        submissions=len(members),
    )
    return batch, passed_over


def verify(session: Session, actor: Viewer, competition: Competition, members: Sequence[Submission]) -> Batch:
    """Run and score them again, without the cache. Their scores stay as they are."""
    for submission in members:
        if submission.status is not SubmissionStatus.SCORED:
            raise Conflict(f"The submission {submission.id} is {submission.status}. Only a score can be verified.")
    batch = batches.create(session, competition, members, BatchKind.VERIFICATION)
    scorings.start_batch(session, batch, members, verification=True)
    audit.record(
        session,
        actor,
        "verify",
        batch.id,
        competition_id=competition.id,
        competition=competition.name,
        submissions=len(members),
    )
    return batch


def comparisons(session: Session, batch: Batch) -> dict[str, Comparison]:
    """By submission, for those that had a score before the batch and got one in it."""
    pairs = [(before, after) for after in batch.scorings if _is_scored(after) and (before := _scoring_before(after))]
    old, new = [before for before, _ in pairs], [after for _, after in pairs]
    ranks = {} if batch.kind is BatchKind.VERIFICATION else _ranks(session, old) | _ranks(session, new)
    return {after.submission_id: _compare(session, before, after, ranks) for before, after in pairs}


def _to_move(competition: Competition, phase: Phase | None, task: str | None) -> list[Leaderboard]:
    def origin(one: Phase) -> str:
        return one.rules.compare_with or one.name

    moved = [one for one in competition.phases if phase is None or origin(one) == origin(phase)]
    return [board for one in moved for board in ([phases.get_leaderboard(one, task)] if task else one.leaderboards)]


def _pin_newest(session: Session, actor: Viewer, leaderboard: Leaderboard, pins: Pins) -> None:
    competition, pinned = leaderboard.phase.competition, leaderboard.task
    wanted = next(task for task in competition.manifest.tasks if task.name == pinned.name)
    task, split, evaluator = pins.get(session, wanted, leaderboard.split.name)
    if (task.id, split.id, evaluator.id) == leaderboard.versions:
        return
    if _signature(task.document) != _signature(pinned.document):
        raise Conflict(
            f"Version {task.number} of the task {task.name} has other inputs or outputs than version {pinned.number}, "
            f"which the entries of the phase {leaderboard.phase.name} were made for. Add a new phase instead."
        )
    with_method = sa.exists().where(Submission.leaderboard_id == leaderboard.id, Submission.version_id.is_not(None))
    if session.scalar(sa.select(with_method)):
        inputs.check_runnable(task.manifest, split)
    leaderboard.task, leaderboard.split, leaderboard.evaluator = task, split, evaluator
    session.flush()
    versions = {"task": task.number, "dataset": split.dataset.number, "evaluator": evaluator.number}
    audit.record(
        session,
        actor,
        "pin-versions",
        competition.name,
        competition_id=competition.id,
        phase=leaderboard.phase.name,
        task=task.name,
        to=versions,
    )


def _signature(task: Json) -> list[set[str]]:
    return [set(task[side]) for side in ("inputs", "outputs")]


def _is_outdated(submission: Submission) -> bool:
    if submission.status is SubmissionStatus.WAITING:
        # It waits for a batch, unless a re-score of it was cancelled.
        return submission.current_scoring is not None
    if submission.status not in statuses.IN_THE_RUNNING:
        return False
    newest = [scoring for scoring in submission.scorings if not scoring.verification][-1]
    return submission.status is SubmissionStatus.FAILED or newest.versions != submission.leaderboard.versions


def _is_scored(scoring: Scoring) -> bool:
    return scoring.status is ScoringStatus.SCORED


def _scoring_before(scoring: Scoring) -> Scoring | None:
    earlier = [
        one for one in scoring.submission.scorings if one.id < scoring.id and _is_scored(one) and not one.verification
    ]
    return earlier[-1] if earlier else None


def _ranks(session: Session, scorings: Sequence[Scoring]) -> dict[tuple[int, str | None], int]:
    """Returns the ranks by scoring and group."""
    boards = {scoring.submission.leaderboard for scoring in scorings}
    scores = [score for scoring in scorings for score in scoring.scores]
    counted = {score for board in boards for score in finals.among(session, board, scores)}
    rankings: dict[tuple[Leaderboard, str | None], list[tuple[Scoring, float]]] = defaultdict(list)
    for score in scores:
        if score.value is not None and score in counted:
            rankings[score.scoring.submission.leaderboard, score.group].append((score.scoring, score.value))
    ranks: dict[tuple[int, str | None], int] = {}
    for (_, group), members in rankings.items():
        better = members[0][0].task.manifest.rank.better
        places = ranking.places([ranking.Contender(value) for _, value in members], better, item_count=0)
        ranks |= {(members[place.contender][0].id, group): place.rank for place in places}
    return ranks


def _compare(session: Session, before: Scoring, after: Scoring, ranks: dict[tuple[int, str | None], int]) -> Comparison:
    old, new = ({score.group: score.value for score in scoring.scores} for scoring in (before, after))
    moves = [
        Move(group, old.get(group), new.get(group), ranks.get((before.id, group)), ranks.get((after.id, group)))
        for group in old | new
    ]
    same_outputs = before.outputs_sha256 == after.outputs_sha256
    return Comparison(
        moves,
        same_score=old == new,
        same_outputs=same_outputs,
        changed_scores=_differing(_item_scores(session, before), _item_scores(session, after)),
        changed_outputs=[] if same_outputs else _differing(_outputs(session, before), _outputs(session, after)),
    )


def _item_scores(session: Session, scoring: Scoring) -> Json:
    reports = (session.store.blobs.read_json(one.report) for one in scoring.scores if one.report)
    return {item["id"]: item["metrics"] for report in reports for item in report["items"]}


def _outputs(session: Session, scoring: Scoring) -> Json:
    return {result.item.name: result.outcome for result in session.scalars(item_results.of_scoring(scoring))}


def _differing(before: Json, after: Json) -> list[str]:
    return [name for name in before | after if before.get(name) != after.get(name)]
