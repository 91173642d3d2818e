"""Result files, online entries, programs and image archives."""

import re
import subprocess
import sys

import pytest

from tests.fixtures.contest import SHOUT, Contest, zip_of
from tests.support import REPOSITORY


def quota_left(team, contest):
    return team.get(contest.address)["phases"][0]["tasks"][0]["quota_left"]["total"]


def one_phase(organizer, split, ways, **fields):
    return Contest(organizer, phases=[{"name": "only", "split": split, "ways": ways, "per_team": 2}], **fields)


def test_results_come_as_a_folder_or_a_zip(contest, team, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "p1_output.txt").write_text("INK")
    (tmp_path / "run" / "P2.TXT").write_text("wrong")
    (tmp_path / "mac.zip").write_bytes(
        zip_of({"My Run/p1.txt": "INK", "My Run/p2.txt": "QUILL", "__MACOSX/._p1.txt": ""})
    )
    for results in ("run", "mac.zip"):
        team.diva("submit", contest.name, "shout", "--results", tmp_path / results, "--wait")
    assert [(one["method"], one["way"], one["score"]) for one in contest.entries(team)] == [
        ("mac", "results", 1),
        ("run", "results", 0.5),
    ]


def test_refused_results_list_every_problem_and_use_no_quota(organizer, toy_task, team):
    contest = one_phase(organizer, "test", ["results"], dataset={"inputs_public": ["test"]})
    refused = contest.upload(team, {"t1": "VELLUM", "stray": "x"})
    assert refused["error"]["details"] == ["missing: t2", "missing: t3", "unknown: stray.txt"]
    assert quota_left(team, contest) == 2
    score = contest.upload(team, {"t1": "VELLUM"}, allow_missing="true")["score"]
    assert (score["score"], score["failures"]) == (pytest.approx(1 / 3), {"missing-output": 2})


def test_entrants_download_the_inputs_and_not_the_truth(organizer, toy_task, team, tmp_path):
    contest = one_phase(organizer, "test", ["results"], dataset={"inputs_public": ["test"], "terms": "Cite us."})
    assert "Cite us." in team.diva("download", contest.name, fails=True).stderr
    team.diva("download", contest.name, "--split", "test", "--accept-terms", "-o", tmp_path)
    assert sorted(str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/*/*")) == [
        f"test/text/t{number}.txt" for number in (1, 2, 3)
    ]
    assert (tmp_path / "test" / "items.txt").read_text().split() == ["t1", "t2", "t3"]


def test_an_organizer_uploads_for_a_team_which_learns_no_hidden_name(contest, organizer, team):
    refused = contest.upload(organizer, {"t1": "VELLUM"}, team=team.name, phase="final")
    assert "missing: t2" in refused["error"]["details"]
    assert "details" not in team.get(refused["url"])["error"]
    contest.upload(organizer, {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}, team=team.name, phase="final")
    contest.batch()
    assert [(one["team"], one["score"]) for one in contest.entries(phase="final")] == [(team.name, 1)]


def test_a_phase_takes_only_its_ways(contest, team):
    reply = team.request(
        "POST", f"{contest.address}/submissions", json={"task": "shout", "phase": "final", "online": True}
    )
    assert reply.status_code == 422
    assert "It takes: image, archive" in reply.text


def test_online_gives_one_item_at_a_time(organizer, toy_task, team, server):
    contest = one_phase(organizer, "test", ["online"])
    submission = team.post(f"{contest.address}/submissions", {"task": "shout", "online": True})
    address = f"{submission['url']}/next"

    def answer(item, **files):
        return team.request("POST", address, data={"item": item}, files=files or {"answer": ("a.txt", "VELLUM")})

    state = server.anonymous.get(address, api_key=team.token)
    assert state == team.get(address)
    assert team.request("GET", state["inputs"]["text"]["url"]).text == "vellum"
    assert team.request("GET", f"{address}/t1/truth").status_code == 404
    assert team.request("GET", f"{address}/t2/text").status_code == 409
    assert server.anonymous.request("GET", address, params={"api_key": "wrong"}).status_code == 401
    assert server.user().request("GET", address).status_code == 404
    assert [answer("t2").status_code, answer("t1", other=("a.txt", "x")).status_code] == [409, 422]
    assert answer("t1").json()["item"] == "t2"
    assert answer("t1").status_code == 409
    assert contest.entries() == []
    assert team.token not in server.log.read_text()


def test_online_resumes_after_a_crash(organizer, toy_task, team, tmp_path):
    contest = one_phase(organizer, "test", ["online"])
    script = tmp_path / "shout.sh"
    script.write_text(f'cat "$1" >> {tmp_path}/seen; grep -q gloss "$1" && mkdir {tmp_path}/crashed && exit 1; {SHOUT}')
    arguments = ("submit", contest.name, "shout", "--online", f"sh {script}", "--wait")
    assert "t2: The command exited with status 1" in team.diva(*arguments, fails=True).stderr
    submission = team.diva_json(*arguments)
    assert (submission["way"], submission["score"]["score"]) == ("online", 1)
    assert (tmp_path / "seen").read_text() == "vellumglossglossrubric"
    assert quota_left(team, contest) == 1


def test_the_documented_online_sample_works(organizer, toy_task, team):
    contest = one_phase(organizer, "test", ["online"])
    [sample] = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs" / "participants.md").read_text(), re.DOTALL)
    for documented, own in {
        "my-contest": contest.name,
        "text-localization": "shout",
        "image": "text",
        "detections": "answer",
    }.items():
        sample = sample.replace(documented, own)
    subprocess.run([sys.executable, "-c", f"detect = bytes.upper\n{sample}"], env=team.env, check=True)
    [submission] = team.get(f"{contest.address}/submissions")["submissions"]
    assert contest.settled(team, submission)["score"]["score"] == 1


@pytest.fixture(scope="module")
def program_contest(organizer, toy_task, tiny_images):
    return one_phase(organizer, "practice", ["program"], base_images={"busybox": tiny_images.make(cmd=["/bin/sh"])})


def test_a_program_runs_with_crlf_no_run_bits_and_its_files_beside_it(program_contest, team, tmp_path):
    files = {
        "entry/run.sh": '\ufeff#!/bin/sh\r\n./bin/shout "$1" scratch.txt\r\ncp scratch.txt "$2"\r\n',
        "entry/bin/shout": f"#!/bin/sh\r\n{SHOUT}\r\n",
    }
    (tmp_path / "My Entry.zip").write_bytes(zip_of(files))
    flags = ("--program", tmp_path / "My Entry.zip", "--command", "run.sh", "--wait")
    submission = team.diva_json("submit", program_contest.name, "shout", *flags)
    assert (submission["method"], submission["way"], submission["score"]["score"]) == (
        f"{team.name}/my-entry",
        "program",
        1,
    )


@pytest.mark.parametrize(
    ("files", "command", "cause"),
    [
        ({"run.exe": "MZ\x90"}, "run.exe", "is a Windows program"),
        ({"main.sh": ""}, "run.sh", "has no file run.sh"),
        ({"../run.sh": ""}, "run.sh", "../run.sh"),
        ({"run.sh": ""}, None, "needs its command"),
    ],
)
def test_a_program_that_cannot_run_is_refused_with_the_cause(program_contest, team, files, command, cause):
    form = {"data": {"task": "shout", "command": command}, "files": {"program": ("p.zip", zip_of(files))}}
    reply = team.request("POST", f"{program_contest.address}/submissions", **form)
    assert (reply.status_code, cause in reply.text) == (422, True), reply.text


def test_an_image_archive_is_run_and_its_tags_replace_nothing(contest, team, engine, tiny_images, tmp_path):
    resident = tiny_images.make("exit 1")
    before = engine.images.get(resident).id
    (tmp_path / "entry.tar").write_bytes(tiny_images.archive(SHOUT, tags=[resident]))
    submission = team.diva_json("submit", contest.name, "shout", tmp_path / "entry.tar", "--wait")
    assert (submission["way"], submission["score"]["score"]) == ("archive", 1)
    assert engine.images.get(resident).id == before


def test_an_online_entry_that_misses_the_deadline_ends_unranked(organizer, toy_task, team):
    contest = one_phase(organizer, "test", ["online"])
    submission = team.post(f"{contest.address}/submissions", {"task": "shout", "online": True})
    organizer.post(f"{contest.address}/phases/only/close")
    assert team.request("GET", f"{submission['url']}/next").status_code == 403
    contest.batch()
    assert (team.get(submission["url"])["status"], contest.entries()) == ("rejected", [])
