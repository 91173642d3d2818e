import sqlite3

import pytest
import sqlalchemy as sa

from diva_platform.errors import Conflict
from diva_platform.settings import Settings
from diva_platform.store.database import Store
from diva_platform.worker import queues


def test_tables_that_need_a_newer_sqlite_are_refused_with_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 40, 1))
    store = Store(Settings(home=tmp_path))
    with store.write() as session:
        session.execute(sa.text("CREATE TABLE queued (at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000))"))
    with pytest.raises(Conflict, match="diva restore"):
        queues.migrate(store)
    store.engine.dispose()
