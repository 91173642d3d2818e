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


@pytest.mark.slow
def test_writers_of_different_processes_take_turns(empty_store):
    with empty_store.write() as session:
        session.add(Signal(name="turns", count=0))

    def count_up():
        own = Store(empty_store.settings)
        for _ in range(20):
            with own.write() as session:
                session.get(Signal, "turns").count += 1
        own.engine.dispose()

    threads = [threading.Thread(target=count_up) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert signals.counts(empty_store)["turns"] == 80


def test_a_reader_sees_one_moment(empty_store):
    with empty_store.read() as reader:
        assert reader.scalars(sa.select(Signal)).all() == []
        with empty_store.write() as session:
            signals.send(session, "later")
        assert reader.scalars(sa.select(Signal)).all() == []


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
    empty_store = Store(Settings(home=tmp_path))
    with empty_store.scratch_folder() as live:
        (dead := live.with_name("files.dead")).mkdir()
        empty_store.tidy()
        assert live.exists() and not dead.exists()
    assert not live.exists()
