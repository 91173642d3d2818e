"""What all ways of taking part have in common, and what a new one needs."""

import gzip
import re

import pytest

from diva_platform.cli.commands import submit
from diva_platform.competitions import rules, ways
from diva_platform.competitions.ways.program import ProgramEntry
from diva_platform.manifests.model import Way
from diva_platform.site import instructions
from tests.fixtures.contest import Contest, zip_of
from tests.support import REPOSITORY

KILOBYTE_IN_GB = 2**-20
UPLOADS = {
    "archive": ({}, ("a.tar", bytes(6000))),
    "program": ({"command": "run.sh"}, ("p.zip", zip_of({"run.sh": "#!/bin/sh\n" + "#" * 6000}))),
    "results": ({}, ("r.zip", zip_of({f"t{number}.txt": "x" * 2000 for number in (1, 2, 3)}))),
}


def contest_of(platform):
    phases = [{"name": "final", "split": "test", "ways": list(Way)}]
    return Contest(platform.organizer, phases=phases, base_images={"plain": "shout"})


def upload(team, contest, way):
    fields, file = UPLOADS[way]
    return team.request("POST", f"{contest.address}/submissions", data={"task": "shout"} | fields, files={way: file})


def test_every_way_has_a_class_an_option_and_a_place_in_the_form():
    form = (REPOSITORY / "diva_platform/site/templates/entry_form.html").read_text()
    options = {parameter.name for parameter in submit.command.params}
    assert set(ways.BY_NAME) == set(Way) == set(instructions.TITLES)
    with_button = re.findall(r'<fieldset data-for="([\w ]+)">\s*<details>', form)[0]
    assert set(with_button.split()) == set(Way) - {Way.ONLINE}
    # IMAGE stands for a method too, and a password on the command line would show in the list of processes.
    assert {*ways.FIELDS, *ways.FILES} - options == {"method", "vm_password"}


def test_a_new_way_is_one_class(platform, monkeypatch):
    class CompressedScript(ProgramEntry):
        def matches(self, session):
            return super().matches(session) and self.upload.name.endswith(".sh.gz")

        def unpack(self, scratch):
            script = scratch / self.upload.name.removesuffix(".gz")
            script.write_bytes(gzip.decompress(self.upload.path.read_bytes()))
            return {script.name: script}, [f"./{script.name}"]

    contest, team = contest_of(platform), platform.user()
    script = {"data": {"task": "shout"}, "files": {"program": ("shout.sh.gz", gzip.compress(b"#!/bin/sh"))}}
    assert team.request("POST", f"{contest.address}/submissions", **script).status_code == 422
    monkeypatch.setattr(ways, "ALL", (CompressedScript, *ways.ALL))
    entry = team.until(team.request("POST", f"{contest.address}/submissions", **script).json(), "scored")
    assert (entry["way"], entry["command"][0], entry["score"]["score"]) == ("program", "./shout.sh", 1)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({}, "Give one of: `image`, `method` or `online`, or a file as `archive`, `program`, `results` or `vm`."),
        ({"image": "shout", "online": True}, "Give one of: `image`"),
        ({"phase": "nothing"}, "Give one of: `image`"),
        ({"online": True, "command": "run"}, "command: this has no effect with `online`. Leave it out."),
        ({"image": "shout", "allow_missing": True}, "allow_missing: this has no effect with `image`."),
    ],
)
def test_a_request_takes_one_way_and_only_its_fields(platform, body, message):
    reply = platform.user().request("POST", f"{platform.contest().address}/submissions", json={"task": "shout"} | body)
    assert reply.status_code == 422
    assert message in reply.json()["error"]["message"]


def test_beginning_online_asks_the_rules_once_in_its_write(platform, monkeypatch):
    contest, team, asked = platform.contest(), platform.user(), []
    monkeypatch.setattr(rules, "quota_left", lambda session, *_: asked.append(session) or rules.Quota(None, None))
    team.post(f"{contest.address}/submissions", {"task": "shout", "online": True})
    assert len(asked) == len(set(asked)) > 0


@pytest.mark.parametrize("way", ["image", "results"])
def test_a_cancelled_check_is_not_blamed_on_the_entry(platform, way):
    contest, team = contest_of(platform), platform.user()
    if way == "image":
        entry = team.post(f"{contest.address}/submissions", {"task": "shout", "image": "shout"})
        platform.work(runs=1)
    else:
        entry = upload(team, contest, way).json()
    [check] = platform.unfinished_runs()
    platform.organizer.post(f"runs/{check.id}/cancel")
    error = team.until(entry, "rejected")["error"]
    assert error == {"code": "cancelled", "message": "Its check was cancelled. No quota was used."}


@pytest.mark.parametrize("way", UPLOADS)
def test_an_upload_that_is_withdrawn_unprepared_counts_for_a_day(make_platform, way):
    platform = make_platform(max_entry_storage_gb=10 * KILOBYTE_IN_GB)
    contest, team = contest_of(platform), platform.user()
    entry = upload(team, contest, way).json()
    if way == "program":
        # It now has a candidate version.
        platform.work(runs=0)
    assert team.get(entry["url"])["status"] == "preparing"
    team.post(f"{entry['url']}/withdraw")
    assert upload(team, contest, "results").status_code == 413
    platform.wait(hours=25)
    assert upload(team, contest, "results").status_code == 202


@pytest.mark.parametrize("way", ["program", "results", "online"])
def test_a_withdrawn_entry_whose_files_are_kept_goes_on_counting(make_platform, way):
    platform = make_platform(max_entry_storage_gb=10 * KILOBYTE_IN_GB)
    contest, team = contest_of(platform), platform.user()
    if way == "online":
        contest = Contest(platform.organizer, "by-item", phases=contest.manifest["phases"], base_images={"a": "shout"})
        entry = team.post(f"{contest.address}/submissions", {"task": "by-item", "online": True})
        files = {"answer": ("a.txt", "x" * 6000)}
        assert team.request("POST", f"{entry['url']}/next", data={"item": "t1"}, files=files).ok
    else:
        entry = team.until(upload(team, contest, way).json(), "scored")
    team.post(f"{entry['url']}/withdraw")
    platform.wait(hours=25)
    assert upload(team, contest_of(platform), "results").status_code == 413
