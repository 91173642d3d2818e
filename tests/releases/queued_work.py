"""Makes a home and a backup that are full of unfinished work. `record` runs it with the code of the release.

It is written for the internals of c84528c, and must be adapted to those of the next release that is recorded.

Each piece of work is started over HTTP and goes on until it reaches one job, which the worker here catches. That job is
then queued again in the state that is wanted. Nothing else moves that piece of work, so it ends only if the job runs.
"""

import hashlib
import io
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import tarfile
import tempfile
import threading
from pathlib import Path

import sqlalchemy as sa
from PIL import Image

from diva_platform.runs import execution, jobs
from diva_platform.runs.machine import Machine
from diva_platform.server import handlers, worker
from diva_platform.settings import Settings
from diva_platform.store.database import Store
from tests.fixtures.contest import zip_of
from tests.fixtures.engine import TinyImages, digest_of, tar_of
from tests.fixtures.server import NO_ENGINE, Server, eventually

TASK = "text-localization"
ITEMS = ("a", "b")
# Every item has this one word, and every method and team finds it, so each score is 1.
TRUTH, FOUND = "10,10,50,30,ink\n", "10,10,50,30,0.9\n"
# It writes FOUND to the file that its second argument names. Busybox would add a megabyte to the repository.
PROGRAM = f"""
    .globl _start
    _start: mov $85, %eax; mov 24(%rsp), %rdi; mov $0644, %esi; syscall  # creat(argv[2], 0644)
    mov %eax, %edi; mov $1, %eax; lea found(%rip), %rsi; mov ${len(FOUND)}, %edx; syscall  # write
    mov $60, %eax; xor %edi, %edi; syscall  # exit(0)
    found: .ascii {json.dumps(FOUND)}
"""


def _image_archive(folder):
    """Returns the image's id, and what `docker save` would write."""
    command = ["gcc", "-nostdlib", "-static", "-s", "-x", "assembler", "-o", folder / "find", "-"]
    subprocess.run(command, input=PROGRAM, text=True, check=True)
    layer = tar_of({"find": (folder / "find").read_bytes()})
    config = {"architecture": "amd64", "os": "linux", "config": {"Entrypoint": ["/find"]}}
    config = json.dumps(config | {"rootfs": {"type": "layers", "diff_ids": [digest_of(layer)]}}).encode()
    return digest_of(config), TinyImages.archive_of(config, [layer])


def _page(shade):
    Image.new("L", (100, 40), shade).save(stream := io.BytesIO(), "JPEG")
    return stream.getvalue()


def _add_competition(organizer):
    def stored(name, content):
        assert organizer.request("POST", "files", files={"file": (name, content)}).ok
        return {"name": name, "sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}

    items = [
        {"split": "test", "name": item}
        | {"files": {"image": stored("in.jpg", _page(shade)), "truth": stored("truth.txt", TRUTH.encode())}}
        for shade, item in enumerate(ITEMS, 200)
    ]
    dataset = {"name": "words", "sources": [{"files": {"image": "{split}/{item}.jpg"}}], "public": ["test"]}
    organizer.post("datasets", {"manifest": dataset, "items": items})
    phase = {"split": "test", "ways": ["archive", "results"]}
    phases = [phase | {"name": "practice"}, phase | {"name": "final", "run": "by-organizer"}]
    organizer.post(
        "competitions", {"manifest": {"name": "words", "dataset": "words", "tasks": [TASK], "phases": phases}}
    )


class Work:
    """Each public method starts a piece of work, and returns the reply."""

    def __init__(self, organizer, archive):
        self._organizer, self._archive = organizer, {"archive": ("finder.tar", archive)}

    def call(self, user):
        files = {"truth": ("truth.txt", TRUTH), "prediction": ("prediction.txt", FOUND)}
        return self._post(user, f"evaluators/{TASK}", files)

    def registration(self, user):
        manifest = {"name": "finder", "image": "archive", "task": TASK}
        return self._post(user, "methods", self._archive, manifest=json.dumps(manifest))

    def pipeline(self, user):
        """Its step is a method of the organizer's."""
        steps = [{"name": "find", "method": "organizer/finder", "wiring": {"image": "input.image"}}]
        ports = {"inputs": {"image": "in.jpg"}, "outputs": {"detections": "find.detections"}}
        user.post("pipelines", {"manifest": {"name": "chain", "steps": steps} | ports})
        return self._post(user, f"methods/{user.name}/chain", {"image": ("in.jpg", _page(0))})

    def image_entry(self, user):
        return self._post(user, "competitions/words/submissions", self._archive, task=TASK, phase="practice")

    def results_entry(self, user, phase="practice"):
        files = {"results": ("results.zip", zip_of({f"{item}.txt": FOUND for item in ITEMS}))}
        return self._post(user, "competitions/words/submissions", files, task=TASK, phase=phase)

    def batch_entry(self, user):
        entry = user.until(self.results_entry(user, "final"), "waiting")
        self._organizer.post("competitions/words/batches", {"phase": "final"})
        return entry

    @staticmethod
    def _post(user, address, files, **fields):
        reply = user.request("POST", address, files=files, data=fields)
        assert reply.ok, reply.text
        return reply.json()


# The work, the kind and queue of the job that is caught, and the state and queue in which that job is left.
CASES = [
    *(
        (work, kind, caught_in, state, left_in)
        for state in ("ENQUEUED", "DELAYED", "PENDING")
        for work, kind, caught_in, left_in in [
            ("call", "run", "calls", "calls"),
            ("call", "run", "calls", "passed-on"),
            ("image_entry", "run", "batches", "batches"),
            ("pipeline", "pipeline", "bookkeeping", "bookkeeping"),
            ("registration", "register", "images", "images"),
            ("results_entry", "prepare", "bookkeeping", "bookkeeping"),
            ("batch_entry", "score", "bookkeeping", "bookkeeping"),
        ]
    ),
    # The row of each of these names the job that is to follow it.
    ("pipeline", "run", "calls", "ENQUEUED", "calls"),
    ("results_entry", "run", "calls", "ENQUEUED", "calls"),
    ("image_entry", "register", "images", "ENQUEUED", "images"),
    # A run's job ends when the run starts, so these leave no job.
    ("call", "run", "calls", "running", "calls"),
    ("image_entry", "run", "batches", "running", "batches"),
]


def _job_states(store):
    with store.read() as session:
        query = "SELECT queue_name, status FROM workflow_status WHERE status != 'SUCCESS'"
        return sorted(map(tuple, session.execute(sa.text(query))))


def _running(store):
    with store.read() as session:
        return session.scalar(sa.text("SELECT count(*) FROM runs WHERE status = 'running' AND worker IS NOT NULL"))


def _enqueue(store, case, **options):
    with store.write() as session:
        jobs.enqueue(session, case["job"], jobs.Queue(case["queue"]), **options)


def _work_and_die(server, organizer, archive, notes):
    """Runs as the worker's process. It writes the cases to `notes`, and ends with no clean-up."""
    socket.gethostname = lambda: "old-host"
    store = Store(Settings.from_environment(server.env | {"DIVA_KEEP_IMAGES": "true", "DIVA_WORKER_CPUS": "8"}))
    handle, wanted, caught, forever = handlers.handle, [], [], threading.Event()

    def catch(machine, dispatcher, job):
        if (job.kind, job.queue) in wanted:
            wanted.clear()
            caught.append(job.name)
        else:
            handle(machine, dispatcher, job)

    handlers.handle = catch
    threading.Thread(target=worker.work, args=(Machine(store),), daemon=True).start()
    work, cases = Work(organizer, archive), []
    finder = organizer.until(work.registration(organizer), "ready")["method"]
    assert organizer.request("PATCH", finder["url"], json={"publish": "closed-source"}).ok
    for number, (name, kind, caught_in, state, left_in) in enumerate(CASES, 1):
        wanted.append((kind, caught_in))
        user = server.user(f"team{number}")
        address = getattr(work, name)(user)["url"].partition("/api/")[2]
        eventually(lambda: caught and not _job_states(store) and not _running(store))
        case = {"work": name, "job": caught.pop(), "state": state, "queue": left_in}
        cases.append(case | {"token": user.token, "address": address})

    execution.Attempt.carry_out = lambda *_, **__: forever.wait()
    for case in (running := [case for case in cases if case["state"] == "running"]):
        _enqueue(store, case)
    eventually(lambda: _running(store) == len(running) and not _job_states(store))

    handlers.handle = lambda *_: forever.wait()
    for case in (held := [case for case in cases if case["state"] == "PENDING"]):
        _enqueue(store, case)
    eventually(lambda: _job_states(store) == sorted((case["queue"], "PENDING") for case in held))
    notes.write_text(json.dumps(cases))
    os._exit(0)


def _fill(server):
    # With no engine the bundled evaluators are pinned as processes, so the home needs no copy of their large images.
    organizer = server.start("--no-worker").user("organizer", organizer=True)
    _add_competition(organizer)
    image, archive = _image_archive(server.folder)
    server.store.engine.dispose()
    notes = server.folder / "cases.json"
    process = multiprocessing.get_context("fork").Process(
        target=_work_and_die, args=(server, organizer, archive, notes)
    )
    process.start()
    process.join()
    cases = json.loads(notes.read_text())
    for case in cases:
        if case["state"] == "ENQUEUED":
            _enqueue(server.store, case)
        elif case["state"] == "DELAYED":
            _enqueue(server.store, case, faults=1, delay_seconds=1)
    assert _job_states(server.store) == sorted(
        (one["queue"], one["state"]) for one in cases if one["state"] != "running"
    )
    return {"organizer": organizer.token, "image": image, "found": FOUND, "cases": cases}


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def make(archive):
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch), **NO_ENGINE, DIVA_CALL_RETENTION_DAYS="36500")
        try:
            facts = _fill(server)
        finally:
            server.stop()
        backup = [sys.executable, "-m", "diva_platform", "backup", server.folder / "backup"]
        subprocess.run(backup, env=os.environ | server.env, check=True)
        (server.folder / "facts.json").write_text(json.dumps(facts, indent=2))
        with tarfile.open(archive, "w:xz") as packed:
            for name in ("home", "backup", "facts.json"):
                packed.add(server.folder / name, name, filter=_anonymous)


if __name__ == "__main__":
    make(sys.argv[1])
