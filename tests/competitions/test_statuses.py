"""The table of a submission's statuses is the only thing that changes one, and the manual draws it."""

import ast

import pytest

from diva_platform.competitions import statuses
from diva_platform.errors import Conflict
from diva_platform.store.models import Submission, SubmissionStatus
from tests.support import REPOSITORY

# The variables whose `status` is not a submission's.
OTHER_SUBJECTS = {"run", "scoring", "team", "registration"}


def diagram():
    arrows = [
        f"    {source} --> {event.target}: {event.name.lower().replace('_', ' ')}"
        for event in statuses.Event
        for source in event.sources
    ]
    return "\n".join(["stateDiagram-v2", "    [*] --> preparing", *arrows])


def sets_status(node):
    if isinstance(node, ast.Attribute) and node.attr == "status" and isinstance(node.ctx, ast.Store):
        return ast.unparse(node.value) not in OTHER_SUBJECTS
    if isinstance(node, ast.Call) and any(keyword.arg == "status" for keyword in node.keywords):
        return ast.unparse(node.func) == "Submission" or "update(Submission)" in ast.unparse(node.func)
    return False


def test_only_the_table_assigns_a_status():
    found = {
        path.name
        for path in (REPOSITORY / "diva_platform").rglob("*.py")
        if "submission" in (source := path.read_text()).lower() and any(map(sets_status, ast.walk(ast.parse(source))))
    }
    assert found == {"statuses.py"}


def test_the_manual_draws_the_table():
    assert f"```mermaid\n{diagram()}\n```" in (REPOSITORY / "docs" / "competitions.md").read_text(), diagram()


def test_a_change_that_the_table_lacks_is_refused():
    submission = Submission(status=SubmissionStatus.WITHDRAWN)
    for event in statuses.Event:
        with pytest.raises(Conflict, match=r"^This submission is withdrawn\.$"):
            statuses.change(submission, event, {"code": "any"})
    assert (submission.status, submission.error) == (SubmissionStatus.WITHDRAWN, None)


@pytest.mark.parametrize(("run", "status"), [("on-submit", "scored"), ("by-organizer", "waiting")])
def test_a_submission_that_an_older_release_disqualified_is_reinstated(platform, run, status):
    contest, organizer = platform.contest(run=run), platform.organizer
    entry = contest.submit(platform.user(), "shout")
    organizer.post(f"{entry['url']}/disqualify", {"reason": "It came late."})
    with platform.store.write() as session:
        session.get_one(Submission, entry["id"]).before_disqualification = None
    reinstated = organizer.post(f"{entry['url']}/reinstate")
    assert (reinstated["status"], reinstated["error"]) == (status, None)
