"""`diva recompute`, on scores that the real bundled evaluators made."""

import json
import shutil
import subprocess
import sys
import unicodedata
from types import SimpleNamespace

import pytest

from diva_platform.catalog import bundled_methods
from tests.fixtures import in_process
from tests.fixtures.archives import EVERYTHING, exported, recompute, with_new_checksums, write_folder
from tests.fixtures.contest import Contest, zip_of

pytestmark = pytest.mark.slow
HEADER = "family,genus,species,infrasp_taxon,authority,collector_number,collector,locality,geolocation,year,month,day\n"
ROW = "Rosaceae,{},canina,,L.,12,Smith,Hill,,1901,2,3\n"
MANIFESTS = """
kind: dataset
name: classes
root: data
sources: [{files: {text: "{split}/{class}/{item}.txt"}}]
public: [practice]
---
kind: dataset
name: labels
root: data
sources:
  - files: {text: "sheets/{split}/{item}.txt"}
    tables: {label: {path: "{split}-{group}.csv", format: csv}}
inputs_public: [test]
---
kind: task
name: classify
arguments: in.txt out.txt
inputs: {text: in.txt}
outputs: {answer: out.txt}
evaluator: image-annotation
options: {classes: 2}
wiring: {truth: dataset.class, prediction: method.answer}
rank: {metric: error_rate, better: lower}
---
kind: task
name: transcribe
arguments: in.txt out.csv
inputs: {text: in.txt}
outputs: {answer: out.csv}
results: {format: csv}
evaluator: herbarium-labels
options: {case_sensitive: true}
wiring: {truth: dataset.label, prediction: method.answer}
rank: {metric: mean_similarity, per: group}
---
kind: competition
name: both
tasks: [{name: classify, dataset: classes}, {name: transcribe, dataset: labels}]
phases: [{name: final, split: test, ways: [image, results]}]
"""
DATA = {
    "practice/1/p.txt": "1 0",
    # The evaluator accepts a line that starts with the file's name, which the archive cannot keep.
    "test/1/1\N{MIDDLE DOT}2.txt": "1\N{MIDDLE DOT}2 1 0",
    "test/1/wrong.txt": "0 1",
    "test/2/crash\N{LATIN SMALL LETTER E WITH ACUTE}.txt": "bad",
    "test/2/unreadable.txt": "neither",
    "test-A.csv": HEADER + ROW.format("Rosa") + ROW.format("Rubus"),
    "test-B.csv": HEADER + ROW.format("Malus") + ROW.format("Pyrus"),
    **{f"sheets/test/test-{group}-{number}.txt": "A sheet." for group in "AB" for number in (1, 2)},
}


@pytest.fixture(scope="module")
def season(prepared_home, tmp_path_factory):
    """The archives of one competition, and the organizer's folder. The platform is gone by the time they are read."""
    (home, token), folder = prepared_home, tmp_path_factory.mktemp("season")
    mine = write_folder(
        folder / "mine", {"all.yaml": MANIFESTS} | {f"data/{name}": text for name, text in DATA.items()}
    )
    with in_process._running(shutil.copytree(home, folder / "home")) as platform:
        organizer, team = in_process.LocalUser(platform, "organizer", token), platform.user()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(platform.machine.backend, "is_available", lambda: False)
            bundled_methods.register(platform.machine, lambda _: None)
        organizer.diva("add", mine / "all.yaml")
        team.diva("submit", "both", "classify", "picky", "--wait")
        table = write_folder(folder / "results", {"B.csv": HEADER + ROW.format("MALUS") + ROW.format("Pyrus")})
        team.diva("submit", "both", "transcribe", "--results", table, "--wait")
        organizer.diva("archive", "both", "--hidden-items", "-o", folder / "no-truth.zip")
        own = Contest(organizer)
        own.submit(team, "shout", phase="practice")
        made = SimpleNamespace(
            mine=mine, no_truth=folder / "no-truth.zip", own=exported(organizer, own.name, predictions=True)
        )
        made.public, made.whole = (
            exported(organizer, "both", predictions=True),
            exported(organizer, "both", **EVERYTHING),
        )

        shutil.copytree(mine, corrected := folder / "corrected")
        (corrected / "data/test/1/wrong.txt").rename(corrected / "data/test/2/wrong.txt")
        organizer.diva("add", corrected / "all.yaml")
        organizer.post("competitions/both/rescore", {"task": "classify"})
        made.corrected, made.outdated = corrected, exported(organizer, "both", hidden_items=True)
    return made


def edited(files, ending, old, new):
    [name] = [name for name, content in files.items() if name.endswith(ending) and old in content]
    return files | {name: files[name].replace(old, new)}


def test_every_score_is_recomputed_from_the_archive_alone(season, tmp_path):
    classified, transcribed = json.loads(recompute(write_folder(tmp_path, season.whole), "--json").stdout)["scores"]
    assert classified["figures"][0] == {"name": "error_rate", "stored": 0.75, "recomputed": 0.75, "equal": True}
    assert (transcribed["group"], transcribed["equal"]) == ("B", True)
    assert 0 < transcribed["figures"][0]["recomputed"] < 1 and transcribed["compared"] > len(transcribed["figures"])


def test_it_needs_no_home_and_nothing_that_only_unix_has(season, tmp_path):
    script = "import sys; sys.modules.update(dict.fromkeys(['fcntl', 'pwd', 'resource', 'sqlalchemy', 'flask']))"
    command = [sys.executable, "-c", f"{script}; from diva_platform.cli import main; main()"]
    arguments = ["recompute", season.no_truth, "--truth", season.mine]
    env = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    done = subprocess.run([*command, *arguments], env=env, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "All 2 scores are equal" in done.stderr, done.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_truth_may_be_a_zip_with_a_top_folder_and_without_the_pages(season, tmp_path):
    as_on_macos = {unicodedata.normalize("NFD", name): text for name, text in DATA.items()}
    files = {f"My Data/{name}": text for name, text in as_on_macos.items() if not name.startswith("sheets")}
    (tmp_path / "truth.zip").write_bytes(zip_of(files | {"__MACOSX/._x": "", "My Data/test/.DS_Store": ""}))
    assert "All 2 scores" in recompute(season.no_truth, "--truth", tmp_path / "truth.zip").stderr


def test_a_score_needs_the_version_of_the_truth_that_it_was_made_with(season, tmp_path):
    archive = write_folder(tmp_path, season.outdated)
    recompute(archive, "--truth", season.corrected, "--truth", season.mine)
    done = recompute(archive, "--truth", season.corrected, fails=True)
    assert "1 of 2 scores" in done.stderr and "not the truth that this score was made with" in done.stderr
    assert [line.split()[-3:] for line in done.stdout.splitlines() if " error_rate" in line] == [
        ["0.75", "0.5", "DIFFERS"]
    ]


def test_what_cannot_be_recomputed_gets_its_cause(season, tmp_path):
    partial = write_folder(tmp_path / "partial", {name: DATA[name] for name in ("test/1/wrong.txt", "test-A.csv")})
    for arguments, cause in [
        ([season.no_truth], "lacks the truth of the split test"),
        ([season.no_truth, "--truth", partial], "has no label for test-B-1"),
        ([season.no_truth, "--truth", partial], "looked for as test/{class}/{item}.txt"),
        ([write_folder(tmp_path / "public", season.public)], "lacks the predictions"),
        ([write_folder(tmp_path / "own", season.own)], "shout is the organizers' own"),
        ([season.no_truth, "--phase", "other"], "holds no score of that phase"),
        ([partial], "has no SHA256SUMS"),
        ([write_folder(tmp_path, {"cut.zip": season.no_truth.read_bytes()[:-99]}) / "cut.zip"], "broke off"),
    ]:
        assert cause in recompute(*arguments, fails=True).stderr


@pytest.mark.parametrize(
    ("ending", "old", "new", "cause"),
    [
        ("classify.json", b'"score": 0.75', b'"score": 0.25', "The figures differ"),
        ("items.jsonl", b'{"error_rate": 0', b'{"error_rate": 1', "The figures differ"),
        ("items.jsonl", b'"wrong", "group": null, "fail', b'"other", "group": null, "fail', "not those of its split"),
        ("transcribe-v1.yaml", b"case_sensitive: ", b"command: ", "no input or option 'command'"),
        ("archive.json", b'"name": "image-annotation"', b'"name": "os"', "does not have the evaluator os"),
        ("archive.json", b'"format": 1', b'"format": 2', "has the format 2"),
        ("archive.json", b'"bundled": true', b'"bundled": []', "evaluator.bundled: Not a valid boolean"),
        ("archive.json", b'"entries": [', b'"entries": [], "was": [', "archive.json does not list"),
        ("archive.json", b"{", b"[", "is not JSON"),
        ("items.jsonl", b"predictions/answer/wrong", b"../../../outside", "SHA256SUMS does not list"),
    ],
)
def test_a_changed_archive_fails_even_with_new_checksums(season, tmp_path, ending, old, new, cause):
    changed = edited(season.whole, ending, old, new)
    assert "has been changed" in recompute(write_folder(tmp_path, changed), fails=True).stderr
    assert cause in recompute(write_folder(tmp_path, with_new_checksums(changed)), fails=True).stderr


def test_no_path_leads_out_of_the_archive(season, tmp_path):
    folder = write_folder(tmp_path / "archive", season.whole)
    (folder / "teams.csv").rename(tmp_path / "teams.csv")
    (folder / "teams.csv").symlink_to(tmp_path / "teams.csv")
    assert "teams.csv is missing, or is a link" in recompute(folder, fails=True).stderr
    write_folder(folder, edited(season.whole, "SHA256SUMS", b"  teams.csv", b"  ../teams.csv"))
    assert "not a SHA-256 and a path within" in recompute(folder, fails=True).stderr
    (tmp_path / "a.zip").write_bytes(zip_of(season.whole | {"../outside": ""}))
    assert "leads out of the archive" in recompute(tmp_path / "a.zip", fails=True).stderr

    outside = json.dumps(str(tmp_path / "outside")).encode()
    files = {name: content.replace(b'"item": "wrong"', b'"item": ' + outside) for name, content in season.whole.items()}
    recompute(write_folder(tmp_path / "renamed", with_new_checksums(files)), fails=True)
    assert list(tmp_path.glob("outside*")) == []
