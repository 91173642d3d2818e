from dataclasses import replace

import pytest

from diva_platform.catalog import tasks
from tests.fixtures.server import unique


def task_like_the_toy(organizer, **fields):
    toy = {key: value for key, value in organizer.get("tasks/shout").items() if key not in ("version", "url")}
    return organizer.request("POST", "tasks", json={"manifest": toy | {"name": unique("task")} | fields})


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"inputs": {"truth": "in.txt"}}, "would give its truth"),
        ({"arguments": "in.txt result.txt"}, "leave out out.txt"),
        ({"wiring": {"truth": "dataset.truth", "guess": "method.answer"}}, "it has no such file input"),
        ({"evaluator": "nothing"}, "which is unknown"),
        ({"limits": {"memory": "1t"}}, "more than this server allows"),
    ],
)
def test_a_wrong_task_is_refused(platform, fields, cause):
    assert cause in task_like_the_toy(platform.organizer, **fields).text


@pytest.mark.parametrize(("is_changed", "newest"), [(False, "Released again."), (True, "Our own rules.")])
def test_a_release_updates_a_bundled_task_unless_an_organizer_has_changed_it(platform, is_changed, newest):
    def release(description):
        with platform.store.write() as session:
            tasks.add(session, replace(tasks.get(session, "shout").manifest, name="bundled", description=description))

    release("Released.")
    if is_changed:
        assert task_like_the_toy(platform.organizer, name="bundled", description="Our own rules.").ok
    release("Released again.")
    assert platform.organizer.get("tasks/bundled")["description"] == newest
