from dataclasses import asdict

from diva_platform.accounts import Viewer
from diva_platform.competitions import batches, rescoring, rules
from diva_platform.serializers.common import link, moment
from diva_platform.store.database import Session
from diva_platform.store.models import Batch, Competition, Json, Leaderboard, Phase, Submission, Team


def competition(session: Session, viewer: Viewer, shown: Competition) -> Json:
    manifest = shown.manifest
    return {
        "kind": "competition",
        "name": shown.name,
        "url": link("competitions", shown.name),
        "title": manifest.title or shown.name,
        "description": manifest.description,
        "signup": manifest.signup,
        "tasks": [task.name for task in manifest.tasks],
        "base_images": list(manifest.base_images),
        "phases": [phase(session, viewer, one) for one in shown.phases],
    }


def phase(session: Session, viewer: Viewer, shown: Phase) -> Json:
    its = shown.rules
    return {
        "name": shown.name,
        "split": its.split,
        "opens": moment(its.opens),
        "closes": moment(shown.closes),
        "open": shown.is_open,
        "released": shown.is_released,
        "run": its.run,
        "results": its.results,
        "ways": its.ways,
        "modes": its.modes,
        "per_team": its.per_team,
        "per_day": its.per_day,
        "finals_per_team": its.finals_per_team,
        "compare_with": its.compare_with,
        "tasks": [_pins(session, viewer, leaderboard) for leaderboard in shown.leaderboards],
    }


def team(shown: Team) -> Json:
    """For the team and organizers."""
    return {
        "name": shown.account.name,
        "status": shown.status,
        "members": shown.members,
        "affiliations": shown.affiliations,
        "contact": shown.contact,
        "tasks": shown.tasks,
        "created_at": moment(shown.created_at),
    }


def batch(session: Session, shown: Batch, *, compare: bool = True) -> Json:
    """For organizers only: progress tells how long hidden items take. Comparisons come once it has ended."""
    members = batches.members_of(session, shown)
    progress = batches.progress(session, shown, members)
    on_their_way = batches.entries_on_their_way(session, shown)
    is_running = on_their_way > 0 or any(batches.is_busy(shown, member) for member in members)
    comparisons = rescoring.comparisons(session, shown) if compare and not is_running else {}
    return {
        "id": shown.id,
        "url": link("competitions", shown.competition.name, "batches", shown.id),
        "kind": shown.kind,
        "status": "cancelled" if shown.cancelled_at else "running" if is_running else "finished",
        "created_at": moment(shown.created_at),
        "entries_on_their_way": on_their_way,
        "progress": {key: sum(getattr(one, key) for one in progress.values()) for key in ("done", "failed", "total")},
        "submissions": [_member(shown, one, progress[one.id], comparisons.get(one.id)) for one in members],
    }


def versions(leaderboard: Leaderboard) -> Json:
    """What a phase pins for one task."""
    return {
        "version": leaderboard.task.number,
        "dataset": leaderboard.split.dataset.name,
        "dataset_version": leaderboard.split.dataset.number,
        "split": leaderboard.split.name,
        "evaluator": leaderboard.evaluator.method.name,
        "evaluator_version": leaderboard.evaluator.number,
    }


def _member(
    shown: Batch, member: Submission, progress: batches.Progress, comparison: rescoring.Comparison | None
) -> Json:
    scoring = batches.scoring_of(shown, member)
    return {
        "id": member.id,
        "team": member.account.name,
        "method": member.name,
        "way": member.way,
        "task": member.leaderboard.task.name,
        "phase": member.leaderboard.phase.name,
        "status": member.status,
        "error": (scoring and scoring.error) or (member.error or {}).get("message"),
        "progress": asdict(progress),
        "comparison": comparison and asdict(comparison),
    }


def _pins(session: Session, viewer: Viewer, leaderboard: Leaderboard) -> Json:
    return {
        "name": leaderboard.task.name,
        **versions(leaderboard),
        "visibility": leaderboard.split.visibility,
        "items": leaderboard.split.item_count,
        "quota_left": asdict(rules.quota_left(session, leaderboard, viewer.id)) if viewer.id else None,
    }
