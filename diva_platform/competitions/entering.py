"""From a request to a submission, by any of the ways. `submissions.py` takes it from there."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

from diva_platform import accounts
from diva_platform.catalog import entry_limits, turns
from diva_platform.catalog.calls import Upload
from diva_platform.competitions import awaited, incoming, inputs, phases, rules, submissions, teams, ways
from diva_platform.competitions.ways.base import Entry, Place, Request
from diva_platform.downloads import web
from diva_platform.errors import Forbidden, Invalid
from diva_platform.runs.machine import Machine
from diva_platform.store import audit, space
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Competition, Leaderboard, Submission, Team, TeamStatus


def enter(machine: Machine, competition: str, request: Request, arrival: incoming.Arrival) -> Submission:
    """Checks in a read, does the slow work with no connection held, and records the entry in one short write."""
    store, actor, key = machine.store, request.actor, key_of(request)
    if key in ways.FILES and request.body.get(key):
        return _enter_link(machine, competition, request, arrival)
    with turns.ENTERING.take(actor.id), store.read() as session:
        entry = choose_way(machine, session, request, _place(session, competition, request))
        if not entry.unfinished(session):
            _check_rules_and_limits(session, entry)
        arrival.phase = entry.leaderboard.phase.name
        entry.check(session)
    space.require_room(store.settings)
    _check_hash(entry)
    entry.store_files()
    with turns.ENTERING.take(actor.id), store.write() as session:
        arrival.end(session)
        if not (submission := entry.unfinished(session)):
            fill(session, entry, submission := add_submission(session, entry))
        return submission


def _enter_link(machine: Machine, competition: str, request: Request, arrival: incoming.Arrival) -> Submission:
    store, key = machine.store, key_of(request)
    if not web.is_address(address := request.body[key]):
        raise Invalid(f"{key}: send a file, or give an address that starts with http:// or https://.")
    with turns.ENTERING.take(request.actor.id), store.read() as session:
        entry = check_ahead(machine, session, competition, request, key, file_name=key)
        arrival.phase = entry.leaderboard.phase.name
    space.require_room(store.settings)
    stored = awaited.AwaitedEntry.of(entry).put(store.blobs)
    with turns.ENTERING.take(request.actor.id), store.write() as session:
        arrival.end(session)
        awaited.order_file(session, submission := add_submission(session, entry), request, stored, address=address)
        return submission


def key_of(request: Request) -> str:
    """The one field that says what is handed in."""
    given = [key for part in (request.body, request.files) for key in {kind.key for kind in ways.ALL} if part.get(key)]
    if len(given) != 1:
        raise _no_way()
    return given[0]


def choose_way(machine: Machine, session: Session, request: Request, place: Place) -> Entry:
    candidates = (kind(machine, request, place) for kind in ways.ALL)
    if not (entry := next((one for one in candidates if one.matches(session)), None)):
        raise _no_way()
    _check_fields(entry)
    return entry


def check_ahead(
    machine: Machine, session: Session, competition: str, request: Request, key: str, *, file_name: str
) -> Entry:
    """Refuses an entry whose file is still to come, if no way that such a file could belong to would take it."""
    body = {name: value for name, value in request.body.items() if name != key or not web.is_address(value)}
    request = replace(request, body=body, files={key: [Upload(file_name, Path(os.devnull))]})
    key_of(request)
    place = _place(session, competition, request)
    candidates = [kind(machine, request, place) for kind in reversed(ways.ALL) if kind.key == key]
    refusals = []
    for entry in [one for one in candidates if _is_taken(one, one.leaderboard)] or candidates:
        try:
            _check_fields(entry)
            _check_rules_and_limits(session, entry)
            entry.check(session)
        except Invalid as refusal:
            refusals.append(refusal)
        else:
            return entry
    raise refusals[0]


def check_way(entry: Entry, leaderboard: Leaderboard) -> None:
    if not _is_taken(entry, leaderboard):
        phase = leaderboard.phase
        taken = ", ".join(phase.rules.ways)
        raise Invalid(f"The phase {phase.name} does not take '{entry.way}' entries. It takes: {taken}.")


def add_submission(session: Session, entry: Entry) -> Submission:
    """The submission holds a place in the quota from now on, and gives that back if it is rejected."""
    leaderboard, team = session.get_one(Leaderboard, entry.leaderboard.id), session.get_one(Account, entry.team.id)
    phase, began = leaderboard.phase, entry.request.time.began
    _check_rules(session, entry, leaderboard, team)
    is_baseline = entry.body.get("baseline", False)
    if not is_baseline and teams.find(session, phase.competition_id, team.id) is None:
        session.add(Team(competition_id=phase.competition_id, account=team, status=TeamStatus.APPROVED))
    submission = Submission(
        leaderboard=leaderboard,
        account=team,
        owner=session.get_one(Account, entry.owner.id),
        by_organizer=entry.is_by_organizer,
        baseline=is_baseline,
        way=entry.way,
        name=entry.name,
        description=entry.body["description"],
        stored_bytes=entry.stored_bytes,
        launched=phase.rules.run == "on-submit" or is_baseline,
        created_at=began,
        file=None,
    )
    session.add(submission)
    session.flush()
    details = {"team": team.name, "phase": phase.name, "name": entry.name}
    began_at = began.isoformat(timespec="milliseconds")
    audit.record(
        session, entry.actor, "submit", submission.id, competition_id=phase.competition_id, **details, began_at=began_at
    )
    # An online submission joins the batches with its last answer.
    if not entry.item_by_item:
        incoming.join_batches(session, submission, began)
    return submission


def fill(session: Session, entry: Entry, submission: Submission) -> None:
    """Give the submission what its entry brought, and start its trial."""
    submission.way, submission.name, submission.stored_bytes = entry.way, entry.name, entry.stored_bytes
    entry.record(session, submission)
    if entry.tried_at_once:
        submissions.advance(session, submission, {})


def place_of(session: Session, actor: accounts.Viewer, team: Account, leaderboard: Leaderboard) -> Place:
    """Only an organizer of the whole server may add to another account's methods, or use its storage."""
    acts_as_team = actor.organizer and actor.team_in(leaderboard.phase.competition_id) != team.id
    return Place(team, team if acts_as_team else session.get_one(Account, actor.id), leaderboard)


def _place(session: Session, name: str, request: Request) -> Place:
    body, competition = request.body, phases.get_competition(session, name)
    team = _team(session, competition, request)
    phase = phases.phase_for_submitting(competition, body.get("phase"), request.time.began, team.id)
    return place_of(session, request.actor, team, phases.get_leaderboard(phase, body["task"]))


def _team(session: Session, competition: Competition, request: Request) -> Account:
    actor = request.actor
    own = session.get_one(Account, actor.team_in(competition.id))
    if (name := request.body.get("team", actor.name)) in (actor.name, own.name):
        return own
    request.policy.require_organizer_of(actor, competition, "submit for another team")
    account = accounts.get(session, name)
    if actor.organizer and not teams.find(session, competition.id, account.id):
        return account
    return teams.get(session, competition, account).account


def _no_way() -> Invalid:
    keys = sorted({kind.key for kind in ways.ALL})
    plain, files = (_either([key for key in keys if key in names]) for names in (ways.FIELDS, ways.FILES))
    return Invalid(f"Give one of: {plain}, or a file as {files}.")


def _either(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names[:-1]) + f" or `{names[-1]}`"


def _check_fields(entry: Entry) -> None:
    taken = (*entry.fields, key_of(entry.request), *(["sha256"] if entry.file_description else []))
    if unused := [name for name in (*ways.FIELDS, "sha256") if entry.body.get(name) and name not in taken]:
        what = "a registered method" if entry.key == "method" else f"`{entry.way}`"
        raise Invalid(f"{', '.join(unused)}: this has no effect with {what}. Leave it out.")


def _check_hash(entry: Entry) -> None:
    if wanted := entry.body.get("sha256"):
        if len(entry.request.files[entry.key]) > 1:
            raise Invalid("sha256: this is the hash of one file, and several were sent. Send them as one ZIP.")
        with turns.idle(), entry.upload.path.open("rb") as file:
            awaited.check_hash(hashlib.file_digest(file, "sha256").hexdigest(), wanted)


def _check_rules_and_limits(session: Session, entry: Entry) -> None:
    _check_rules(session, entry, entry.leaderboard, entry.team)
    # These need not be exact to the last entry, so the write does not ask them again.
    entry.check_sandbox(session)
    if entry.needs_inputs:
        inputs.check_runnable(entry.leaderboard.task.manifest, entry.leaderboard.split)
    if not entry.actor.organizer:
        entry_limits.check(session, entry.owner)


def _check_rules(session: Session, entry: Entry, leaderboard: Leaderboard, team: Account) -> None:
    """An organizer may enter for a team outside the dates."""
    time = entry.request.time
    accounts.require_active(team)
    if entry.body.get("baseline"):
        entry.request.policy.require_organizer_of(entry.actor, leaderboard.phase.competition, "enter a baseline")
    if not entry.is_by_organizer:
        rules.check_dates(session, leaderboard.phase, team.id, time)
        teams.check_may_enter(session, leaderboard, entry.owner, team.id)
    elif entry.is_on_behalf and not (entry.actor.organizer or entry.open_to_organizers):
        raise Forbidden("For another team you may enter only result files. A method is entered by the team itself.")
    check_way(entry, leaderboard)
    if not entry.body.get("baseline"):
        rules.check_quota(session, leaderboard, team, time.began)


def _is_taken(entry: Entry, leaderboard: Leaderboard) -> bool:
    is_exempt = entry.open_to_organizers or (entry.key == "method" and entry.body.get("baseline", False))
    return entry.way in leaderboard.phase.rules.ways or (entry.is_by_organizer and is_exempt)
