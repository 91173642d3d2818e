"""Calls of a `mode: set` method share a container, and each still ends by itself."""

import io
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from diva_platform.backends import watching
from diva_platform.backends.base import Outcome
from diva_platform.runs import call_sets
from diva_platform.store.models import Run, RunStatus, Worker
from diva_platform.worker import attempts, gathering, pools, queues
from diva_platform.worker.dispatcher import Dispatcher
from diva_platform.worker.heartbeat import Heartbeat
from diva_platform.worker.readiness import Readiness
from tests.fixtures.contest import manifest, zip_of
from tests.fixtures.server import eventually


class Model:
    """A method that shouts each page, unless the page's word tells it to do something else."""

    def __init__(self, platform, **fields):
        self.platform, self.caller, self.loads, self.programs = platform, platform.organizer, [], []
        self.released = threading.Event()
        self._plain_workspace, platform.machine.backend.workspace = platform.machine.backend.workspace, self._workspace
        self.method = self.caller.register(manifest("shout", mode="set", publish="closed-source", **fields))

    def call(self, *words, caller=None, url=None, name=None, files=None, **values):
        """Returns the runs' ids."""
        ids = []
        for word in words:
            page = {"text": (name or f"p{len(self.platform.runs()):03}.txt", word)} | (files or {})
            reply = (caller or self.caller).request("POST", url or self.method["url"], files=page, data=values)
            assert reply.ok, reply.text
            ids.append(reply.json()["id"])
        return ids

    def rows(self, ids):
        runs = {run.id: run for run in self.platform.runs()}
        return [runs[one] for one in ids]

    def ends(self, ids):
        """The answer of each, or why it has none."""
        read = self.platform.store.blobs.read
        return [
            read(run.outputs["answer"]).decode() if run.outputs else run.error_code or run.status
            for run in self.rows(ids)
        ]

    @contextmanager
    def _workspace(self, run_id):
        with self._plain_workspace(run_id) as workspace:
            plain = workspace.run
            workspace.run = lambda program, stop: (self._run if "DIVA_ITEMS" in program.env else plain)(program, stop)
            yield workspace

    def _run(self, program, cancelled):
        pages, target = sorted(Path(program.command[1]).iterdir()), Path(program.command[-1])
        self.loads.append([page.read_text() for page in pages])
        self.programs.append(program)
        for page in pages:
            word, deadline = page.read_text(), time.monotonic() + program.timeout_seconds
            while word.startswith("hang") and not self.released.wait(0.01):
                if cancelled():
                    return Outcome(None, cancelled=True)
                if time.monotonic() > deadline:
                    return Outcome(watching.timed_out(program))
            if word == "quit":
                break
            if word not in ("crash", "skip"):
                (target / page.name).write_text(word.upper())
            if word in ("crash", "half-written"):
                return Outcome(watching.exited(1), exit_status=1, log=b"It crashed.")
        return Outcome(None, exit_status=0, seconds=6, log=b"loaded\n")


@pytest.fixture
def model(platform):
    return Model(platform)


@contextmanager
def worker(platform):
    readiness, draining = Readiness(platform.machine), threading.Event()
    (heartbeat := Heartbeat(platform.store, "worker", readiness.columns)).beat()
    dispatcher = Dispatcher(platform.machine, "worker", pools.of(platform.machine)[0], readiness)
    (thread := threading.Thread(target=dispatcher.run_until, args=[draining])).start()
    try:
        yield dispatcher
    finally:
        for step in (dispatcher.kill_runs, draining.set, dispatcher.wake, thread.join, heartbeat._held.close):
            step()


def test_calls_share_one_load_and_each_has_its_own_result_charge_and_place_in_the_cache(model, platform):
    ids = model.call("a", "bb", "ccc")
    platform.work()

    assert (model.loads, model.ends(ids)) == ([["a", "bb", "ccc"]], ["A", "BB", "CCC"])
    assert [(run.seconds, run.stored_bytes) for run in model.rows(ids)] == [(2, 2), (2, 4), (2, 6)]
    assert (model.programs[0].timeout_seconds, model.programs[0].output_bytes) == (3 * 600, 3 * 2**30)
    assert "set of 3" in model.caller.request("GET", f"runs/{ids[2]}/log").text
    again = model.call("bb", name="p001.txt")
    assert model.rows(again)[0].cached and model.ends(again) == ["BB"]


def test_only_calls_that_are_alike_share_a_set(make_platform):
    platform = make_platform(anonymous_calls=True)
    inputs = {"text": "in.txt", "size": {"type": "integer", "default": 1}, "words": {"type": "folder", "file": "words"}}
    model = Model(platform, inputs=inputs, command="run {text} {size} {words} {answer}")
    usual, other = ({"words": ("words.zip", zip_of({"a.txt": word}))} for word in ("ink", "gloss"))
    model.call("a", files=usual)
    model.call("stranger", caller=platform.user(), files=usual)
    model.call("anonymous", "another", caller=platform.anonymous, files=usual)
    model.call("value", size=2, files=usual)
    model.call("folder", files=other)
    model.call("same name", name="P000.txt", files=usual)
    model.call("b", size=1, files=usual)
    platform.work()

    assert [load for load in model.loads if len(load) > 1] == [["a", "b"]] and len(model.loads) == 7


def describer(platform, monkeypatch, **inputs):
    """A method that writes a PAGE file for each picture. Returns its address, and the names in each load."""

    def describe(program):
        *_, pages, target = map(Path, program.command)
        loads.append(sorted(page.name for page in pages.iterdir()))
        for page in pages.iterdir():
            (target / f"{page.stem}.xml").write_text(f'<PcGts><Page imageFilename="{page}"/></PcGts>')
        return Outcome(None, exit_status=0)

    loads, ports = [], {"inputs": inputs | {"image": "in.jpg"}, "outputs": {"answer": "out.xml"}}
    monkeypatch.setattr(platform.machine.backend, "_run", describe)
    return platform.organizer.register(manifest("lines", mode="set", publish="closed-source", **ports))["url"], loads


def picture(name):
    Image.new("L", (4, 4)).save(content := io.BytesIO(), "TIFF")
    return name, content.getvalue()


def test_anonymous_pages_share_a_set_only_within_their_book(make_platform, monkeypatch):
    url, loads = describer(platform := make_platform(anonymous_calls=True), monkeypatch)
    for stems in ("ab", "cd"):
        reply = platform.anonymous.request(
            "POST", f"{url}/books", files=[("image", picture(f"{one}.tif")) for one in stems]
        )
        assert reply.ok, reply.text
    platform.anonymous.request("POST", url, files={"image": picture("e.tif")})
    platform.work()
    assert sorted(loads) == [["a.jpg", "b.jpg"], ["c.jpg", "d.jpg"], ["e.jpg"]]


def test_each_page_of_a_set_names_its_own_picture(platform, monkeypatch):
    url, loads = describer(platform, monkeypatch, model="model.txt")
    for name in ("f 1r.tif", "f 1v.tif"):
        platform.organizer.request("POST", url, files={"model": ("m.txt", "m"), "image": picture(name)})
    platform.work()

    assert loads == [["f 1r.jpg", "f 1v.jpg"]]
    answers = [platform.store.blobs.read(run.outputs["answer"]).decode() for run in platform.runs()]
    assert [answer.split('"')[1] for answer in answers] == ["f 1r.tif", "f 1v.tif"]


def test_a_pipelines_steps_share_a_set_although_their_inputs_have_one_name(model, platform):
    model.caller.register(manifest("copy", "copy"))
    steps = [
        {"name": "first", "method": "copy", "wiring": {"text": "input.text"}},
        {"name": "second", "method": "shout", "wiring": {"text": "first.answer"}},
    ]
    ports = {"inputs": {"text": "in.txt"}, "outputs": {"answer": "second.answer"}}
    pipeline = model.caller.post(
        "pipelines", {"manifest": {"kind": "pipeline", "name": "both", "steps": steps} | ports}
    )
    ids = model.call("a", "b", "c", url=pipeline["url"])
    platform.work()

    assert (len(model.loads), model.ends(ids)) == (1, ["A", "B", "C"])


@pytest.mark.parametrize(
    ("bad", "code", "most_loads"),
    [
        ("skip", "missing-output", 1),
        ("quit", "missing-output", 4),
        ("crash", "exit-status", 5),
        ("half-written", "exit-status", 5),
        ("hang", "timeout", 5),
    ],
)
def test_one_bad_page_fails_alone(platform, monkeypatch, bad, code, most_loads):
    model = Model(platform, limits={"timeout_seconds": 1})
    if bad == "hang":
        real = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: 10 * real())
    ids = model.call("a", "b", "c", bad, "d", "e", "f")
    platform.work()

    assert model.ends(ids) == ["A", "B", "C", code, "D", "E", "F"]
    assert len(model.loads) <= most_loads and {run.attempt for run in model.rows(ids)} == {1}


def test_a_set_whose_outputs_stop_coming_is_stopped_before_its_own_limit(platform, monkeypatch):
    model, real, verdicts = Model(platform, limits={"timeout_seconds": 1}), time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: 10 * real())
    monkeypatch.setattr(
        watching,
        "timed_out",
        lambda program, word=watching.timed_out: verdicts.append(program.timeout_seconds) or word(program),
    )
    model.call("hang", *"abcdefg")
    platform.work()
    assert verdicts == [1]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(2, 100), st.sets(st.integers(0, 99)))
def test_no_part_of_a_split_has_more_than_half_of_the_set(count, written):
    parts = call_sets.split(range(count), written)
    assert sorted(item for part in parts for item in part) == list(range(count))
    assert all(0 < len(part) <= (count + 1) // 2 for part in parts)


def test_a_long_search_for_bad_pages_gives_its_place_back_between_them(model, platform, monkeypatch):
    monkeypatch.setattr(gathering, "USUAL_SECONDS", 0)
    ids = model.call("crash", "a", "crash", "b")
    platform.work(runs=1)
    assert model.ends(ids) == ["exit-status", "queued", "queued", "queued"]
    assert [run.attempt - run.evictions for run in platform.unfinished_runs()] == [0, 0, 0]
    platform.work()
    assert model.ends(ids) == ["exit-status", "A", "exit-status", "B"]


def test_a_damaged_file_fails_its_own_page(model, platform):
    ids = model.call("a", "b", "c")
    platform.store.blobs.path(model.rows(ids)[1].inputs["text"]["sha256"]).unlink()
    platform.work()
    assert (model.loads, model.ends(ids)) == ([["a", "c"]], ["A", "platform", "C"])


def test_a_set_is_limited_in_calls_and_bytes_and_shared_between_all_workers(model, platform, monkeypatch):
    model.call(*"abcdef")

    def size():
        with platform.store.read() as session:
            first = session.get(Run, platform.unfinished_runs()[0].id)
            return len(gathering.gather(platform.store, first).runs)

    assert size() == 6
    for limit, value in (("MAX_CALLS", 4), ("MAX_BYTES", 4)):
        with monkeypatch.context() as patch:
            patch.setattr(gathering, limit, value)
            assert size() == 4
    with platform.store.write() as session:
        session.add(Worker(id="plain", host="", cpus=1, memory_bytes=2**30))
        session.add(Worker(id="cluster", host="", cpus=1, memory_bytes=1, cluster_runs=1000))
    assert size() == 3


def test_a_dead_workers_set_is_queued_again(model, platform, monkeypatch):
    monkeypatch.setattr(queues, "recover", lambda workers: None)
    ids = model.call("a", "b")
    with platform.store.read() as session:
        runs = gathering.gather(platform.store, session.get(Run, ids[0])).runs
    assert attempts.Attempt(platform.machine, runs, "dead").claim()
    (heartbeat := Heartbeat(platform.store, "alive", dict))._held.close()
    heartbeat.take_over()
    platform.work()
    assert (model.loads, model.ends(ids)) == ([["a", "b"]], ["A", "B"])


def test_two_places_share_the_calls_and_a_container_stops_only_when_none_of_its_calls_is_left(make_platform):
    model = Model(platform := make_platform(worker_cpus=2))
    ids = model.call("hang", "a", "b", "hang too", "c", "d")
    with worker(platform) as dispatcher:
        eventually(lambda: len(model.loads) == 2, 20)
        assert sorted(model.loads) == [["hang", "a", "b"], ["hang too", "c", "d"]]
        for cancelled in (ids[0], *ids[3:]):
            model.caller.post(f"runs/{cancelled}/cancel")
        assert model.caller.request("DELETE", f"runs/{ids.pop(1)}").ok
        dispatcher.stop_lost_runs()
        eventually(lambda: len(dispatcher._threads) == 1, 20)
        model.released.set()
        eventually(lambda: not platform.unfinished_runs(), 20)
    assert model.ends(ids) == ["cancelled", "B", "cancelled", "cancelled", "cancelled"] and len(model.loads) == 2


def test_a_set_counts_as_one_place_and_is_evicted_whole_for_another_account(make_platform, monkeypatch):
    monkeypatch.setattr("diva_platform.worker.dispatcher.PATIENCE_SECONDS", -1)
    model = Model(platform := make_platform(worker_cpus=2))
    ids = model.call("hang", "a", "hang too", "b")
    with worker(platform) as dispatcher:
        eventually(lambda: len(model.loads) == 2, 20)
        other = model.call("other", caller=platform.user())
        dispatcher.wake()
        eventually(lambda: model.ends(ids + other) == ["running", "running", "queued", "queued", "OTHER"], 20)
    assert [run.attempt - run.evictions for run in model.rows(ids[2:])] == [0, 0]


def test_a_lone_call_starts_at_once_and_those_that_follow_it_wait_for_each_other(make_platform, monkeypatch):
    monkeypatch.setattr(gathering, "_QUIET_SECONDS", 60)
    monkeypatch.setattr(gathering, "_LONGEST_WAIT_SECONDS", 60)
    model = Model(platform := make_platform(worker_cpus=2))
    with worker(platform) as dispatcher:

        def arrive(word, **options):
            ids = model.call(word, **options)
            dispatcher.wake()
            return ids

        arrive("hang")
        eventually(lambda: model.loads, 20)
        stream = [one for word in "abcd" for one in arrive(word)]
        other = arrive("other", caller=platform.user())
        eventually(lambda: model.ends(other) == ["OTHER"], 20)
        assert {run.status for run in model.rows(stream)} == {RunStatus.QUEUED}
        model.released.set()
        eventually(lambda: not platform.unfinished_runs(), 20)
    assert model.ends(stream) == list("ABCD") and ["a", "b"] in model.loads
