import threading
import time
from dataclasses import replace

import pytest
import sqlalchemy as sa

from diva_platform.server.serve import open_store
from diva_platform.settings import Settings
from diva_platform.store import signals
from diva_platform.store.database import Store
from diva_platform.store.models import Signal
from diva_platform.worker import queues
from diva_platform.worker.jobs import AdvanceScoring


@pytest.fixture
def store(database, tmp_path):
    opened = open_store(Settings.from_environment(database | {"DIVA_HOME": str(tmp_path)}))
    yield opened
    opened.engine.dispose()


def test_writers_of_different_processes_take_turns(store):
    with store.write() as session:
        session.add(Signal(name="turns", count=0))

    def count_up():
        own = Store(store.settings)
        for _ in range(20):
            with own.write() as session:
                session.get(Signal, "turns").count += 1
        own.engine.dispose()

    threads = [threading.Thread(target=count_up) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert signals.counts(store)["turns"] == 80


def test_a_reader_sees_one_moment_and_a_job_exists_only_if_its_transaction_commits(store):
    with store.write() as session:
        queues.enqueue(session, AdvanceScoring(1), priority=7, delay_seconds=60)
    with pytest.raises(LookupError), store.write() as session:
        queues.enqueue(session, AdvanceScoring(2))
        raise LookupError
    with store.read() as reader:
        assert queues.unfinished(reader) == [("score:1", queues.Queue.BOOKKEEPING, 7)]
        with store.write() as session:
            queues.enqueue(session, AdvanceScoring(3))
        assert len(queues.unfinished(reader)) == 1


def test_a_listener_hears_earlier_and_later_signals(store):
    heard = signals.listen(store)
    for name in ("earlier", "later"):
        with store.write() as session:
            signals.send(session, name)
        assert next(heard) == name
    heard.close()


def test_on_postgresql_a_frozen_writer_loses_its_turn(postgresql, tmp_path):
    frozen = open_store(Settings(home=tmp_path, database_url=postgresql.new_database(), worker_timeout_seconds=1))
    other = Store(replace(frozen.settings))
    with pytest.raises(sa.exc.DBAPIError), frozen.write() as stale:
        signals.send(stale, "stale")
        with other.write() as session:
            signals.send(session, "fresh")
        time.sleep(0.1)
    assert signals.counts(other) == {"fresh": 1}
    frozen.engine.dispose()
    other.engine.dispose()


def test_only_a_dead_processs_scratch_folder_is_tidied_away(tmp_path):
    store = Store(Settings(home=tmp_path))
    with store.scratch_folder() as live:
        (dead := live.with_name("files.dead")).mkdir()
        store.tidy()
        assert live.exists() and not dead.exists()
    assert not live.exists()
