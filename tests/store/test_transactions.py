"""What keeps a write transaction short, and its wait too."""

import threading

import pytest
import requests
import sqlalchemy as sa

from diva_platform.backends.docker.backend import DockerBackend
from diva_platform.datasets import new_versions
from diva_platform.errors import Invalid
from diva_platform.store.models import Base
from diva_platform.store.write_turns import WriteTurns
from tests.fixtures.contest import add_toy_dataset
from tests.fixtures.server import eventually
from tests.guard import transaction_guard


@pytest.mark.parametrize("table", Base.metadata.sorted_tables, ids=lambda table: table.name)
def test_every_foreign_key_has_an_index(table):
    """Without one, deleting a row that others may name reads their whole table."""
    unique = [one for one in table.constraints if isinstance(one, sa.PrimaryKeyConstraint | sa.UniqueConstraint)]
    first_columns = {next(iter(index.columns)).name for index in (*table.indexes, *unique)}
    assert {key.parent.name for key in table.foreign_keys} <= first_columns


@pytest.mark.parametrize(
    ("kind", "slow"),
    [
        ("write", lambda platform, _: platform.store.blobs.has("0" * 64)),
        ("write", lambda platform, _: (platform.store.settings.home / "file").write_text("")),
        ("write", lambda platform, _: platform.machine.backend.check()),
        ("read", lambda _, registry: requests.get(f"http://{registry}/v2/")),
    ],
    ids=["blob", "file", "backend", "network"],
)
def test_the_guard_of_all_these_tests_notices_slow_work_in_a_transaction(platform, engine, registry, kind, slow):
    platform.machine.backend = DockerBackend(platform.store.settings, engine)
    slow(platform, registry)
    with pytest.raises(AssertionError, match="inside a transaction"), getattr(platform.store, kind)():
        slow(platform, registry)
    transaction_guard.log_of(platform.store).unlink()


@pytest.mark.slow
def test_no_transaction_grows_with_the_split(platform):
    """It counts the steps that SQLite takes in each, through a whole contest."""
    sizes, organizer = [], platform.organizer

    @sa.event.listens_for(platform.store.engine, "begin")
    def begin(connection):
        is_write = connection.get_execution_options().get("writes")
        sizes.extend([0] * bool(is_write))

        def note_steps():
            sizes[-1] += 1

        connection.connection.set_progress_handler(note_steps if is_write else None, 100)

    def largest(count):
        sizes.clear()
        words = {"test": {f"t{number}": "ink" for number in range(count)}}
        contest = platform.contest(words=words, dataset={"public": []})
        assert contest.upload(platform.user(), dict.fromkeys(words["test"], "INK"))["status"] == "scored"
        entered = platform.user().post(f"{contest.address}/submissions", {"task": "shout", "image": "shout"})
        platform.work(runs=1)
        organizer.post(f"{entered['url']}/withdraw")
        return max(sizes)

    assert largest(1500) < 1.5 * largest(500)


def test_a_dataset_that_is_cut_short_is_never_seen_and_leaves_nothing(platform, monkeypatch):
    organizer, insert = platform.organizer, new_versions._insert_items

    def insert_and_fail(*arguments):
        insert(*arguments)
        assert organizer.get("datasets")["datasets"] == []
        raise Invalid("It was cut short.")

    monkeypatch.setattr(new_versions, "_insert_items", insert_and_fail)
    with pytest.raises(AssertionError, match="cut short"):
        add_toy_dataset(organizer, "half")
    with platform.store.read() as session:
        assert [session.scalar(sa.text(f"SELECT count(*) FROM {name}")) for name in ("dataset_versions", "items")] == [
            0,
            0,
        ]


@pytest.mark.parametrize("is_other_process", [False, True])
def test_a_writer_that_comes_straight_back_goes_behind_one_that_waits(tmp_path, is_other_process):
    own, order = WriteTurns(tmp_path), []
    other = WriteTurns(tmp_path) if is_other_process else own

    def wait_and_write():
        with other.take():
            order.append("waiter")

    with own.take():
        (waiter := threading.Thread(target=wait_and_write)).start()
        eventually(lambda: len(other._line) == (1 if is_other_process else 2))
        waiter.join(0.2)
    with own.take():
        order.append("returner")
    waiter.join()
    assert order == ["waiter", "returner"]
