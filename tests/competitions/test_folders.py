"""Making and correcting a dataset from an uploaded folder."""

import pytest

from tests.fixtures.contest import Contest, zip_of
from tests.fixtures.in_process import BY_ITEM

FILES = {
    f"{split}/p{n}{mark}.txt": f"{split} {n}{mark}"
    for split in ("train", "test")
    for n in (1, 2)
    for mark in ("", "_gt")
}


def send(user, files, folder="f"):
    parts = [("file", ("file", content)) for content in files.values()]
    return user.request("POST", f"folders/{folder}/files", files=parts, data={"path": list(files)})


def send_zip(user, content, name="data.zip"):
    pieces = [("file", ("piece", piece)) for piece in (content[:50], content[50:])]
    hashes = [file["sha256"] for file in user.request("POST", "files", files=pieces).json()["files"]]
    return user.request("POST", "folders/f/zip", json={"name": name, "pieces": hashes})


def preview(user, manifest=None, **body):
    wishes = {"manifest": manifest or {"name": "words"}, "guess": not manifest, "tasks": [BY_ITEM]}
    return user.post("folders/f/preview", wishes | body)


def make(user, files=FILES, **fields):
    assert send(user, files).ok
    return user.post("folders/f/dataset", {"manifest": preview(user)["manifest"] | fields})


def truth(user, dataset, split):
    items = user.get(f"datasets/{dataset}/splits/{split}/items")["items"]
    return {item["name"]: user.request("GET", item["files"]["truth"]["url"]).text for item in items}


def correct(user, files, dataset="words", **body):
    user.request("DELETE", "folders/c")
    assert send(user, files, "c").ok
    return user.post("folders/c/correction", {"dataset": dataset} | body)


@pytest.fixture
def host(platform):
    return platform.user(host=True)


def test_a_zip_gives_the_dataset_that_diva_add_gives(platform, host, tmp_path):
    junk = {"__MACOSX/My data/._p1.txt": "", "My data/.DS_Store": "", "My data/notes.md": "mine"}
    assert send_zip(host, zip_of({f"My data/{path}": text for path, text in FILES.items()} | junk)).ok
    found = preview(host)
    assert (found["unmatched"]["first"], found["problems"]["total"]) == (["notes.md"], 0)
    added = host.post("folders/f/dataset", {"manifest": found["manifest"]})
    assert [(one["name"], one["visibility"]) for one in added["splits"]] == [("test", "hidden"), ("train", "hidden")]
    assert host.get("folders/f")["files"] == 0
    assert platform.anonymous.request("GET", "datasets/words").status_code == 404

    for path, text in FILES.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    (tmp_path / "d.yaml").write_text(host.diva("dataset", "manifest", "words").stdout)
    assert host.diva_json("add", "--draft", tmp_path / "d.yaml")["version"] == 1


def test_what_is_missing_is_named_and_can_be_sent_afterwards(host):
    send(host, {f"top/{path}": text for path, text in FILES.items() if path != "test/p2_gt.txt"})
    found = preview(host)
    assert found["problems"]["first"] == ["test/p2 lacks its truth: test/p2_gt.txt"]
    assert "test/p2 lacks" in host.request("POST", "folders/f/dataset", json={"manifest": found["manifest"]}).text
    send(host, {"test/p2_gt.txt": "late"})
    host.post("folders/f/dataset", {"manifest": found["manifest"]})
    assert truth(host, "words", "test") == {"p1": "test 1_gt", "p2": "late"}


def test_accents_from_macos_and_from_elsewhere_make_one_item(host):
    apart, whole = "e\u0301", "\xe9"
    send(host, {f"test/{apart}t{apart}/{apart}.txt": "old", f"test/{apart}t{apart}/{apart}_gt.txt": "old"})
    send(host, {f"test/{whole}t{whole}/{whole}_gt.txt": "new", f"test/{whole}t{whole}/{whole}2_gt.txt": "two"})
    make(host, {f"test/{apart}t{apart}/{apart}2.txt": "2"})
    assert sorted(truth(host, "words", "test").values()) == ["new", "two"]
    assert correct(host, {f"{whole}_gt.txt": "1", f"{apart}2_gt.txt": "2"})["changed"] == 2


def test_a_missing_file_is_taken_without_its_folder_if_one_place_fits(host):
    late = ("test/p1_gt.txt", "train/p1_gt.txt", "test/p2_gt.txt")
    send(host, {f"top/{path}": text for path, text in FILES.items() if path not in late})
    manifest = {
        "name": "words",
        "sources": [{"files": {"text": "{split}/{item}.txt", "truth": "{split}/{item}_gt.txt"}}],
    }
    send(host, {"p1_gt.txt": "whose?", "P2_gt.TXT": "late"})
    found = preview(host, manifest)
    assert found["unmatched"]["first"] == ["p1_gt.txt"]
    assert found["warnings"][0] == "P2_gt.TXT is taken as test/p2_gt.txt."
    send(host, {path: FILES[path] for path in late[:2]})
    host.post("folders/f/dataset", {"manifest": manifest})
    assert truth(host, "words", "test") == {"p1": "test 1_gt", "p2": "late"}


def test_a_flat_folder_is_divided(host):
    send(host, {f"p{n}{mark}.txt": f"{n}{mark}" for n in range(10) for mark in ("", "_gt")})
    found = preview(host, preview(host)["manifest"], divide={"split": "test", "into": "training", "percent": 30})
    assert {one["name"]: one["items"] for one in found["splits"]} == {"test": 7, "training": 3}
    assert found["problems"]["total"] == found["unmatched"]["total"] == 0


def test_a_later_version_keeps_the_files_and_the_corrections(host):
    make(host)
    correct(host, {"test/p1_gt.txt": "mended"})
    manifest = host.get("datasets/words/manifest")["manifest"] | {"public": ["train"]}
    send(host, {"extra/p1.txt": "a", "extra/p1_gt.txt": "A"})
    for stale, cause in ((0, "already a dataset"), (1, "has changed since version 1")):
        assert cause in host.request("POST", "folders/f/dataset", json={"manifest": manifest, "based_on": stale}).text
    added = host.post("folders/f/dataset", {"manifest": manifest, "based_on": 2})
    assert [one["name"] for one in added["splits"]] == ["extra", "test", "train"]
    assert truth(host, "words", "test")["p1"] == "mended"


def test_a_correction_says_what_it_changes_and_what_it_cannot_place(host):
    make(host, FILES | {"train/p3.txt": "3", "train/p3_gt.txt": "three"})
    files = {"fixed/TEST/p1_gt.txt": "new", "train/p2_gt.txt": FILES["train/p2_gt.txt"], "p1_gt.txt": "?"}
    plan = correct(host, files | {"test/p3_gt.txt": "hidden", "p9_gt.txt": ""}, dry_run=True)
    assert plan["changes"] == [{"split": "test", "item": "p1", "file": "truth", "source": "fixed/TEST/p1_gt.txt"}]
    assert (plan["unchanged"], plan["dataset"]) == (1, None)
    assert [line.partition(":")[0] for line in plan["unmatched"]["first"]] == [
        "p1_gt.txt",
        "p9_gt.txt",
        "test/p3_gt.txt",
    ]
    assert host.get("datasets/words")["version"] == 1


def test_a_damaged_file_corrects_nothing(host):
    send(host, {"a.txt": "a", "a.xml": "<a/>", "b.txt": "b", "b.xml": "<b/>"})
    source = {"split": "test", "files": {"text": "{item}.txt", "truth": "{item}.xml"}}
    host.post("folders/f/dataset", {"manifest": {"name": "words", "sources": [source]}})
    plan = correct(host, {"a.xml": "<cut", "b.xml": "<bee/>"})
    assert plan["unmatched"]["first"][0].startswith("a.xml is not a valid XML file")
    assert truth(host, "words", "test") == {"a": "<a/>", "b": "<bee/>"}


def test_a_corrected_table_changes_only_its_rows(host):
    send(host, {"test/a.txt": "a", "test/b.txt": "b", "answers.txt": "a A\nb B\n"})
    source = {
        "split": "test",
        "files": {"text": "test/{item}.txt"},
        "tables": {"truth": {"path": "answers.txt", "format": "lines"}},
    }
    host.post("folders/f/dataset", {"manifest": {"name": "words", "sources": [source]}})
    plan = correct(host, {"answers.txt": "\ufeffa A\r\nb Bee\r\nc C\r\n"})
    assert (plan["changed"], plan["unmatched"]["first"]) == (1, ["answers.txt, line 3: test has no item c."])
    assert truth(host, "words", "test") == {"a": "A\n", "b": "Bee\n"}


def test_a_dataset_that_a_client_scanned_is_corrected_and_scored_again(platform):
    organizer, contest = platform.organizer, platform.contest(words={"test": {"p1": "ink", "p2": "quill"}})
    contest.upload(platform.user(), {"p1": "INK", "p2": "PEN"})
    assert correct(organizer, {"truth/p2.txt": "PEN"}, contest.name)["dataset"]["version"] == 2
    (entry,) = organizer.until(organizer.post(f"{contest.address}/rescore"), "finished")["submissions"]
    assert [(move["before"], move["after"]) for move in entry["comparison"]["rankings"]] == [(0.5, 1)]

    manifest = organizer.get(f"datasets/{contest.name}/manifest")["manifest"]
    assert organizer.post("folders/f/dataset", {"manifest": manifest | {"terms": "Cite."}, "based_on": 2})["terms"]
    remapped = manifest | {"sources": [{"files": {"text": "{split}/{item}"}}]}
    assert "upload the whole folder" in preview(organizer, remapped, based_on=3)["problems"]["first"][0]


def test_folders_and_datasets_are_their_owners_alone(platform, host):
    other, contest = platform.user(host=True), Contest(platform.organizer, BY_ITEM)
    pieces = [host.request("POST", "files", files={"file": ("z", zip_of(FILES))}).json()["files"][0]["sha256"]]
    send(host, FILES)
    assert other.get("folders/f")["files"] == 0
    assert "not been uploaded" in other.request("POST", "folders/f/zip", json={"name": "z", "pieces": pieces}).text
    assert send(platform.user(), FILES).status_code == 403
    for method, address, body in [
        ("POST", "folders/f/preview", {"manifest": {"name": contest.name}, "guess": True, "based_on": 1}),
        ("POST", "folders/f/correction", {"dataset": contest.name, "dry_run": True}),
        ("GET", f"datasets/{contest.name}/manifest.yaml", None),
        ("DELETE", f"datasets/{contest.name}", None),
    ]:
        assert host.request(method, address, json=body).status_code == 403


def test_bad_uploads_get_their_cause(platform, host):
    assert "cannot be a file's path" in send(host, {"../a.txt": ""}).text
    assert "cannot be read as a ZIP" in send_zip(host, b"no zip" * 20).text
    assert host.get("storage")["used_bytes"] == 0
    send(host, {"data.tar.gz": "packed"})
    assert "data.tar.gz was not unpacked" in preview(host)["warnings"][0]
    send(host, FILES)
    manifest = {"name": "words", "sources": [{"files": {"text": "{split}*{a}*{item}"}}]}
    assert "too many placeholders" in host.request("POST", "folders/f/preview", json={"manifest": manifest}).text
    platform.wait(hours=25)
    assert host.get("folders/f")["files"] == 0


def test_deleting_frees_a_hosts_storage_but_cannot_fill_the_disk(make_platform):
    host = make_platform(max_host_storage_gb=20_000 / 2**30).user(host=True)

    def large(letter):
        return {"p.txt": letter * 17_000, "p_gt.txt": letter}

    for letter in "abc":
        make(host, large(letter))
        assert 18_001 < host.diva_json("dataset", "storage")["used_bytes"] < 18_500
        assert "would exceed the limit" in send(host, large("x")).text
        host.diva("dataset", "delete", "words")
        assert host.get("storage")["used_bytes"] == 0
    assert "Try again tomorrow" in send(host, large("d")).text


def test_zips_that_are_named_like_splits_do_not_overwrite_each_other(host):
    for name in ("Train.zip", "test.zip", "a.zip", "b.zip"):
        assert send_zip(host, zip_of({"p1.txt": name, "p1_gt.txt": name}), name).ok
        if name == "test.zip":
            assert [one["name"].lower() for one in preview(host)["splits"]] == ["test", "train"]
            assert host.get("folders/f")["replaced"] == 0
    assert host.get("folders/f")["replaced"] == 2


def test_incomplete_items_can_be_left_out(host):
    send(host, {path: text for path, text in FILES.items() if path != "test/p1_gt.txt"})
    assert preview(host)["incomplete"] == 1
    added = host.post("folders/f/dataset", {"manifest": preview(host, leave_out_incomplete=True)["manifest"]})
    assert [sorted(truth(host, added["name"], split)) for split in ("train", "test")] == [["p1", "p2"], ["p2"]]
