"""100 teams enter in the last 5 seconds, while 10,000 items are scored, callers are busy and 20,000 calls expire."""

import http.client
import itertools
import json
import logging
import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
import sqlalchemy as sa

from benchmarks.measure import show
from benchmarks.servers import Bench, bench
from diva_platform import clock
from diva_platform.catalog import call_quotas
from diva_platform.operations import logs
from diva_platform.settings import Settings
from diva_platform.store.database import Store
from diva_platform.store.models import Item, ItemResult, Run, Scoring, ScoringStatus, Submission
from diva_platform.store.models.base import new_id
from tests.fixtures.cluster import words
from tests.fixtures.contest import SHOUT, Contest, add_toy_task, zip_of
from tests.fixtures.engine import Registry
from tests.fixtures.server import User
from tests.fixtures.services import Postgresql

TEAMS, LAST_SECONDS, ENTERED_ITEMS, SCORED_ITEMS, CALLERS, OLD_CALLS, OLD_SCORES = 100, 5, 1000, 10_000, 8, 20_000, 10
WAYS = ("image", "archive", "program", "results", "online")
# It checks uploads, and reports on every item, as the bundled evaluators do.
_EVALUATE = r"""ls "$2" | awk -F. 'BEGIN { printf "{\"items\": [" }
    { printf "%s{\"id\": \"%s\", \"metrics\": {\"accuracy\": 1}}", (NR > 1 ? "," : ""), $1 }
    END { printf "], \"metrics\": {\"accuracy\": %d}}", NR }' > "$3" """
# Sends a request, and returns its status.
Send = Callable[[], int]


def run() -> None:
    # Planting the past is one long write, before the measuring starts.
    logging.getLogger("diva_platform.writes").setLevel(logging.ERROR)
    with TemporaryDirectory() as folder, ExitStack() as cleanup:
        cleanup.callback((registry := Registry(Path(folder))).stop)
        settings = {"DIVA_REGISTRIES": str(registry.start()), "DIVA_LOG_LEVEL": "debug", "DIVA_KEEP_IMAGES": "true"}
        for database in ("SQLite", "PostgreSQL"):
            print(f"  on {database}", flush=True)
            if database == "PostgreSQL":
                settings["DIVA_DATABASE_URL"] = cleanup.enter_context(Postgresql(durable=True)).new_database()
            with bench(**settings) as platform:
                platform.images.registry = registry
                _Night(platform).play()


class _Night:
    def __init__(self, platform: Bench) -> None:
        self.platform, self.server, self.organizer = platform, platform.server, platform.organizer
        images = platform.images
        judge = {"mode": "set", "checks_results": True, "limits": {"memory": "256m"}}
        task = add_toy_task(self.organizer, images, "night", judge=judge | {"image": images.push(_EVALUATE)})
        phases = [{"name": "final", "split": "test", "run": "by-organizer", "ways": list(WAYS)}]
        contest = partial(
            Contest, self.organizer, task, phases=phases, base_images={"sh": images.make(cmd=["/bin/sh"])}
        )
        # An online entry takes a request for each item, so only its last answer can come in the last seconds.
        self.contest, self.online = contest(words=words(ENTERED_ITEMS)), contest(words=words(2))
        self.large = contest(words=words(SCORED_ITEMS))
        self.waiting = self.large.upload(self.server.user(), dict.fromkeys(self.large.words["test"], "INK"))
        self.method, self.statuses = platform.method(images.make(SHOUT)), Counter[int]()
        # A server has seen entries before its deadline, and has compiled its queries.
        for way in WAYS:
            assert self._entry(way, self.server.user())() < 300
        self._wait_until_accepted()
        self.entries = [self._entry(way, self.server.user()) for way in itertools.islice(itertools.cycle(WAYS), TEAMS)]

    def play(self) -> None:
        expiry = subprocess.Popen(
            [sys.executable, "-m", __name__], env=os.environ | self.server.env, text=True, **dict.fromkeys(
                ("stdin", "stdout", "stderr"), subprocess.PIPE
            )
        )  # fmt: skip
        expiry.stdout.readline()
        self._plant_the_past()
        closes, ended = clock.now() + timedelta(seconds=LAST_SECONDS + 3), threading.Event()
        for contest in (self.contest, self.online):
            self.organizer.post(f"{contest.address}/phases/final/extend", {"closes": closes.isoformat()})
        log_start = self.server.log.stat().st_size
        with ThreadPoolExecutor(TEAMS + CALLERS + 3) as pool:
            callers = [pool.submit(self._call, self.server.user(), ended) for _ in range(CALLERS)]
            probe = pool.submit(self._write_now_and_then, ended)
            try:
                times = [closes.timestamp() - LAST_SECONDS * (1 - number / TEAMS) for number in range(TEAMS)]
                sent = [
                    pool.submit(self._send_at, moment, send) for moment, send in zip(times, self.entries, strict=True)
                ]
                time.sleep(max(0, times[0] - time.time()))
                expiring = pool.submit(expiry.communicate, "\n")
                self.organizer.post(f"{self.large.address}/batches")
                replies = [one.result() for one in sent]
                accepted = self._wait_until_accepted() - len(WAYS)
                assert self.organizer.until(self.waiting, "scored")["score"]["score"] == SCORED_ITEMS
                _, expiry_log = expiring.result()
            finally:
                ended.set()
        show("entries that were accepted", accepted, at_least=TEAMS)
        show("  the slowest reply to one", max(replies), "s")
        show("  from the deadline until all were pulled, tried and checked", self.settled_at - closes.timestamp(), "s")
        show("calls that were answered meanwhile", sum(caller.result() for caller in callers))
        with self.server.store.read() as session:
            show("old calls that are left", call_quotas.count_expired(session), at_most=0)
        show(f"replies with 5xx, of {self.statuses.total()}", self.statuses[5], at_most=0)
        lines = self.server.log.read_bytes()[log_start:].decode().splitlines() + expiry_log.splitlines()
        writes = [entry for line in lines if '"waited"' in line and (entry := json.loads(line))]
        show(f"the longest wait of {len(writes)} writes", max(one["waited"] for one in writes), "s", at_most=0.5)
        chores = [json.loads(line)["gave_way"] for line in lines if '"gave_way"' in line]
        show("  the longest that a job gave way before it asked to write", max(chores), "s")
        show("  the longest that one held the lock", max(one["held"] for one in writes), "s")
        show(
            f"the slowest of {len(probed := probe.result())} small writes over HTTP, from request to reply",
            max(probed),
            "s",
        )

    def _entry(self, way: str, team: User) -> Send:
        images, address, form = self.platform.images, f"{self.contest.address}/submissions", {"task": self.contest.task}
        if way == "online":
            address = f"{team.post(f'{self.online.address}/submissions', form | {'online': True})['url']}/next"
            team.request("POST", address, data={"item": "t0"}, files={"answer": ("a.txt", "WORD0")}).raise_for_status()
            return self._packed(team, address, data={"item": "t1"}, files={"answer": ("a.txt", team.name)})
        if way == "image":
            return self._packed(team, address, json=form | {"image": images.push(SHOUT)})
        if way == "archive":
            content = images.archive(SHOUT, files={"model": random.randbytes(5 * 2**20)})
        elif way == "program":
            content, form["command"] = zip_of({"run.sh": SHOUT, "model": random.randbytes(2**20)}), "run.sh"
        else:
            content = zip_of({f"{item}.txt": f"{team.name} {item}" for item in self.contest.words["test"]})
        return self._packed(team, address, data=form, files={way: (f"entry.{way}", content)})

    def _packed(self, team: User, address: str, **body: object) -> Send:
        """Packed beforehand, since a team's own computer would do that, and not the server's two cores."""
        url = address if "://" in address else f"{self.server.url}/api/{address}"
        request = requests.Request("POST", url, {"Authorization": f"Bearer {team.token}"}, **body).prepare()

        def send() -> int:
            with closing(http.client.HTTPConnection("127.0.0.1", self.server.port)) as connection:
                connection.request("POST", request.path_url, request.body, request.headers)
                return connection.getresponse().status

        return send

    def _plant_the_past(self) -> None:
        """Calls that are about to expire, and the item results of earlier scores, which deleting them must not read."""
        caller = self.server.user()
        run_id = caller.call(self.method, {"text": ("in.txt", "old")})["id"]
        with self.server.store.write() as session:
            call = dict(session.execute(sa.select(Run.__table__).where(Run.id == run_id)).mappings().one())
            call["finished_at"] = call["created_at"] = clock.now() - timedelta(days=7, seconds=-2)
            calls = [call | {"id": new_id(), "cache_key": new_id()} for _ in range(OLD_CALLS)]
            board = session.get_one(Submission, self.waiting["id"]).leaderboard
            versions = {"task_id": board.task_id, "split_id": board.split_id, "evaluator_id": board.evaluator_id}
            for _ in range(OLD_SCORES):
                score = Scoring(
                    submission_id=self.waiting["id"], verification=True, status=ScoringStatus.SCORED, **versions
                )
                session.add(score)
                session.flush()
                items = sa.select(sa.literal(score.id), Item.id).where(Item.split_id == board.split_id)
                session.execute(sa.insert(ItemResult).from_select(["score_id", "item_id"], items))
            session.connection().execute(sa.insert(Run), calls)

    def _note(self, reply: requests.Response) -> requests.Response:
        self.statuses[reply.status_code // 100] += 1
        return reply

    def _send_at(self, moment: float, send: Send) -> float:
        """Returns the seconds until the reply."""
        time.sleep(max(0, moment - time.time()))
        self.statuses[send() // 100] += 1
        return time.time() - moment

    def _call(self, caller: User, ended: threading.Event) -> int:
        for count in itertools.count():
            if ended.is_set():
                break
            files = {"text": ("in.txt", f"{caller.name} {count}")}
            self._note(caller.request("POST", self.method, files=files, headers={"Prefer": "wait=120"}))
        return count

    def _write_now_and_then(self, ended: threading.Event) -> list[float]:
        seconds = []
        while not ended.wait(0.25):
            reply = self._note(self.organizer.request("POST", f"datasets/{self.online.name}/access"))
            seconds.append(reply.elapsed.total_seconds())
        return seconds

    def _wait_until_accepted(self) -> int:
        def count(status: str) -> int:
            listings = (f"{one.address}/submissions" for one in (self.contest, self.online))
            return sum(self.organizer.get(one, status=status, per_page=1)["total"] for one in listings)

        while count("preparing"):
            time.sleep(0.5)
        self.settled_at = time.time()
        return count("waiting")


def _expire_when_told() -> None:
    """A worker does the same once a minute, which would seldom fall into the last seconds."""
    logs.configure(settings := Settings.from_environment())
    store = Store(settings)
    print(flush=True)
    input()
    call_quotas.expire(store)


if __name__ == "__main__":
    _expire_when_told()
