import pytest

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
