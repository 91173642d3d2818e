import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa

from diva_platform import accounts
from diva_platform.errors import Conflict, Invalid
from diva_platform.operations import backups, garbage
from diva_platform.store.models import Base, Run, RunStatus
from tests.fixtures.server import run_diva
from tests.operations import stored_homes

pytestmark = pytest.mark.slow


def rows_of(store):
    with store.read() as session:
        tables = [table for table in Base.metadata.sorted_tables if table.name not in ("workers", "signals")]
        return {table.name: session.execute(table.select().order_by(*table.primary_key)).all() for table in tables}


@pytest.mark.long
def test_a_platform_moves_to_postgresql_and_s3_and_back(lived_in, new_server, postgresql, s3, tmp_path):
    made = json.loads(run_diva("backup", tmp_path / "first", "--json", env=lived_in.env).stdout)
    assert (made["unfinished_jobs"], made["lost_files"]) == (1, [])
    large = new_server(DIVA_DATABASE_URL=postgresql.new_database(), DIVA_BLOB_URL=s3.new_url())
    assert json.loads(run_diva("restore", tmp_path / "first", "--json", env=large.env).stdout) == made
    assert rows_of(large.store) == rows_of(lived_in.store)

    large.start()
    with ThreadPoolExecutor(1) as users:
        work = users.submit(stored_homes.check_whole, large, lived_in.facts)
        while not work.done():
            assert backups.back_up(large.store, tmp_path / "second").lost_files == []
            time.sleep(0.5)
        work.result()
    large.stop()

    backups.back_up(large.store, tmp_path / "second")
    small = new_server()
    assert backups.restore(small.store, tmp_path / "second").lost_files == []
    assert rows_of(small.store) == rows_of(large.store)


@pytest.mark.live
@pytest.mark.long
def test_a_run_that_was_under_way_ends_after_a_restore(lived_in, new_server, tmp_path):
    with lived_in.store.write() as session:
        run = session.get(Run, lived_in.facts["queued"])
        run.status, run.worker = RunStatus.RUNNING, "lost-with-the-machine"
    assert backups.back_up(lived_in.store, tmp_path).unfinished_jobs == 1
    backups.restore((restored := new_server()).store, tmp_path)
    stored_homes.check_whole(restored.start(), lived_in.facts)


def test_writers_go_on_during_a_backup_and_a_collection_does_not(lived_in, new_server, database, tmp_path, monkeypatch):
    backups.back_up(lived_in.store, tmp_path / "first")
    backups.restore(store := new_server(**database).store, tmp_path / "first")
    before, copy = rows_of(store), backups.table_copy.copy

    def copy_amid_changes(source, target):
        source.execute(sa.text("SELECT count(*) FROM runs"))
        with store.write() as session:
            accounts.add(session, accounts.OPERATOR, "meanwhile")
        with pytest.raises(Conflict, match="A backup"):
            garbage.collect(store, grace=timedelta(0), image_grace=timedelta(0), dry_run=False)
        return copy(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(backups.table_copy, "copy", copy_amid_changes)
        backups.back_up(store, tmp_path / "second")
    backups.restore(restored := new_server().store, tmp_path / "second")
    assert rows_of(restored) == before != rows_of(store)


def test_a_row_may_name_a_later_row_of_its_table(lived_in, new_server, database, tmp_path):
    with lived_in.store.write() as session:
        session.get(Run, lived_in.facts["call"]).parent_id = lived_in.facts["queued"]
    backups.back_up(lived_in.store, tmp_path)
    backups.restore(store := new_server(**database).store, tmp_path)
    assert rows_of(store) == rows_of(lived_in.store)


def test_a_second_backup_drops_the_files_of_deleted_calls(lived_in, tmp_path):
    backups.back_up(lived_in.store, tmp_path)
    [report] = lived_in.facts["downloads"].values()
    assert list(tmp_path.rglob(report))
    with lived_in.store.write() as session:
        session.delete(session.get(Run, lived_in.facts["call"]))
    backups.back_up(lived_in.store, tmp_path)
    assert not list(tmp_path.rglob(report))


def test_a_damaged_file_is_named_and_all_else_is_restored(lived_in, new_server, tmp_path):
    backups.back_up(lived_in.store, tmp_path)
    [report] = lived_in.facts["downloads"].values()
    (damaged := next(tmp_path.rglob(report))).unlink()
    damaged.write_text("bit rot")
    restored = new_server()
    assert report in run_diva("restore", tmp_path, env=restored.env, fails=True).stderr
    assert rows_of(restored.store) == rows_of(lived_in.store)


def test_nothing_is_overwritten(lived_in, new_server, tmp_path):
    with pytest.raises(Invalid, match="not a finished backup"):
        backups.restore(new_server().store, tmp_path)
    with pytest.raises(Invalid, match="no platform"):
        backups.back_up(new_server().store, tmp_path)
    with pytest.raises(Invalid, match="within DIVA_HOME"):
        backups.back_up(lived_in.store, lived_in.home / "backup")
    backups.back_up(lived_in.store, tmp_path / "backup")
    with pytest.raises(Invalid, match="holds backup"):
        backups.back_up(lived_in.store, tmp_path)
    with pytest.raises(Conflict, match="already has accounts"):
        backups.restore(lived_in.store, tmp_path / "backup")
    (afresh := new_server()).store.migrate()
    afresh.user()
    with pytest.raises(Conflict, match="another platform"):
        backups.back_up(afresh.store, tmp_path / "backup")


def test_a_backup_keeps_a_folder_that_the_store_has_lost(lived_in, tmp_path):
    blobs = lived_in.store.blobs
    inner = blobs.put_bytes("run.sh", b"the only copy")
    with lived_in.store.write() as session:
        session.get(Run, lived_in.facts["call"]).inputs = {
            "program": (folder := blobs.put_folder("p", {"run.sh": inner}))
        }
    backups.back_up(lived_in.store, tmp_path / "kept")
    for lost in (inner, folder):
        blobs.path(lost["sha256"]).unlink()
    backups.back_up(lived_in.store, tmp_path / "kept")
    assert [path.read_bytes() for path in (tmp_path / "kept").rglob(inner["sha256"])] == [b"the only copy"]
