"""A damaged file never makes a score, and `add`, `doctor` and `backup` find and mend it."""

import hashlib
import json
import os

import pytest
import sqlalchemy as sa

from diva_platform.operations import backups, doctor
from diva_platform.store.blobs import Blobs
from diva_platform.store.models import MethodVersion, Score, Submission
from tests.fixtures.contest import add_toy_dataset, manifest
from tests.fixtures.server import NO_ENGINE, run_diva

pytestmark = pytest.mark.slow

RIGHT = {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}


@pytest.fixture(autouse=True)
def _no_engine(monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", NO_ENGINE["DOCKER_HOST"])


def sha256_of(text):
    return hashlib.sha256(text.encode()).hexdigest()


def damage(blobs, text, into):
    """In place, as a failing disk does it: the file's time stays."""
    path = blobs.folder / sha256_of(text)[:2] / sha256_of(text)
    status = path.stat()
    path.chmod(0o644)
    path.write_text(into)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    return path


def lose(blobs, stored):
    """Returns what it held."""
    content = blobs.read(stored)
    blobs.path(stored["sha256"]).unlink()
    return content


def waiting_results(platform):
    """An entry whose file `MINE` is named by its index alone. Returns its id and that index."""
    entry = platform.contest("by-item", run="by-organizer").upload(platform.user(), RIGHT | {"t1": "MINE"})
    with platform.store.read() as session:
        return entry["id"], session.get(Submission, entry["id"]).results


def files_finding(platform, **options):
    return next(one for one in doctor.examine(platform.store.settings, **options) if one.check == "files")


@pytest.mark.parametrize(("text", "into"), [("GLOSS", "gloss"), ("gloss", "gl")], ids=["truth", "input"])
def test_a_damaged_dataset_gives_no_score_until_it_is_added_again(platform, text, into):
    contest, team, organizer = platform.contest(per_team=1), platform.user(), platform.organizer
    assert contest.submit(platform.user(), "whisper")["score"]["score"] == 0
    damage(platform.store.blobs, text, into)

    submission = contest.submit(team, "whisper")

    assert (submission["status"], submission["error"]["code"], submission["score"]) == ("failed", "platform", None)
    assert ("whisper", "gl") not in platform.ran
    assert "missing or damaged" in contest.batch()["submissions"][0]["error"]
    assert f"{contest.name} (test/t2" in files_finding(platform).remedy
    assert organizer.post("files/missing", {"sha256": [sha256_of(text), sha256_of("INK")]})["sha256"] == [
        sha256_of(text)
    ]

    assert add_toy_dataset(organizer, contest.name)["version"] == 1
    assert files_finding(platform).status == "ok"
    contest.batch()
    assert (team.get(submission["url"])["score"]["score"], team.get(submission["url"])["score"]["failures"]) == (0, {})


def test_a_damaged_output_is_made_again(platform):
    contest = platform.contest(
        run="by-organizer", words={"practice": {"p": "ink"}, "test": {"a": "Gloss", "b": "Quill"}}
    )
    submission = contest.submit(platform.user(), "whisper")
    batch = platform.organizer.post(f"{contest.address}/batches")
    platform.work(runs=2)
    damage(platform.store.blobs, "gloss", "GLOSS")
    assert [one["status"] for one in platform.organizer.until(batch, "finished")["submissions"]] == ["failed"]
    platform.ran.clear()

    contest.batch()

    assert (platform.organizer.get(submission["url"])["score"]["score"], platform.ran) == (0, [("whisper", "Gloss")])


def test_a_damaged_file_is_not_handed_out_nor_kept_in_the_cache(platform):
    caller = platform.user()
    method = caller.register(manifest("shout"))

    def call():
        return caller.until(caller.request("POST", method["url"], files={"text": ("a.txt", "ink")}).json(), "succeeded")

    output = call()["outputs"]["answer"]["url"]
    damage(platform.store.blobs, "INK", "I")
    assert caller.request("GET", output).status_code == 503
    assert files_finding(platform).status == "failed"
    assert not call()["cached"]
    assert caller.request("GET", output).text == "INK"


def test_a_backup_and_its_store_mend_each_other(platform, tmp_path):
    platform.contest()
    store, folder = platform.store, tmp_path / "backup"
    assert backups.back_up(store, folder).mended_files == []
    in_store, in_backup = damage(store.blobs, "GLOSS", "GLOSZ"), damage(Blobs(folder / "blobs"), "RUBRIC", "RUBRIK")

    again = backups.back_up(store, folder)

    assert (again.mended_files, again.lost_files) == (sorted(map(sha256_of, ["GLOSS", "RUBRIC"])), [])
    assert (in_store.read_text(), in_backup.read_text()) == ("GLOSS", "RUBRIC")
    for blobs in (store.blobs, Blobs(folder / "blobs")):
        damage(blobs, "VELLUM", "VELLUN")
    assert backups.back_up(store, folder).lost_files == [sha256_of("VELLUM")]


def test_the_doctor_mends_from_the_last_backup_or_a_named_one(platform, tmp_path):
    platform.contest()
    backups.back_up(platform.store, tmp_path / "backup")
    path = damage(platform.store.blobs, "GLOSS", "GLOSZ")
    assert files_finding(platform, quick=True).status == "ok"
    assert "Mended from a copy: 1." in files_finding(platform).message

    moved = (tmp_path / "backup").rename(tmp_path / "moved")
    path.unlink()
    assert files_finding(platform, quick=True).status == "failed"
    assert (files_finding(platform, backup=moved).status, path.read_text()) == ("ok", "GLOSS")


def test_no_file_is_collected_while_an_index_is_lost(platform):
    blobs, (_, index) = platform.store.blobs, waiting_results(platform)
    stray, content = blobs.put_bytes("stray", b"nothing names this"), lose(blobs, index)
    for path in blobs.folder.glob("??/*"):
        os.utime(path, (0, 0))
    before, env = set(blobs.entries()), NO_ENGINE | {"DIVA_HOME": str(platform.store.settings.home)}

    refused = run_diva("gc", "--json", env=env, fails=True)

    assert set(blobs.entries()) == before
    assert json.loads(refused.stdout)["lost_indexes"] == [index["sha256"]]
    assert "No stored file was deleted" in refused.stderr and "Mend them with 'diva doctor'" in refused.stderr
    blobs.put_bytes("mended", content)
    run_diva("gc", env=env)
    assert (blobs.has(stray["sha256"]), blobs.has(sha256_of("MINE"))) == (False, True)


def test_a_backup_drops_no_file_while_an_index_is_lost_on_both_sides(platform, tmp_path):
    store, folder, (_, index) = platform.store, tmp_path / "backup", waiting_results(platform)
    backups.back_up(store, folder)
    copies = Blobs(folder / "blobs")
    stray = copies.put_bytes("stray", b"nothing names this")
    lose(copies, index)
    content = lose(store.blobs, index)

    assert backups.back_up(store, folder).lost_files == [index["sha256"]]

    assert copies.is_sound(sha256_of("MINE"))
    store.blobs.put_bytes("mended", content)
    assert backups.back_up(store, folder).lost_files == []
    assert not copies.has(stray["sha256"])


def test_a_healthy_backup_warns_of_nothing(platform, tmp_path, caplog):
    waiting_results(platform)
    backups.back_up(platform.store, tmp_path / "backup")
    assert "missing or damaged" not in caplog.text


def test_a_quick_check_reports_a_damaged_index(platform):
    entry, index = waiting_results(platform)
    damage(platform.store.blobs, platform.store.blobs.read(index).decode(), "{")
    assert f"Submissions with lost files: {entry}." in files_finding(platform, quick=True).message


def test_the_doctor_says_whose_files_are_lost(platform):
    blobs, team = platform.store.blobs, platform.user()
    waiting, _ = waiting_results(platform)
    scored = platform.contest().submit(team, "shout")["id"]
    method = team.register(manifest("whisper", "quiet"))
    call = team.until(team.request("POST", method["url"], files={"text": ("a.txt", "Psst")}).json(), "succeeded")
    program = blobs.put_folder("program", {"run.sh": blobs.put_bytes("run.sh", b"a program")})
    with platform.store.write() as session:
        session.get(MethodVersion, session.get(Submission, scored).version_id).fixed_inputs = {"program": program}
        report = session.scalars(sa.select(Score.report)).one()
    lose(blobs, report)
    for text in ("MINE", "a program", "psst"):
        damage(blobs, text, "?")

    finding = files_finding(platform)

    submissions, methods, runs = finding.message.split(" with lost files: ")[1:]
    assert waiting in submissions and scored in submissions
    assert (methods, runs) == (f"{team.name}/shout/1. Runs", f"{call['id']}.")
    assert finding.remedy == "Mend them from a backup that has them: 'diva doctor --backup FOLDER'."
