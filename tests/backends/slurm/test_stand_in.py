"""The threads and the commands, against shell scripts in place of Slurm's."""

import glob
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from diva_platform.backends.cluster.owners import Owners
from diva_platform.backends.cluster.workspace import Ending
from diva_platform.backends.node.job import Job, claim, post
from diva_platform.backends.slurm import dispatcher, pool
from diva_platform.backends.slurm.commands import Slurm
from diva_platform.backends.slurm.shapes import Shape
from diva_platform.errors import PlatformFault
from diva_platform.settings import Settings
from tests.fixtures.server import eventually

SHAPE = Shape(1, 100, 3)
EXIT = {"status": 0, "said": "", "was_stopped": False, "is_out_of_memory": False}
# A job starts at once. With the file `refusal`, it is refused; with `silence`, the answer is lost.
SCRIPTS = {
    "sbatch": """
        if cat refusal >&2 2>/dev/null; then exit 1; fi
        for word; do case $word in --job-name=*) name=${word#*=};; esac; done
        echo "$$|RUNNING|$name|None" >>jobs
        for reports in owners/*/reports; do echo {} >"$reports/${name##*-}.ready.json"; done
        [ ! -e silence ] || { echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1; }""",
    "squeue": "cat jobs",
    "scancel": ": >jobs",
}


class StandIn:
    def __init__(self, folder, threads):
        self.folder, self.threads, self.owners = folder, threads, Owners(folder / "owners")
        for name in ("calls", "jobs"):
            (folder / name).touch()
        for name, script in SCRIPTS.items():
            (folder / name).write_text(f"#!/bin/sh\ncd {folder}; echo {name} >>calls\n{script}\n")
            (folder / name).chmod(0o755)
        self.dispatcher = dispatcher.Dispatcher(Slurm(Settings()), self.owners, lambda shape: shape, lambda _: ["true"])

    def start(self, number=0):
        return self.threads.submit(self.dispatcher.carry_out, {"folder": f"/runs/{number}"}, SHAPE, lambda: False)

    def orders(self):
        # A refused job's folder goes at any moment, and `Path.glob` raises if it has just listed that folder.
        names = glob.glob("jobs/*/*.order", root_dir=self.owners.folder)  # noqa: PTH207
        return [self.owners.folder / name for name in names]

    def finish(self, count):
        eventually(lambda: len(self.orders()) == count)
        for order in self.orders():
            claim(order)
            post(self.owners.folder / "reports" / f"{order.parent.name}.{order.stem}.json", EXIT)

    def calls(self, name):
        return (self.folder / "calls").read_text().split().count(name)


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(dispatcher, "POLL_SECONDS", 0.1)
    with ThreadPoolExecutor(1000) as threads:
        stand_in = StandIn(tmp_path, threads)
        with closing(stand_in.owners), closing(stand_in.dispatcher):
            yield stand_in


# It needs no cluster, but starts too many threads and processes to run beside other tests.
@pytest.mark.rig("slurm")
def test_a_thousand_runs_in_flight_are_asked_about_together(cluster, monkeypatch):
    monkeypatch.setattr(dispatcher, "POLL_SECONDS", 3)
    monkeypatch.setattr(pool, "OVERDUE_SECONDS", 0)
    runs = [cluster.start(number) for number in range(1000)]
    cluster.finish(1000)
    assert {run.result() for run in runs} == {Ending.REPORTED}
    cluster.dispatcher.close()
    assert cluster.calls("sbatch") == 1000 and cluster.calls("squeue") < 100 and cluster.calls("scancel") == 1


def test_a_job_whose_answer_was_lost_is_found_by_its_name(cluster):
    (cluster.folder / "silence").touch()
    run = cluster.start()
    eventually(lambda: cluster.calls("squeue") > 3)
    cluster.finish(1)
    assert run.result() is Ending.REPORTED and cluster.calls("sbatch") == 1


@pytest.mark.parametrize(
    ("said", "words"),
    [
        ("QOSMaxSubmitJobPerUserLimit\nsbatch: error: Job violates accounting/QOS policy", "limit on submitted jobs"),
        ("Required partition not available (inactive or drain)", "takes no jobs"),
        ("Unable to contact slurm controller (connect failure)", "does not answer"),
    ],
)
def test_a_run_waits_out_a_passing_refusal(cluster, said, words):
    (refusal := cluster.folder / "refusal").write_text(f"sbatch: error: {said}")
    run = cluster.start()
    eventually(lambda: cluster.calls("sbatch") > 3 and words in (cluster.dispatcher.notice() or ""))
    refusal.unlink()
    cluster.finish(1)
    assert run.result() is Ending.REPORTED
    eventually(lambda: cluster.dispatcher.notice() is None)


def test_a_lasting_refusal_is_a_fault_with_slurms_words_as_its_cause(cluster):
    said = (
        "QOSMaxWallDurationPerJobLimit\nJob violates accounting/QOS policy (job submit limit, user's size and/or time"
    )
    (cluster.folder / "refusal").write_text(said)
    with pytest.raises(PlatformFault, match="sbatch failed") as raised:
        cluster.start().result()
    assert "QOSMaxWallDurationPerJobLimit" in str(raised.value.__cause__)


def test_closing_fails_the_runs_and_cancels_the_jobs(cluster):
    run = cluster.start()
    eventually(cluster.orders)
    cluster.dispatcher.close()
    assert isinstance(run.exception(), PlatformFault) and not (cluster.folder / "jobs").read_text()


def test_no_word_of_a_jobs_command_is_read_by_its_shell(tmp_path, monkeypatch):
    (tmp_path / "sbatch").write_text(f"#!/bin/sh\ncat >{tmp_path}/script")
    (tmp_path / "sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    word = 'it\'s $(echo no) `echo no` "$HOME"\n; echo no'
    Slurm(Settings()).submit("name", SHAPE, ["printf", "%s", word], tmp_path / "log")
    assert subprocess.check_output(["sh", tmp_path / "script"], text=True) == word


def test_a_job_ends_when_its_worker_is_silent(tmp_path):
    for name in ("jobs/token", "reports"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "heartbeat").write_text("last")
    (job := Job(tmp_path / "jobs/token", patience_seconds=0.1)).work()
    assert "silent" in job.trouble
