"""A leaderboard, kept until something that it shows has changed."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from flask import request

from diva_platform import clock, policy
from diva_platform.accounts import Viewer
from diva_platform.competitions import leaderboards, phases, ranking
from diva_platform.lookups import visible_competition
from diva_platform.schemas.leaderboards import (
    LeaderboardEntrySchema,
    LeaderboardSchema,
    LeadSchema,
    PublishedFigureSchema,
)
from diva_platform.serializers import entry_labels, submissions
from diva_platform.serializers.links import method_link
from diva_platform.store import signals
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Competition, Json, Leaderboard

_KEPT = 32
# When a leaderboard changes, one of its readers makes it anew and the others wait for that.
_TURNS = [threading.Lock() for _ in range(_KEPT)]


@dataclass(frozen=True, eq=False)
class Board:
    """One state of a leaderboard. Requests share it, so it must not be changed. It can be a cache's key."""

    json: Json


def read(store: Store, viewer: Viewer, competition: str, task: str, phase: str | None = None) -> Board:
    """With no `phase`, it takes the last in which the viewer sees an entry. Call it outside any transaction."""
    return cached(_chosen_leaderboard, store, viewer, competition, task, phase)


def cached(make: Callable[..., Json], store: Store, viewer: Viewer, competition: str, *choices: str | None) -> Board:
    """What `make` returns for a session, the viewer's audience, the competition and the `choices`."""
    changes, now = signals.counts(store).get(signals.RANKINGS, 0), clock.now()
    # A deadline's passing changes what is shown, and sends no signal.
    competition_id, deadlines = _timeline(store, competition, changes)
    passed = sum(deadline <= now for deadline in deadlines)
    wanted = (make, policy.audience(viewer, competition_id), competition, choices)
    with _TURNS[hash(wanted) % _KEPT]:
        return _board(store, *wanted, (changes, passed, request.url_root))


@lru_cache(maxsize=_KEPT)
def _timeline(store: Store, name: str, _changes: int) -> tuple[int, list[datetime]]:
    """Returns the competition's id and its deadlines."""
    with store.read() as session:
        competition = phases.get_competition(session, name)
        return competition.id, [deadline for phase in competition.phases for deadline in phase.deadlines]


@lru_cache(maxsize=_KEPT)
def _board(
    store: Store,
    make: Callable[..., Json],
    viewer: Viewer,
    competition: str,
    choices: tuple[str | None, ...],
    _state: object,
) -> Board:
    with store.read() as session:
        return Board(make(session, viewer, visible_competition(session, viewer, competition), *choices))


def _chosen_leaderboard(
    session: Session, viewer: Viewer, competition: Competition, task: str, phase: str | None
) -> Json:
    return leaderboard(session, viewer, choose(session, viewer, competition, task, phase))


def choose(session: Session, viewer: Viewer, competition: Competition, task: str, phase: str | None) -> Leaderboard:
    if phase:
        return phases.get_leaderboard(phases.get_phase(competition, phase), task)
    candidates = [phases.get_leaderboard(one, task) for one in competition.phases]
    seen = (one for one in reversed(candidates) if policy.sees_scores(viewer, one))
    return next((one for one in seen if leaderboards.has_entries(session, one)), candidates[0])


def leaderboard(session: Session, viewer: Viewer, shown: Leaderboard) -> Json:
    competition, other = shown.phase.competition, leaderboards.compared_with(shown)
    placings = seen_placings(session, viewer, shown)
    labels = labels_of(placings)
    teams = {one.score.scoring.submission_id: one.score.scoring.submission.account.name for one in placings}
    rivals = {one: entry_labels.with_team(label, teams[one]) for one, label in labels.items()}
    published = [figure for one in (shown, other) if one for figure in one.phase.rules.published]
    return LeaderboardSchema.of(
        shown,
        title=competition.manifest.title or competition.name,
        versions=shown,
        warnings=_warnings(placings),
        published=[PublishedFigureSchema.of(one, run_here=False) for one in published if one.task == shown.task.name],
        entries=[_entry(viewer, placed, labels, rivals) for placed in placings],
    )


def seen_placings(session: Session, viewer: Viewer, shown: Leaderboard) -> list[leaderboards.Placed]:
    other = leaderboards.compared_with(shown)
    beside = [other] if other and policy.sees_scores(viewer, other) else []
    return leaderboards.placings(session, shown, *beside) if policy.sees_scores(viewer, shown) else []


def labels_of(placings: list[leaderboards.Placed]) -> dict[str, str]:
    return entry_labels.labels([placed.score for placed in placings])


def rescore_warnings(placings: list[leaderboards.Placed]) -> list[str]:
    is_unfinished = any(placed.unranked == leaderboards.OUTDATED for placed in placings)
    return ["A re-score has not finished, so the ranks are provisional."] if is_unfinished else []


def place_fields(place: ranking.Place | None, over: str | None, *, rival: str | None, kind: str) -> Json:
    """`over` identifies the next entry or team, `rival` names it, and `kind` says which of the two it is."""
    lead = place.lead if place else None
    return {
        "rank": place and place.rank,
        "rank_range": place and place.rank_range,
        "lead": lead and LeadSchema.of(lead, over=over, rival=rival, words=ranking.WORDS[lead.verdict].format(kind)),
    }


def _warnings(placings: list[leaderboards.Placed]) -> list[str]:
    sizes = {placed.score.group: placed.score.item_count for placed in placings if placed.place or placed.interval}
    return [
        leaderboards.too_few_items(f"The group {group}" if group else "This ranking", size)
        for group, size in sizes.items()
        if size < ranking.MIN_ITEMS
    ] + rescore_warnings(placings)


def _entry(viewer: Viewer, placed: leaderboards.Placed, labels: dict[str, str], rivals: dict[str, str]) -> Json:
    scoring, over = placed.score.scoring, placed.next_submission_id
    submission, version = scoring.submission, scoring.submission.version
    breakdown = policy.sees_breakdown(viewer, submission.leaderboard, scoring)
    is_callable = version and not version.withdrawn and policy.sees_method(viewer, version.method)
    return LeaderboardEntrySchema.of(
        submission,
        **place_fields(placed.place, over, rival=over and rivals[over], kind="entry"),
        label=labels[submission.id],
        interval=placed.interval,
        unranked=placed.unranked,
        **submissions.figures(placed.score, breakdown=breakdown),
        **submissions.costs(scoring, breakdown=breakdown),
        description=submission.description if policy.sees_description(viewer, submission) else "",
        digest=version.digest if version and policy.sees_entered_method(viewer, submission) else None,
        endpoint=method_link(version.method, version.number) if version and is_callable else None,
    )
