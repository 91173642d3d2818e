"""What would be refused now, so that a client offers only what works. Each answer comes from the act's own checks."""

from collections.abc import Callable

from diva_platform import clock
from diva_platform.accounts import Viewer
from diva_platform.competitions import amendments, inputs, rules, statuses, teams, ways
from diva_platform.competitions.statuses import Event
from diva_platform.errors import DivaError
from diva_platform.manifests.model import Way
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Competition, Leaderboard, Submission


def usable_ways(leaderboard: Leaderboard, *, for_organizer: bool = False) -> list[Way]:
    """Those that its phase takes, less those that its task or its split rules out."""
    task, listed = leaderboard.task.manifest, leaderboard.phase.rules.ways
    lacks_inputs = _refusal(lambda: inputs.check_runnable(task, leaderboard.split))
    has_folders = _refusal(lambda: ways.results.require_file_outputs(task))
    return [
        way
        for way in Way
        if way in listed or (for_organizer and ways.BY_NAME[way].open_to_organizers)
        if not (lacks_inputs and ways.BY_NAME[way].needs_inputs) and (ways.BY_NAME[way].runs_method or not has_folders)
    ]


def refusal_to_found(session: Session, competition: Competition, account: Account) -> DivaError | None:
    return _refusal(lambda: teams.check_may_found(session, competition, account, alone=True))


def refusal_of_team(session: Session, actor: Viewer, competition: Competition, account: Account) -> DivaError | None:
    """Why it may enter nowhere in the competition."""
    if actor.organizes(competition.id):
        return None
    return _refusal(lambda: teams.check_takes_part(session, competition, account, actor.team_in(competition.id)))


def refusal_to_enter(session: Session, actor: Viewer, leaderboard: Leaderboard, account: Account) -> DivaError | None:
    """In an open phase. An organizer can always enter a baseline."""
    competition_id = leaderboard.phase.competition_id
    team = session.get_one(Account, actor.team_in(competition_id))

    def check() -> None:
        teams.check_may_enter(session, leaderboard, account, team.id)
        rules.check_quota(session, leaderboard, team, clock.now())

    return None if actor.organizes(competition_id) else _refusal(check)


def refusals_to_amend(session: Session, actor: Viewer, submission: Submission) -> dict[str, DivaError | None]:
    """By action, for one who acts for its team. `choose` and `baseline` stand for undoing them too."""
    time = rules.RequestTime(clock.now(), clock.now())
    checks: dict[str, Callable[[], None]] = {
        "choose": lambda: amendments.check_choice(session, actor, submission, time, final=not submission.final),
        "withdraw": lambda: amendments.check_withdrawal(session, actor, submission, time),
    }
    if actor.organizes(submission.competition_id):
        checks |= {
            "baseline": lambda: statuses.require(submission, statuses.IN_THE_RUNNING),
            "disqualify": lambda: statuses.require(submission, Event.DISQUALIFY.sources),
            "reinstate": lambda: statuses.require(submission, Event.REINSTATE.sources),
        }
    return {action: _refusal(check) for action, check in checks.items()}


def _refusal(check: Callable[[], None]) -> DivaError | None:
    try:
        check()
    except DivaError as refusal:
        return refusal
    return None
