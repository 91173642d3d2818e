"""A leaderboard of 500 submissions with 100 items each, on a real server."""

import http.client
import json
import statistics
import tempfile
import time
from datetime import datetime
from functools import partial
from pathlib import Path

import flask
import numpy as np
import sqlalchemy as sa

from benchmarks import measure
from diva_platform import accounts, clock
from diva_platform.serializers import leaderboards
from tests.fixtures.contest import Contest, zip_of
from tests.fixtures.scored import plant
from tests.fixtures.server import NO_ENGINE, Server, User

SUBMISSIONS, ITEMS, READS = 500, 100, 300
TASK = {
    "name": "classes",
    "arguments": "in.txt out.txt",
    "inputs": {"text": "in.txt"},
    "outputs": {"confidences": "out.txt"},
    "evaluator": "image-annotation",
    "options": {"classes": 2},
    "wiring": {"truth": "dataset.truth", "prediction": "method.confidences"},
    "rank": {"metric": "error_rate", "better": "lower"},
}


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), **NO_ENGINE)
        try:
            _measure(server.start())
        finally:
            server.stop()


def _measure(server: Server) -> None:
    organizer, team = server.user(organizer=True), server.user()
    organizer.post("tasks", {"manifest": TASK})
    contest = Contest(
        organizer,
        TASK["name"],
        words={"practice": {f"p{number}": "1" for number in range(ITEMS)}},
        phases=[{"name": "only", "split": "practice", "ways": "results"}],
    )
    random, queries = np.random.default_rng(0), []
    # These scores are written straight into the store. Only the new submission below is scored by the evaluator.
    for number in range(1, SUBMISSIONS + 1):
        plant(server.store, contest.name, "only", f"planted{number % 50}", random.beta(2, 8, ITEMS).tolist())
        if number in (10, SUBMISSIONS):
            queries.append(_queries(server, contest))
    measure.show("queries of a read after a change, with 10 entries", queries[0])
    measure.show(f"the same with {SUBMISSIONS} entries", queries[1], at_most=queries[0])

    board = f"{contest.address}/leaderboards/{contest.task}"
    measure.show("the first read after a change", measure.seconds(lambda: team.get(board)), "s")
    health, page, whole = _read_seconds(team, ["health", board, f"{board}?per_page={SUBMISSIONS}"])
    measure.show("GET /api/health", 1000 * health, "ms")
    measure.show("a read of the first 100 entries, with a token, against that", page / health, "times", at_most=5)
    measure.show(f"a read of all {SUBMISSIONS} entries, against that", whole / health, "times", at_most=5)
    measure.show("from a new submission's score to its entry", _seconds_to_appear(team, contest, board), "s", at_most=2)


def _queries(server: Server, contest: Contest) -> int:
    statements = []

    def count(*_: object) -> None:
        statements.append(None)

    sa.event.listen(server.store.engine, "before_cursor_execute", count)
    with flask.Flask(__name__).test_request_context():
        leaderboards.read(server.store, accounts.ANONYMOUS, contest.name, contest.task)
    sa.event.remove(server.store.engine, "before_cursor_execute", count)
    return len(statements)


def _read_seconds(user: User, addresses: list[str]) -> list[float]:
    """Medians, taken by turns. A light client on one connection keeps its own cost out of the ratios."""
    connection = http.client.HTTPConnection("127.0.0.1", user.server.port)

    def read(address: str) -> None:
        connection.request("GET", f"/api/{address}", headers={"Authorization": f"Bearer {user.token}"})
        reply = connection.getresponse()
        if not reply.read() or reply.status != 200:
            raise RuntimeError(f"{address} answered {reply.status}.")

    rounds = [[measure.seconds(partial(read, address)) for address in addresses] for _ in range(READS)]
    connection.close()
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def _seconds_to_appear(team: User, contest: Contest, board: str) -> float:
    files = {"results": ("results.zip", zip_of({f"{item}.txt": "0.9 0.1" for item in contest.words["practice"]}))}
    sent = team.request("POST", f"{contest.address}/submissions", data={"task": contest.task}, files=files).json()
    while team.get(board, per_page=1)["total"] == SUBMISSIONS:
        if error := team.get(sent["url"])["error"]:
            raise RuntimeError(json.dumps(error))
        time.sleep(0.02)
    appeared = clock.now()
    return (appeared - datetime.fromisoformat(team.get(sent["url"])["score"]["scored_at"])).total_seconds()
