"""An account that fills the queue holds up no other."""

import pytest

from diva_platform import accounts
from diva_platform.competitions import phases
from diva_platform.runs import queueing
from diva_platform.store.models import Purpose
from tests.fixtures.contest import Contest, manifest
from tests.fixtures.in_process import BY_ITEM


def call(caller, method, text="ink"):
    return caller.request("POST", method["url"], files={"text": ("in.txt", text)})


def test_accounts_take_turns_at_calls(platform):
    hog, *others = (platform.user() for _ in range(3))
    method = hog.register(manifest("shout", publish="closed-source"))
    for number in range(6):
        call(hog, method, f"hog {number}")
    # The others come back as soon as they are served, which must not starve the first either.
    for number in range(12):
        for other in others:
            if not other.get("runs", status="unfinished")["runs"]:
                call(other, method, f"{other.name} {number}")
        platform.work(runs=1)
    served = [word.split()[0] for _, word in platform.ran]
    assert all(served.count(name) in range(3, 6) for name in ("hog", *(other.name for other in others))), served


@pytest.mark.parametrize("at_once", [1, 3, 5])
def test_a_late_team_takes_turns_with_one_that_filled_the_queue(platform, at_once):
    contest = Contest(platform.organizer, BY_ITEM)
    teams = platform.user(), platform.user()
    with platform.store.write() as session:
        evaluator = phases.get_competition(session, contest.name).phases[0].leaderboards[0].evaluator
        early, late = (accounts.get(session, team.name).id for team in teams)
        runs = []
        for account_id, count in (early, 5), (late, 2):
            orders = [queueing.Order(evaluator, Purpose.ITEM, account_id)] * count
            for first in range(0, count, at_once):
                runs += queueing.start_all(session, orders[first : first + at_once])
        in_turn = [run.account_id for run in sorted(runs, key=lambda run: queueing.queue_position(session, run))]
        session.rollback()
    assert in_turn == [early, late, early, late, early, early, early]
