"""What only a real Slurm can show."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from diva_platform.backends.probes import Probes, base_image_id
from diva_platform.backends.slurm import backend as slurm_backend
from diva_platform.backends.slurm import dispatcher, pool
from diva_platform.errors import PlatformFault
from tests.backends.programs import MEGABYTE, code_of, program
from tests.backends.slurm.rig import jobs, node_state, sandboxes, slurm
from tests.fixtures.server import eventually
from tests.support import REPOSITORY

pytestmark = pytest.mark.rig("slurm")
# It goes on until the test makes the file `go` beside `begun`.
HOLD = "cd /diva/output; touch begun; until [ -e go ]; do sleep 0.1; done"


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(dispatcher, "POLL_SECONDS", 0.5)


@pytest.fixture
def start(backend, busybox):
    """Starts a script, and returns the future of its outcome."""
    over = threading.Event()

    def run(script, on, cancelled, options):
        with on.workspace("run") as workspace:
            workspace.output_path("out.txt")
            return workspace.run(program(busybox, "sh", "-c", script, **options), lambda: over.is_set() or cancelled())

    with ThreadPoolExecutor(8) as threads:
        yield lambda script="true", on=backend, cancelled=bool, **more: threads.submit(run, script, on, cancelled, more)
        over.set()


def begun(home):
    return eventually(lambda: next(home.glob("scratch/slurm/*/*/writable/*/begun"), None))


def noticed(backend, words):
    eventually(lambda: words in (backend.notice() or ""))


def job_process(home):
    """The folder in /proc of the home's one job."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f".node.job\0{home}/".encode() in (folder / "cmdline").read_bytes():
                return folder
    pytest.fail("No job is running.")


@contextmanager
def partition(state):
    slurm("scontrol", "update", "PartitionName=main", f"State={state}")
    try:
        yield
    finally:
        slurm("scontrol", "update", "PartitionName=main", "State=UP")


@contextmanager
def shut_down(*daemons):
    """The rig starts them again afterwards."""
    (away := Path(os.environ["TEST_SLURM_ETC"], "away")).touch()
    try:
        slurm("scontrol", "shutdown", *daemons)
        yield
    finally:
        away.unlink()
        eventually(lambda: node_state() in ("idle", "mix", "alloc"))


def test_items_share_a_job_in_fresh_sandboxes(start, tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "OVERDUE_SECONDS", 600)
    script = """for f in /kept /tmp/kept /dev/shm/kept; do test ! -e $f && touch $f || exit 1; done
        ! pidof sleep && { sleep 100 & }"""
    assert [run.result().failure for run in [start(script) for _ in range(5)]] == [None] * 5
    assert len(jobs(tmp_path, "all")) == 1


def test_a_job_has_the_operators_settings_and_ends_when_it_is_idle(start, make_backend, tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "LINGER_SECONDS", 0.5)
    home, flags = tmp_path / "a 100%j home", "--comment 'two words' --time=4"
    other = make_backend(home, slurm_partition="urgent", slurm_account="lab", slurm_flags=flags)
    assert start(on=other, cpus=4096, memory_bytes=2**50).result().failure is None
    shown = slurm("scontrol", "show", "job", *eventually(lambda: jobs(home, "COMPLETED")))
    for words in ("Partition=urgent", "Account=lab", "Comment=two words", "TimeLimit=00:04:00", "Requeue=0", "mem=8G"):
        assert words in shown


def test_time_in_the_queue_is_not_the_methods(start, backend):
    with partition("DOWN"):
        run = start(timeout_seconds=2)
        noticed(backend, "PartitionDown")
        time.sleep(2)
    assert run.result().failure is None and run.result().seconds < 2
    eventually(lambda: backend.notice() is None)


def test_the_doctor_s_probes_give_up_on_a_queue_that_stands_still(backend, tmp_path):
    probes = Probes(backend, base_image_id(backend, backend.settings), patience_seconds=1)
    with partition("DOWN"):
        [finding] = probes.findings(tmp_path)
    assert finding.status == "failed" and "PartitionDown" in finding.message and "try later" in finding.remedy


def test_a_run_gets_no_more_time_than_a_job_can_hold(start, make_backend):
    short = make_backend(slurm_flags="--time=1")
    assert "at most 30 s" in {one.check: one.message for one in short.diagnose()}["slurm-time"]
    outcome = start("sleep 400", on=short, timeout_seconds=150).result()
    assert code_of(outcome) == "timeout" and "30" in outcome.failure.message


def test_runs_wait_for_a_partition_that_takes_no_jobs(start, backend):
    with partition("DRAIN"):
        run = start()
        noticed(backend, "takes no jobs")
    assert run.result().failure is None


def preempt(_):
    slurm("sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=true")


def fail_node(_):
    slurm("scontrol", "update", "NodeName=node", "State=DOWN", "Reason=test")
    # It returns by itself when it next registers, which this asks of it.
    slurm("scontrol", "reconfigure")


@pytest.mark.parametrize(
    ("disturb", "state"),
    [
        (preempt, "PREEMPTED"),
        (fail_node, "NODE_FAIL"),
        (lambda job: slurm("scancel", job), "CANCELLED"),
        # The job may end on Slurm's warning, before it is frozen.
        (lambda job: slurm("scontrol", "suspend", job), "SUSPENDED|FAILED"),
    ],
    ids=["preempted", "node-down", "scancel", "suspended"],
)
def test_a_lost_job_is_the_platforms_fault_and_other_runs_go_on(start, tmp_path, monkeypatch, disturb, state):
    monkeypatch.setattr(pool, "OVERDUE_SECONDS", 600)
    run = start(HOLD)
    begun(tmp_path)
    waiting = start()
    disturb(*jobs(tmp_path))
    with pytest.raises(PlatformFault, match=state):
        run.result()
    assert waiting.result().failure is None


def test_runs_outlast_the_controllers_absence(start, backend, tmp_path):
    run = start(HOLD)
    marker = begun(tmp_path)
    with shut_down("slurmctld"):
        waiting = start(memory_bytes=100 * MEGABYTE)
        noticed(backend, "does not answer")
        backend.check()
        marker.with_name("go").touch()
        assert run.result().failure is None and not waiting.done()
    assert waiting.result().failure is None


def test_the_next_run_is_not_blamed_for_the_last_ones_memory(start):
    assert code_of(start("dd if=/dev/zero of=/dev/null bs=400M count=1").result()) == "out-of-memory"
    assert start().result().failure is None


def test_memory_is_the_methods_fault_even_if_the_whole_job_is_killed(start, tmp_path):
    run = start(f"{HOLD}; for n in $(seq 100); do head -c 4000000 /dev/zero > /dev/shm/$n; done", memory_bytes=2**25)
    marker = begun(tmp_path)
    # Files in memory belong to no process, so the kernel now takes the job itself for the largest.
    (job_process(tmp_path) / "oom_score_adj").write_text("1000")
    marker.with_name("go").touch()
    assert code_of(run.result()) == "out-of-memory"
    assert "ExitCode=0:125" in slurm("scontrol", "show", "job", *jobs(tmp_path, "OUT_OF_MEMORY"))
    assert list(tmp_path.glob("node/*/*"))
    assert start().result().failure is None and not list(tmp_path.glob("node/*/*"))


def test_cancelling_a_waiting_run_takes_its_job_from_the_queue(start, tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "LINGER_SECONDS", 0.5)
    with partition("DOWN"):
        assert start(cancelled=lambda: jobs(tmp_path, "PENDING")).result().cancelled
        eventually(lambda: jobs(tmp_path, "CANCELLED"))


def test_cancelling_a_run_ends_its_job(start, tmp_path):
    assert start(HOLD, cancelled=lambda: begun(tmp_path)).result().cancelled
    eventually(lambda: not sandboxes(tmp_path))


def test_a_sweep_cancels_a_dead_workers_pending_jobs_and_spares_the_living(start, backend, busybox, tmp_path):
    with partition("DOWN"):
        run = start()
        living = eventually(lambda: jobs(tmp_path))
        worker = [sys.executable, "-m", "tests.backends.programs", "slurm", tmp_path, busybox, "true"]
        with subprocess.Popen(worker, cwd=REPOSITORY) as crashing:
            try:
                eventually(lambda: len(jobs(tmp_path)) == 2)
            finally:
                crashing.kill()
        backend.sweep()
        assert jobs(tmp_path) == living
    assert run.result().failure is None


def test_a_job_stops_its_run_when_the_worker_falls_silent(start, tmp_path, monkeypatch):
    monkeypatch.setattr(slurm_backend, "PATIENCE_SECONDS", 3)
    run = start(HOLD)
    begun(tmp_path)
    monkeypatch.setattr(pool, "_HEARTBEAT_SECONDS", 600)
    assert "silent" in str(run.exception().__cause__) and not sandboxes(tmp_path)


def test_no_key_reaches_a_node_and_no_variable_acts_as_a_flag(start, tmp_path, monkeypatch):
    for name in ("DIVA_DATABASE_URL", "AWS_SECRET_ACCESS_KEY", "SLURM_JWT", "SBATCH_PARTITION", "SQUEUE_NAMES"):
        monkeypatch.setenv(name, "hunter2")
    run = start(HOLD)
    marker, job = begun(tmp_path), job_process(tmp_path)
    assert b"SLURM_JOB_ID" in (seen := (job / "environ").read_bytes() + (job / "cmdline").read_bytes())
    assert b"hunter2" not in seen and b"SLURM_GET_USER_ENV" not in seen
    marker.with_name("go").touch()
    assert run.result().failure is None
    monkeypatch.undo()


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"apptainer": "/absent/apptainer"}, "DIVA_APPTAINER"), ({"slurm_partition": "absent"}, "Invalid partition")],
)
def test_a_wrong_setting_is_a_clear_fault(start, make_backend, settings, words):
    fault = start(on=make_backend(**settings)).exception()
    assert isinstance(fault, PlatformFault) and words in f"{fault} {fault.__cause__}"


def test_a_cluster_without_cgroups_fails_the_memory_probe(backend):
    before = (conf := Path(os.environ["TEST_SLURM_ETC"], "slurm.conf")).read_text()
    try:
        with shut_down():
            conf.write_text(before.replace("task/cgroup", "task/none"))
        findings = [*backend.diagnose(), *Probes(backend, base_image_id(backend, backend.settings)).proof()]
    finally:
        backend.close()
        with shut_down():
            conf.write_text(before)
    faults = {one.check: one.status for one in findings if "task/cgroup" in (one.remedy or "")}
    assert faults == {"slurm-cgroups": "warning", "memory-limit": "failed"}
