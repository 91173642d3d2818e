"""Schemathesis sends each operation of the server's own OpenAPI document odd requests."""

import os
import subprocess
import sys
from pathlib import Path

from tests.fixtures.contest import Contest
from tests.fixtures.server import NO_ENGINE


def test_no_request_gets_a_5xx(start_server, tmp_path):
    # With no engine and no registry allowed, a made-up image name leads to no other host.
    server = start_server("--no-worker", DIVA_REGISTRIES="none", **NO_ENGINE)
    organizer = server.user(organizer=True)
    contest = Contest(organizer, "text-localization")
    form = {"data": {"task": contest.task, "allow_missing": "1"}, "files": {"results": ("p1.txt", "")}}
    submission = organizer.request("POST", f"{contest.address}/submissions", **form).json()
    # Things that exist take the requests past the look-up, to the code behind it.
    known = {"name": contest.name, "task": contest.task, "phase": "practice", "split": "practice"}
    known |= {"submission_id": submission["id"], "account": server.user().name}
    lines = [f'"path.{name}" = "{value}"' for name, value in known.items()]
    (tmp_path / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/openapi.json"),
        *("--header", f"Authorization: Bearer {organizer.token}", "--checks", "not_a_server_error"),
        *("--phases", "fuzzing", "--seed", "1", "--max-examples", os.environ.get("FUZZ_EXAMPLES", "3")),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + server.log.read_text()[-6000:]
