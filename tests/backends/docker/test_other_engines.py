"""What some engines do only now and then, played on top of the engine at hand."""

from contextlib import contextmanager

from docker.errors import APIError

from diva_platform.backends.docker.engine import Engine
from tests.backends.programs import code_of


def test_a_program_that_exits_with_137_is_blamed_even_if_its_end_is_reported_late(shell, monkeypatch):
    stream, delays = Engine.stream, [[]]

    @contextmanager
    def late(engine, method, path, query=None, **options):
        with stream(engine, method, path, query, **options) as response:
            yield delays.pop() if path == "/events" and delays else response

    monkeypatch.setattr(Engine, "stream", late)
    assert code_of(shell("exit 137")) == "exit-status"


def test_a_run_outlives_a_failed_measurement(shell, monkeypatch):
    send, failures = Engine.request, [APIError("snapshotter.Usage failed: lstat: no such file or directory")]

    def request(engine, method, path, query=None, **options):
        if query == {"size": 1} and failures:
            raise failures.pop()
        return send(engine, method, path, query, **options)

    monkeypatch.setattr(Engine, "request", request)
    assert (shell("sleep 1").failure, failures) == (None, [])


def test_a_run_gets_no_more_cpus_than_the_engine_has(shell, engine):
    assert shell("echo $OMP_NUM_THREADS", cpus=4096).log == b"%d\n" % engine.info()["NCPU"]
