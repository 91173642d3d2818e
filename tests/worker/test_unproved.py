"""What a worker starts, and what the server accepts, while a sandbox is not proved. A stand-in answers the probes."""

import socket
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from diva_platform.backends import watching
from diva_platform.backends.base import Backend, Outcome
from diva_platform.errors import PlatformFault
from diva_platform.runs import trust
from diva_platform.runs.trust import Trust
from diva_platform.settings import Settings
from diva_platform.store.models import MethodVersion, ProofStatus, Registration, Run, Submission, Worker
from diva_platform.worker import next_runs, proof, retries
from diva_platform.worker.proof import Proof
from tests.divaservices.clients import OUTPUT_FOLDER, document, file
from tests.fixtures.contest import TEXT, manifest, zip_of


class Sandbox(Backend):
    """Holds every limit but those that are `broken`. Its first `faults` runs find the cluster away."""

    needs_proof, remedies = True, {check: f"Mend {check}." for check in ("network", "memory-limit", "time-limit")}

    def __init__(self, *broken, faults=0):
        self.broken, self.faults = set(broken), faults

    def find(self, reference):
        return SimpleNamespace(id=reference)

    @contextmanager
    def workspace(self, run_id):
        yield self

    def run(self, program, cancelled):
        if self.faults:
            self.faults -= 1
            raise PlatformFault("The cluster is away.")
        code, *arguments = program.command[3:]
        if "create_connection" in code:
            is_open = "control" not in self.broken if program.is_trusted else "network" in self.broken
            socket.create_connection((arguments[0], int(arguments[1]))).close()
            return Outcome(None, log=b"connected" if is_open else b"Network is unreachable")
        if "/proc/net/route" in code:
            return Outcome(None, log=b"eth0" if "route" in self.broken else b"")
        if "sleep" in code:
            return Outcome(watching.timed_out(program), log=b"survived" if "time" in self.broken else b"")
        return Outcome(None if "memory" in self.broken else watching.out_of_memory(program))


def first_try(backend, **settings):
    tried, stopping = Proof(backend, Settings(**settings)), threading.Event()
    tried.keep_trying(stopping, stopping.set)
    return tried


@pytest.mark.parametrize(
    ("broken", "check", "words"),
    [
        ("network", "network", "connected to 127.0.0.1"),
        ("route", "network", "a route through eth0"),
        ("control", "network", "could not be tried"),
        ("memory", "memory-limit", "took 512 MB"),
        ("time", "time-limit", "ran for 20 s"),
    ],
)
def test_each_limit_that_does_not_hold_fails_the_proof(broken, check, words):
    tried = first_try(Sandbox(broken))
    [failure] = tried.failures
    assert (tried.status, tried.least_trust) == (ProofStatus.FAILED, Trust.BUNDLED)
    assert (failure.check, failure.remedy) == (check, f"Mend {check}.") and words in failure.message
    assert first_try(Sandbox(broken), allow_unproved=True).least_trust is Trust.ORGANIZER


def test_the_proof_is_tried_again_until_it_holds(monkeypatch):
    monkeypatch.setattr(proof, "_FAILED_SECONDS", 0)
    monkeypatch.setattr(retries, "pause_seconds", lambda _: 0)
    tried, seen = Proof(backend := Sandbox("memory", faults=1), Settings()), []

    def note():
        seen.append((tried.status, tried.least_trust, tried.obstacle))
        if tried.failures:
            backend.broken.clear()

    tried.keep_trying(threading.Event(), note)
    assert seen == [
        (ProofStatus.PENDING, Trust.BUNDLED, "The sandbox could not be tried. The cluster is away."),
        (ProofStatus.FAILED, Trust.BUNDLED, None),
        (ProofStatus.HOLDS, Trust.STRANGER, None),
    ]


def add_worker(platform, status, least_trust=Trust.BUNDLED):
    with platform.store.write() as session:
        name = f"{status}-{least_trust}"
        session.add(Worker(id=name, host="", cpus=1, memory_bytes=1, proof=status, least_trust=int(least_trust)))


def counts(platform):
    with platform.store.read() as session:
        return [session.query(table).count() for table in (Run, Registration, Submission)]


def test_every_door_refuses_a_strangers_code_and_changes_nothing(platform):
    team, organizer = platform.user(), platform.organizer
    contest = platform.contest(ways=["image", "archive", "vm", "results"])
    fields = {"task": "shout", "publish": "closed-source"}
    method = team.register({"name": "own", "image": "shout", "limits": {"memory": "64m"}} | fields)
    steps = [{"name": "only", "method": f"{team.name}/own", "wiring": {"text": "input.text"}}]
    ports = {"inputs": {"text": "in.txt"}, "outputs": {"answer": "only.answer"}}
    pipeline = organizer.post("pipelines", {"manifest": {"name": "wrapped", "steps": steps} | ports})
    entries, task = f"{contest.address}/submissions", {"task": "shout"}
    machine = task | {"vm_user": "ada", "vm_password": "word", "command": "run in.txt out.txt"}
    # The DIVAServices protocol has doors of its own.
    old, described = f"{platform.url}/api/v2", document("whisper", [file("page", "text/plain"), OUTPUT_FOLDER], [])
    add_worker(platform, ProofStatus.FAILED, Trust.ORGANIZER)
    before = counts(platform)

    for sender, address, options in [
        (team, entries, {"json": task | {"image": "whisper"}}),
        (team, entries, {"json": task | {"method": "own"}}),
        (team, entries, {"data": task, "files": {"archive": ("image.tar", b"x")}}),
        (team, entries, {"json": task | {"archive": "https://files.invalid/image.tar"}}),
        (team, entries, {"data": machine, "files": {"vm": ("disk.vmdk", b"x")}}),
        (team, "methods", {"json": {"manifest": manifest("whisper")}}),
        (team, method["url"], {"files": TEXT}),
        (team, f"{old}/algorithms", {"json": described}),
        (team, f"{old}/{team.name}/own/1", {"json": {"data": [{"text": "texts/page.txt"}]}}),
        (organizer, entries, {"json": task | {"image": "whisper", "team": team.name}}),
        (organizer, method["url"], {"files": TEXT}),
        (organizer, pipeline["url"], {"files": TEXT}),
    ]:
        reply = sender.request("POST", address, **options)
        assert reply.status_code == 503 and "cannot run participants' code" in reply.text, (options, reply.text)

    assert counts(platform) == before
    assert team.request("POST", entries, data=task, files={"results": ("r.zip", zip_of({"t1.txt": "VELLUM"}))}).ok
    assert organizer.register(manifest("shout"))


def test_an_organizer_is_told_of_the_setting(platform):
    add_worker(platform, ProofStatus.FAILED)
    reply = platform.organizer.request("POST", "methods", json={"manifest": manifest("shout")})
    assert reply.status_code == 503 and "DIVA_ALLOW_UNPROVED" in reply.text


@pytest.mark.parametrize("other", [ProofStatus.PENDING, ProofStatus.HOLDS, ProofStatus.NOT_NEEDED])
def test_an_entry_is_accepted_while_any_worker_may_yet_run_it(platform, other):
    add_worker(platform, ProofStatus.FAILED)
    add_worker(platform, other)
    assert platform.contest().submit(platform.user(), "shout")["status"] == "scored"


@pytest.mark.parametrize("given", list(Trust))
@pytest.mark.parametrize("kind", ["method", "evaluator"])
def test_a_worker_is_offered_only_the_code_that_it_trusts_enough(platform, given, kind):
    owner = platform.user() if given is Trust.STRANGER else platform.organizer
    if kind == "evaluator":
        given = max(given, Trust.ORGANIZER)
        owner.request("POST", "evaluators/by-item", files=dict.fromkeys(["truth", "prediction"], TEXT["text"]))
    else:
        owner.request("POST", owner.register(manifest("shout"))["url"], files=TEXT)
    with platform.store.write() as session:
        session.execute(sa.update(MethodVersion).values(bundled=given is Trust.BUNDLED))
        assert trust.of_version(session.scalars(sa.select(Run)).one().version) is given
    for least in Trust:
        offered = next_runs.find(platform.store, None, next_runs.Takes(least_trust=least))
        assert len(offered) == (given >= least)
