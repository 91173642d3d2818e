"""Entering online, one item at a time."""

import re
import subprocess
import sys

from tests.fixtures.contest import SHOUT, Contest
from tests.fixtures.in_process import BY_ITEM
from tests.support import REPOSITORY


def quota_left(team, contest):
    return team.get(contest.address)["phases"][0]["tasks"][0]["quota_left"]["total"]


def one_phase(organizer, task, split, ways, **fields):
    return Contest(organizer, task, phases=[{"name": "only", "split": split, "ways": ways, "per_team": 2}], **fields)


def test_online_gives_one_item_at_a_time(platform):
    organizer, team = platform.organizer, platform.user()
    contest = one_phase(organizer, BY_ITEM, "test", ["online"])
    submission = team.post(f"{contest.address}/submissions", {"task": contest.task, "online": True})
    address = f"{submission['url']}/next"

    def answer(item, **files):
        return team.request("POST", address, data={"item": item}, files=files or {"answer": ("a.txt", "VELLUM")})

    state = platform.anonymous.get(address, api_key=team.token)
    assert state == team.get(address)
    assert team.request("GET", state["inputs"]["text"]["url"]).text == "vellum"
    assert team.request("GET", f"{address}/t1/truth").status_code == 404
    assert team.request("GET", f"{address}/t2/text").status_code == 409
    assert platform.anonymous.request("GET", address, params={"api_key": "wrong"}).status_code == 401
    assert platform.user().request("GET", address).status_code == 404
    assert [answer("t2").status_code, answer("t1", other=("a.txt", "x")).status_code] == [409, 422]
    assert answer("t1").json()["item"] == "t2"
    assert answer("t1").status_code == 409
    assert contest.entries() == []


def test_a_token_in_the_address_stays_out_of_the_log(organizer, toy_task, team, server):
    contest = one_phase(organizer, toy_task, "test", ["online"])
    submission = team.post(f"{contest.address}/submissions", {"task": contest.task, "online": True})
    assert server.anonymous.get(f"{submission['url']}/next", api_key=team.token)["item"] == "t1"
    assert team.token not in server.log.read_text()


def test_online_resumes_after_a_crash(organizer, toy_task, team, tmp_path):
    contest = one_phase(organizer, toy_task, "test", ["online"])
    script = tmp_path / "shout.sh"
    script.write_text(f'cat "$1" >> {tmp_path}/seen; grep -q gloss "$1" && mkdir {tmp_path}/crashed && exit 1; {SHOUT}')
    arguments = ("submit", contest.name, contest.task, "--online", f"sh {script}", "--wait")
    assert "t2: The command exited with status 1" in team.diva(*arguments, fails=True).stderr
    submission = team.diva_json(*arguments)
    assert (submission["way"], submission["score"]["score"]) == ("online", 1)
    assert (tmp_path / "seen").read_text() == "vellumglossglossrubric"
    assert quota_left(team, contest) == 1


def test_the_documented_online_sample_works(organizer, toy_task, team):
    contest = one_phase(organizer, toy_task, "test", ["online"])
    [sample] = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs" / "participants.md").read_text(), re.DOTALL)
    for documented, own in {
        "my-contest": contest.name,
        "text-localization": contest.task,
        "image": "text",
        "detections": "answer",
    }.items():
        sample = sample.replace(documented, own)
    subprocess.run([sys.executable, "-c", f"detect = bytes.upper\n{sample}"], env=team.env, check=True)
    [submission] = team.get(f"{contest.address}/submissions")["submissions"]
    assert contest.settled(team, submission)["score"]["score"] == 1


def test_an_online_entry_that_misses_the_deadline_ends_unranked(platform):
    organizer, team = platform.organizer, platform.user()
    contest = one_phase(organizer, BY_ITEM, "test", ["online"])
    submission = team.post(f"{contest.address}/submissions", {"task": contest.task, "online": True})
    organizer.post(f"{contest.address}/phases/only/close")
    assert team.request("GET", f"{submission['url']}/next").status_code == 403
    contest.batch()
    assert (team.get(submission["url"])["status"], contest.entries()) == ("rejected", [])
