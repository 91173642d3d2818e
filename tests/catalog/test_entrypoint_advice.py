"""A trial and a call name the part of the image that was left out, on whichever backend runs them."""

import shlex

import pytest

from tests.fixtures.contest import Contest, add_toy_task
from tests.fixtures.server import unique

pytestmark = pytest.mark.long


@pytest.mark.parametrize(("command", "part"), [(None, "CMD, /bin/sh -c"), ("/app/run.sh", "ENTRYPOINT, /entry.sh")])
def test_the_advice_of_a_trial_and_of_a_call_works(organizer, team, tiny_images, command, part):
    image = tiny_images.push(
        'test -n "$MODEL" && tr a-z A-Z <"$1" >"$2"',
        files={"entry.sh": '#!/bin/sh\nexport MODEL=here\nexec "$@"\n'},
        entrypoint=["/entry.sh"],
        cmd=["/bin/sh", "-c", "/app/run.sh"],
    )
    contest = Contest(organizer, add_toy_task(organizer, tiny_images, unique("shout")))

    def outcomes(command):
        fields = {"command": command} if command else {}
        team.register(
            {"kind": "method", "name": (name := unique("net")), "task": contest.task, "image": image} | fields
        )
        return contest.submit(team, image, **fields), team.call(f"methods/{team.name}/{name}", {"text": ("a.txt", "a")})

    messages = [one["error"]["message"] for one in outcomes(command)]
    assert all(f"replaced the image's {part}" in message for message in messages)
    [advice] = {shlex.split(message.rpartition("--command ")[2].removesuffix("."))[0] for message in messages}
    assert [one["status"] for one in outcomes(advice)] == ["scored", "succeeded"]
