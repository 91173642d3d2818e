"""From a request to a submission, by any of the ways. `submissions.py` takes it from there."""

from diva_platform import accounts
from diva_platform.catalog import entry_limits, turns
from diva_platform.competitions import incoming, inputs, phases, rules, submissions, ways
from diva_platform.competitions.ways.base import Entry, Request
from diva_platform.errors import Invalid
from diva_platform.runs.machine import Machine
from diva_platform.store import audit, space
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Leaderboard, Submission, Team, TeamStatus


def enter(machine: Machine, competition: str, request: Request, arrival: incoming.Arrival) -> Submission:
    """Checks in a read, does the slow work with no connection held, and records the entry in one short write."""
    store, actor = machine.store, request.actor
    with turns.ENTERING.take(actor.id), store.read() as session:
        entry = _choose_way(machine, session, competition, request)
        if not entry.unfinished(session):
            _check_rules(session, entry, entry.leaderboard, entry.team)
            # These need not be exact to the last entry, so the write does not ask them again.
            if entry.needs_inputs:
                inputs.check_runnable(entry.leaderboard.task.manifest, entry.leaderboard.split)
            if not actor.organizer:
                entry_limits.check(session, entry.team)
        arrival.phase = entry.leaderboard.phase.name
        entry.check(session)
    space.require_room(store.settings)
    entry.store_files()
    with turns.ENTERING.take(actor.id), store.write() as session:
        arrival.end(session)
        return entry.unfinished(session) or _record(session, entry)


def _choose_way(machine: Machine, session: Session, competition: str, request: Request) -> Entry:
    body, began, keys = request.body, request.time.began, sorted({kind.key for kind in ways.ALL})
    plain, files = (_either([key for key in keys if key in names]) for names in (ways.FIELDS, ways.FILES))
    no_way = Invalid(f"Give one of: {plain}, or a file as {files}.")
    if len(given := [key for key in keys if body.get(key) or request.files.get(key)]) != 1:
        raise no_way
    phase = phases.phase_for_submitting(phases.get_competition(session, competition), body.get("phase"), began)
    team = accounts.get(session, body.get("team", request.actor.name))
    candidates = (kind(machine, request, team, phases.get_leaderboard(phase, body["task"])) for kind in ways.ALL)
    if not (entry := next((one for one in candidates if one.matches(session)), None)):
        raise no_way
    if unused := [name for name in ways.FIELDS if body.get(name) and name not in (*entry.fields, *given)]:
        what = "a registered method" if entry.key == "method" else f"`{entry.key}`"
        raise Invalid(f"{', '.join(unused)}: this has no effect with {what}. Leave it out.")
    return entry


def _either(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names[:-1]) + f" or `{names[-1]}`"


def _check_rules(session: Session, entry: Entry, leaderboard: Leaderboard, team: Account) -> None:
    """An organizer may enter for a team outside the dates."""
    phase, time = leaderboard.phase, entry.request.time
    accounts.require_active(team)
    if not entry.actor.organizer:
        rules.check_dates(session, phase, time)
        rules.check_team(session, leaderboard, team)
    if entry.way not in phase.rules.ways and not (entry.actor.organizer and entry.open_to_organizers):
        taken = ", ".join(phase.rules.ways)
        raise Invalid(f"The phase {phase.name} does not take '{entry.way}' entries. It takes: {taken}.")
    rules.check_quota(session, leaderboard, team, time.began)


def _record(session: Session, entry: Entry) -> Submission:
    """The submission holds a place in the quota from now on, and gives that back if it is rejected."""
    leaderboard, team = session.get_one(Leaderboard, entry.leaderboard.id), session.get_one(Account, entry.team.id)
    phase, began = leaderboard.phase, entry.request.time.began
    _check_rules(session, entry, leaderboard, team)
    if rules.team_of(session, phase.competition_id, team.id) is None:
        session.add(Team(competition_id=phase.competition_id, account=team, status=TeamStatus.APPROVED))
    submission = Submission(
        leaderboard=leaderboard,
        account=team,
        way=entry.way,
        name=entry.name,
        description=entry.body["description"],
        stored_bytes=entry.stored_bytes,
        launched=phase.rules.run == "on-submit",
        created_at=began,
    )
    session.add(submission)
    session.flush()
    details = {"team": team.name, "phase": phase.name, "name": entry.name}
    began_at = began.isoformat(timespec="milliseconds")
    audit.record(session, entry.actor, "submit", submission.id, **details, began_at=began_at)
    entry.record(session, submission)
    # An online submission joins the batches with its last answer.
    if not entry.item_by_item:
        incoming.join_batches(session, submission, began)
    if entry.tried_at_once:
        submissions.advance(session, submission, {})
    return submission
