import shutil
import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from diva_platform.store import migrations
from diva_platform.store.models import AuditEntry, Base, Competition, DatasetVersion, Run, Submission
from tests.fixtures.server import run_diva
from tests.operations import stored_homes


def test_the_migrations_make_the_tables_of_the_models(new_server, database):
    store = new_server(**database).store
    store.migrate()
    with store.engine.connect() as connection:
        assert migrations.is_current(connection)
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


@pytest.mark.slow
def test_processes_that_start_together_take_turns(new_server, database):
    server = new_server(**database)
    # All have imported before any begins.
    code = (
        "import alembic.command; from diva_platform.server.serve import Settings, open_store; print(flush=True); "
        "input(); open_store(Settings.from_environment())"
    )
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    processes = [subprocess.Popen([sys.executable, "-c", code], env=server.env, text=True, **pipes) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [(process.communicate()[1], process.returncode) for process in processes] == [("", 0)] * 2


@pytest.mark.slow
def test_a_home_from_a_newer_release_is_refused(lived_in):
    with lived_in.store.write() as session:
        session.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    assert "A newer release" in run_diva("serve", "--port", 0, env=lived_in.env, fails=True).stderr


@pytest.mark.parametrize("archive", stored_homes.ARCHIVES, ids=lambda path: path.name)
@pytest.mark.live
def test_the_home_of_every_release_opens_whole(new_server, archive):
    server = new_server()
    facts = stored_homes.unpack(archive, server.folder)
    stored_homes.check_whole(server.start(), facts)


def test_runs_from_before_format_6_name_the_backend_that_ran_them(lived_in):
    with lived_in.store.read() as session:
        backends = {run.id: run.backend for run in session.scalars(sa.select(Run))}
    assert (backends[lived_in.facts["call"]], backends[lived_in.facts["queued"]]) == ("process", None)


def test_what_was_added_before_format_7_belongs_to_whoever_added_it(lived_in):
    with lived_in.store.read() as session:
        competition, dataset = session.scalar(sa.select(Competition)), session.scalar(sa.select(DatasetVersion))
        assert competition.owner.name == dataset.added_by.name == "organizer"
        assert {one.owner.name for one in session.scalars(sa.select(Submission))} == {"ink", "quill"}
        filed = session.scalars(sa.select(AuditEntry.action).where(AuditEntry.competition_id == competition.id))
        assert sorted(filed) == ["add-competition", "submit", "submit"]


@pytest.fixture
def add_migration(tmp_path, monkeypatch):
    folder = shutil.copytree(migrations._FOLDER, tmp_path / "migrations")
    monkeypatch.setattr(migrations, "_FOLDER", folder)

    def add(*lines):
        head = ["import sqlalchemy as sa", "from alembic import op", "revision = '9000'"]
        head += [f"down_revision = {migrations.revisions()[-1]!r}", "def upgrade():"]
        (folder / "versions" / "9000_next.py").write_text("\n".join([*head, *(f"    {line}" for line in lines)]))

    return add


def count(store, table):
    with store.read() as session:
        return session.scalar(sa.text(f"SELECT count(*) FROM {table}"))


def test_a_later_migration_may_rebuild_a_table_that_others_refer_to(lived_in, add_migration):
    store, runs = lived_in.store, count(lived_in.store, "runs")
    add_migration("with op.batch_alter_table('runs', recreate='always') as t: t.add_column(sa.Column('x', sa.Integer))")
    store.migrate()
    assert count(store, "runs WHERE x IS NULL") == runs > 0
    with pytest.raises(sa.exc.IntegrityError), store.write() as session:
        session.execute(sa.text("DELETE FROM accounts"))


def test_a_migration_that_breaks_references_is_undone(lived_in, add_migration):
    add_migration("op.create_table('half', sa.Column('x', sa.Integer))", "op.execute('DELETE FROM accounts')")
    with pytest.raises(Exception, match="was undone"):
        lived_in.store.migrate()
    assert count(lived_in.store, "accounts") > 0
    assert not sa.inspect(lived_in.store.engine).has_table("half")
