"""A phase's overall ranking. It is cached as a leaderboard is."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.competitions import overall, overall_ranking, phases
from diva_platform.competitions.leaderboards import has_entries
from diva_platform.schemas import overall as schemas
from diva_platform.serializers import leaderboards
from diva_platform.serializers.exports import overall_tables, tables
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Competition, Json, Phase

# By extension: the media type, and the function that writes what `read` returns.
FORMATS = tables.formats(overall_tables.as_csv, overall_tables.as_latex)


def read(store: Store, viewer: Viewer, competition: str, phase: str | None = None) -> Json:
    """With no `phase`, it takes the last in which the viewer sees an entry. Call it outside any transaction.

    Requests share the result, so it must not be changed. Raises NotFound if the competition has no overall ranking.
    """
    return leaderboards.cached(_overall, store, viewer, competition, phase).json


def _overall(session: Session, viewer: Viewer, competition: Competition, phase_name: str | None) -> Json:
    rule = overall.rule_of(competition)
    phase = phases.get_phase(competition, phase_name) if phase_name else _last_entered(session, viewer, competition)
    placings = {one: leaderboards.seen_placings(session, viewer, one) for one in overall.leaderboards_of(phase)}
    counted = [one for board, own in placings.items() for one in overall.count(session, board, own)]
    parts = [one.part for one in counted]
    labels = {one: label for own in placings.values() for one, label in leaderboards.labels_of(own).items()}
    provisional = leaderboards.rescore_warnings([placed for own in placings.values() for placed in own])
    return schemas.OverallSchema.of(
        phase,
        title=competition.manifest.title or competition.name,
        better=overall.direction(phase),
        tasks=[schemas.OverallTaskSchema.of(board, versions=board) for board in placings],
        warnings=overall.warnings(phase, parts) + provisional,
        entries=[_entry(standing, counted, labels) for standing in overall_ranking.standings(rule, parts)],
    )


def _last_entered(session: Session, viewer: Viewer, competition: Competition) -> Phase:
    boards = (board for phase in reversed(competition.phases) for board in phase.leaderboards)
    entered = (board.phase for board in boards if policy.sees_scores(viewer, board) and has_entries(session, board))
    return next(entered, competition.phases[0])


def _entry(standing: overall_ranking.Standing, counted: Sequence[overall.Counted], labels: dict[str, str]) -> Json:
    by_task: dict[str, list[tuple[overall.Counted, int]]] = defaultdict(list)
    for one, rank in zip(counted, standing.part_ranks, strict=True):
        by_task[one.part.task].append((one, rank))
    tasks = {task: _task_result(standing.team, own, labels) for task, own in by_task.items()}
    missing = ", ".join(task for task, result in tasks.items() if result["score"] is None)
    why = f"It has no score for the whole of {missing}" if missing else "The tasks' scores have no mean"
    return schemas.OverallEntrySchema.of(
        standing,
        **leaderboards.place_fields(standing.place, standing.next_team, rival=standing.next_team, kind="team"),
        score=standing.figure,
        interval=standing.place and standing.place.interval,
        unranked=None if standing.place else why,
        tasks=tasks,
    )


def _task_result(team: str, ranks: Sequence[tuple[overall.Counted, int]], labels: dict[str, str]) -> Json:
    entries = [
        schemas.CountedEntrySchema.of(score, rank=rank, label=labels[score.scoring.submission_id])
        for one, rank in ranks
        if (score := one.scores.get(team))
    ]
    return schemas.TaskResultSchema.of(
        None,
        rank=ranks[0][1] if len(ranks) == 1 else fmean(rank for _, rank in ranks),
        score=fmean(entry["score"] for entry in entries) if len(entries) == len(ranks) else None,
        entries=entries,
    )
