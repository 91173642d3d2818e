from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.competitions import batches, finals, phases, rescoring, rules
from diva_platform.schemas.batches import BatchSchema, BatchSubmissionSchema
from diva_platform.schemas.competitions import CompetitionSchema, ExtensionSchema, PhaseSchema, PhaseTaskSchema
from diva_platform.serializers import submissions
from diva_platform.serializers.links import link
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Batch, Competition, Json, Phase, Submission


def competition(session: Session, viewer: Viewer, shown: Competition) -> Json:
    return CompetitionSchema.of(
        shown,
        url=link("competitions", shown.name),
        title=shown.manifest.title or shown.name,
        tasks=[task.name for task in shown.manifest.tasks],
        phases=[phase(session, viewer, one) for one in shown.phases],
        organizing=viewer.organizes(shown.id),
        **{"owner": shown.owner and shown.owner.name} if viewer.organizes(shown.id) else {},
    )


def phase(session: Session, viewer: Viewer, shown: Phase) -> Json:
    team_id = viewer.team_in(shown.competition_id)
    tasks = [
        PhaseTaskSchema.of(one, quota_left=rules.quota_left(session, one, team_id) if team_id else None)
        for one in shown.leaderboards
    ]
    own, state = shown.closes_for(team_id), phases.state_of(shown, team_id)
    result = PhaseSchema.of(
        shown,
        tasks=tasks,
        open=state is phases.PhaseState.OPEN,
        state=state,
        ranking_rule=finals.rule(shown),
        extended_to=own if own != shown.closes else None,
    )
    if viewer.organizes(shown.competition_id):
        teams = [session.get_one(Account, int(one)) for one in shown.extensions]
        extended = [team for team in teams if shown.closes_for(team.id) != shown.closes]
        result["extensions"] = [ExtensionSchema.of(team, closes=shown.closes_for(team.id)) for team in extended]
    return result


def batch(session: Session, viewer: Viewer, shown: Batch, *, compare: bool = True) -> Json:
    """For organizers only: progress tells how long hidden items take. Comparisons come once it has ended."""
    members = batches.members_of(session, shown)
    progress = batches.progress(session, shown, members)
    on_their_way = batches.entries_on_their_way(session, shown)
    is_running = on_their_way > 0 or any(batches.is_busy(shown, member) for member in members)
    comparisons = rescoring.comparisons(session, shown) if compare and not is_running else {}
    return BatchSchema.of(
        shown,
        url=link("competitions", shown.competition.name, "batches", shown.id),
        status="cancelled" if shown.cancelled_at else "running" if is_running else "finished",
        entries_on_their_way=on_their_way,
        progress={key: sum(getattr(one, key) for one in progress.values()) for key in ("done", "failed", "total")},
        submissions=[_member(viewer, shown, one, progress[one.id], comparisons.get(one.id)) for one in members],
    )


def _member(
    viewer: Viewer,
    shown: Batch,
    member: Submission,
    progress: batches.Progress,
    comparison: rescoring.Comparison | None,
) -> Json:
    scoring = batches.scoring_of(shown, member)
    fault = scoring and scoring.error
    if fault and not policy.sees_fault(viewer, member):
        fault = "Its scoring failed. An organizer of the whole server can see the cause."
    error = fault or (member.error or {}).get("message")
    return BatchSubmissionSchema.of(
        member, error=error, delay=submissions.delay(member), progress=progress, comparison=comparison
    )
