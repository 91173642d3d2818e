"""An idle server, a hundred clients at once on SQLite, and four workers against one."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks.measure import show
from benchmarks.servers import Bench, bench, cpu_seconds
from tests.fixtures.contest import SHOUT, Contest, zip_of
from tests.fixtures.server import User

IDLE_SECONDS, CLIENTS = 10, 100
NAPS, NAP_SECONDS = 8, 4


def run() -> None:
    with bench() as platform:
        time.sleep(2)
        before = cpu_seconds(server := platform.server.process.pid)
        time.sleep(IDLE_SECONDS)
        show("an idle server and its worker", 100 * (cpu_seconds(server) - before) / IDLE_SECONDS, "% CPU", at_most=3)
        _crowd(platform)
    with bench("--no-worker", DIVA_WORKER_CPUS="1") as platform:
        image, taken = platform.images.make(f"sleep {NAP_SECONDS}; {SHOUT}"), {}
        for count in (1, 4):
            added = [platform.server.add_worker() for _ in range(count - len(platform.server.workers))]
            assert all(worker.id for worker in added)
            taken[count] = platform.batch_seconds(platform.enter(image, NAPS))
            show(f"{NAPS} runs that sleep {NAP_SECONDS} s; workers of one CPU: {count}", taken[count], "s")
        show("  four against one", taken[1] / taken[4], "times", at_least=3.5)


def _crowd(platform: Bench) -> None:
    contest, method = Contest(platform.organizer), platform.method(platform.images.make(SHOUT))
    results = {"results": ("results.zip", zip_of({"p1.txt": "INK", "p2.txt": "QUILL"}))}

    def client(team: User) -> list[int]:
        sent = [
            team.request("POST", f"{contest.address}/submissions", data={"task": "shout"}, files=results),
            team.request("POST", method, files={"text": ("in.txt", team.name)}),
        ]
        statuses = [reply.status_code for reply in sent]
        for reply, ending in zip(sent, ("scored", "succeeded"), strict=True):
            state = reply.json()
            while reply.ok and state["status"] != ending:
                assert state["status"] not in ("failed", "rejected"), state
                time.sleep(1)
                statuses.append((reply := team.request("GET", state["url"])).status_code)
                state = reply.json()
        return statuses

    teams = [platform.server.user() for _ in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as pool:
        kinds = Counter(status // 100 for statuses in pool.map(client, teams) for status in statuses)
    show(f"{CLIENTS} clients that submit, call and poll: requests", kinds.total())
    show("  answered with 5xx", kinds[5], at_most=0)
    show("  answered with 4xx", kinds[4], at_most=0)
