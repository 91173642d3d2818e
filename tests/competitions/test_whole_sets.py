"""One file for a whole split, as truth and as results."""

import io
import json
import tarfile

import pytest

from diva_platform.competitions import trials
from diva_platform.store.models import Submission
from tests.competitions.test_folders import correct, preview, send
from tests.fixtures.archives import files_of
from tests.fixtures.contest import Contest, zip_of
from tests.fixtures.in_process import BY_ITEM
from tests.fixtures.page_images import picture

BOX = {"category_id": 1, "bbox": [1, 2, 3, 4]}
SECRET = 7.654321


def truth(ids):
    images = [{"id": one, "file_name": f"scans/{name}.png", "width": 9, "height": 9} for name, one in ids.items()]
    found = [BOX | {"id": one, "image_id": one, "area": SECRET} for one in ids.values()]
    return json.dumps({"images": images, "annotations": found, "categories": [{"id": 1, "name": "text"}]})


@pytest.fixture
def upload(platform):
    """The ids cross the pictures' names, so that pairing by name would be wrong."""
    organizer = platform.organizer
    ports = {"inputs": {"image": "in.png"}, "outputs": {"answer": "out.json"}, "arguments": "in.png out.json"}
    judge = {"inputs": {"truth": "truth.json", "prediction": "prediction.json"}}
    task = platform.add_task("regions", judge=judge, results={"format": "coco"}, **ports)
    files = {f"images/{name}.png": picture() for name in ("1", "2", "a.b")}
    assert send(organizer, files | {"instances_test.json": truth({"1": 2, "2": 1, "a.b": 30})}).ok
    manifest = preview(organizer, tasks=[task])["manifest"] | {"inputs_public": ["test"]}
    organizer.post("folders/f/dataset", {"manifest": manifest})
    phases = [{"name": "only", "split": "test", "ways": ["results"], "run": "by-organizer"}]
    organizer.post("competitions", {"manifest": {"name": "c", "dataset": "words", "tasks": [task], "phases": phases}})

    def upload(files):
        parts = [("results", (name, json.dumps(content))) for name, content in files.items()]
        entry = organizer.request("POST", "competitions/c/submissions", files=parts, data={"task": task}).json()
        platform.work()
        with platform.store.read() as session:
            index = session.get_one(Submission, entry["id"]).results
        outputs = platform.store.blobs.read_json(index) if index else {}
        found = {item: len(platform.store.blobs.read_json(own["answer"])) for item, own in outputs.items()}
        return found or organizer.get(entry["url"])["error"]["details"]

    return upload


def found_in(*ids):
    return [BOX | {"image_id": one, "score": 0.5} for one in ids]


def test_results_find_their_items_by_the_ids_of_the_truth(platform, upload):
    assert upload({"run.json": found_in(2, 30, 2)}) == {"1": 2, "2": 0, "a.b": 1}
    assert upload({"run.json": []}) == {"1": 0, "2": 0, "a.b": 0}
    page = [BOX | {"score": 0.5}]
    assert upload({"1.json": page, "2.json": [], "a.b.json": page * 2}) == {"1": 1, "2": 0, "a.b": 2}
    [problem] = upload({"run.json": found_in(2, 31)})
    assert problem.startswith("unknown: 31 (run.json")

    assert correct(platform.organizer, {"instances_test.json": truth({"1": 5, "2": 6, "a.b": 30})})["changed"] == 2
    platform.organizer.post("competitions/c/rescore", {})
    assert upload({"run.json": found_in(6)}) == {"1": 0, "2": 1, "a.b": 0}


@pytest.mark.usefixtures("upload")
def test_participants_get_the_ids_and_classes_but_no_annotation(platform, tmp_path):
    team = platform.user()
    team.diva("download", "words", "-o", tmp_path / "got")
    listing = json.loads(text := (tmp_path / "got/test/truth-items.json").read_text())
    assert {one["file_name"]: one["id"] for one in listing["images"]} == {"1.png": 2, "2.png": 1, "a.b.png": 30}
    assert listing["categories"] == [{"id": 1, "name": "text"}]
    zipped = files_of(team.request("GET", "datasets/words/1/files.zip").content)
    assert text.encode() in zipped.values()
    assert not any(str(SECRET).encode() in content for content in zipped.values())
    assert team.request("GET", whole := "datasets/words/1/splits/test/tables/truth.json").status_code == 404
    assert [one["area"] for one in platform.organizer.get(whole)["annotations"]] == [SECRET] * 3


def submit(contest, team, name, content, **options):
    (path := contest.organizer.server.folder / name).write_bytes(content)
    return team.diva("submit", contest.name, contest.task, "--results", path, "--wait", **options)


@pytest.mark.parametrize("is_hidden", [False, True])
def test_a_log_beside_a_tar_of_results_is_a_warning(platform, is_hidden):
    contest = platform.contest(BY_ITEM, dataset={"inputs_public": [] if is_hidden else ["test"]})
    files = {"t1.txt": b"VELLUM", "t2.txt": b"GLOSS", "t3.txt": b"RUBRIC", "log.txt": b"", "log_t9.txt": b""}
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    said = submit(contest, team := platform.user(), "run.tar.gz", packed.getvalue()).stderr
    assert "log.txt" in said and ("log_t9" in said) != is_hidden
    [entry] = team.get(f"{contest.address}/submissions")["submissions"]
    assert entry["score"]["score"] == 1
    assert "log.txt" in team.request("GET", entry["url"].replace("/api/", "/")).text


@pytest.mark.parametrize("is_hidden", [False, True])
def test_the_warnings_of_a_check_name_no_hidden_item(platform, monkeypatch, is_hidden):
    monkeypatch.setattr(trials, "warnings", lambda blobs, run: ["t2: It is odd."])
    contest = platform.contest(dataset={"inputs_public": [] if is_hidden else ["test"]})
    entry = contest.upload(platform.user(), {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"})
    [warning] = entry["warnings"]
    assert ("t2" in warning) != is_hidden
    assert "t2: It is odd." in platform.organizer.get(entry["url"])["warnings"]


def test_results_that_fit_nothing_are_refused_with_what_was_expected(platform):
    contest, team = Contest(platform.organizer, BY_ITEM), platform.user()
    assert "Excel workbook" in submit(contest, team, "r.xlsx", zip_of({"xl/workbook.xml": ""}), fails=True).stderr
    said = submit(contest, team, "r.zip", zip_of({"log.txt": "", "all.csv": ""}), fails=True).stderr
    assert "The task takes: One .txt file for each item" in said
