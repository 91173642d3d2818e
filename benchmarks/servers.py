"""A server with the toy competition, for the benchmarks of batches and scale."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from diva_platform.backends.docker.engine import connect
from tests.fixtures.cluster import COMMAND, words
from tests.fixtures.contest import Contest, manifest
from tests.fixtures.engine import TinyImages
from tests.fixtures.server import Server, User, run_diva, unique

# One container scores a whole batch, as with the bundled evaluators.
_COUNT = """echo "{\\"metrics\\": {\\"accuracy\\": $(ls "$2" | wc -l)}}" > "$3" """


class Bench:
    def __init__(self, server: Server, images: TinyImages) -> None:
        # Through the command line, since the server may be an earlier release with other tables.
        token = run_diva("user", "add", name := unique("organizer"), "--organizer", env=server.env).stdout.strip()
        self.server, self.images, self.organizer = server, images, User(server, name, token)
        ports = {"inputs": {"truth": "truth.txt", "prediction": "prediction.txt"}, "limits": {"memory": "256m"}}
        self.organizer.register(
            {"kind": "evaluator", "name": "count", "image": images.make(_COUNT), "mode": "set"} | ports
        )
        task = {"name": "shout", "arguments": "in.txt out.txt", "evaluator": "count", "rank": "accuracy"}
        task |= {"inputs": {"text": "in.txt"}, "outputs": {"answer": "out.txt"}, "limits": {"memory": "64m"}}
        task["wiring"] = {"truth": "dataset.truth", "prediction": "method.answer"}
        self.organizer.post("tasks", {"manifest": task})

    def enter(self, image: str, items: int) -> Contest:
        phases = [{"name": "final", "split": "test", "run": "by-organizer"}]
        contest = Contest(self.organizer, words={"test": words(items)["test"]}, dataset={"public": []}, phases=phases)
        assert contest.submit(self.organizer, image)["status"] == "waiting"
        return contest

    def batch_seconds(self, contest: Contest) -> float:
        """From the launch to the score."""
        started = time.perf_counter()
        batch = self.organizer.post(f"{contest.address}/batches")
        while self.organizer.get(batch["url"])["status"] != "finished":
            time.sleep(max(0.1, (time.perf_counter() - started) / 100))
        taken = time.perf_counter() - started
        assert contest.entries()[0]["score"] == len(contest.words["test"])
        return taken

    def method(self, image: str) -> str:
        return str(
            self.organizer.register(manifest(image, unique("m"), command=COMMAND, publish="closed-source"))["url"]
        )


@contextmanager
def bench(*flags: str, **settings: str) -> Iterator[Bench]:
    with ExitStack() as cleanup:
        if (client := connect()) is None:
            raise SystemExit("This benchmark needs a Docker engine.")
        cleanup.callback((images := TinyImages(client, None)).remove_all)
        folder = Path(cleanup.enter_context(TemporaryDirectory()))
        cleanup.callback((server := Server(folder, **settings)).stop)
        yield Bench(server.start(*flags), images)


def family(process: int) -> list[int]:
    children = []
    # Each thread lists the children that it started, and may end at any moment.
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in list(Path(f"/proc/{process}/task").iterdir()):
            with suppress(FileNotFoundError, ProcessLookupError):
                children += (thread / "children").read_text().split()
    return [process, *(member for child in children for member in family(int(child)))]


def cpu_seconds(process: int) -> float:
    """Of a process and all below it, those that have ended included."""
    ticks = (Path(f"/proc/{one}/stat").read_text().rpartition(")")[2].split()[11:15] for one in family(process))
    return sum(int(part) for parts in ticks for part in parts) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(process: int) -> float:
    statuses = (Path(f"/proc/{one}/status").read_text() for one in family(process))
    return sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 1024
