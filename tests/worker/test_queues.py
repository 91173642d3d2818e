import sqlite3
import threading
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from diva_platform.errors import Conflict
from diva_platform.settings import Settings
from diva_platform.store.database import Store
from diva_platform.worker import jobs, queues, wakeups
from tests.fixtures.cluster import unfinished_jobs
from tests.fixtures.server import eventually


def test_tables_that_need_a_newer_sqlite_are_refused_with_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 40, 1))
    store = Store(Settings(home=tmp_path))
    with store.write() as session:
        session.execute(sa.text("CREATE TABLE queued (at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000))"))
    with pytest.raises(Conflict, match="diva restore"):
        queues.migrate(store)
    store.engine.dispose()


def test_a_job_exists_only_if_its_transaction_commits(empty_store):
    with empty_store.write() as session:
        queues.enqueue(session, jobs.AdvanceScoring(1), delay_seconds=60)
    with pytest.raises(LookupError), empty_store.write() as session:
        queues.enqueue(session, jobs.AdvanceScoring(2))
        raise LookupError
    [queued] = unfinished_jobs(SimpleNamespace(store=empty_store))
    assert jobs.parse(queued.input["args"][0]) == jobs.AdvanceScoring(1)


def test_a_wakeup_reaches_its_listener_only_if_its_transaction_commits(empty_store):
    heard = {topic: threading.Event() for topic in (wakeups.Topic.RUN_QUEUED, wakeups.Topic.RUN_ENDED)}
    wakeups.listen(empty_store, {topic: event.set for topic, event in heard.items()})

    def send_both():
        with pytest.raises(LookupError), empty_store.write() as session:
            wakeups.send(session, wakeups.Topic.RUN_ENDED)
            raise LookupError
        with empty_store.write() as session:
            wakeups.send(session, wakeups.Topic.RUN_QUEUED)
        return heard[wakeups.Topic.RUN_QUEUED].is_set()

    eventually(send_both, 20)
    assert not heard[wakeups.Topic.RUN_ENDED].is_set()
