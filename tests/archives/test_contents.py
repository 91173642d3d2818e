"""What an archive holds, and what it must not."""

import csv
import hashlib
import io
import json
import subprocess

import pytest
import requests
from PIL import Image

from diva_platform.api import archives as api
from diva_platform.files.archive_format import OPTIONS
from diva_platform.manifests.loading import parse
from diva_platform.serializers.archive import items
from diva_platform.store.blobs import DamagedFile
from tests.fixtures.archives import EVERYTHING, as_text, exported, files_of, lines_of, write_folder
from tests.fixtures.contest import Contest, add_toy_dataset
from tests.fixtures.in_process import BY_ITEM

WORDS = {
    "practice": {"p1": "ink", "p2": "quill"},
    "test": {"hidden-a": "vellum", "hidden-b": "gloss"},
    "spare": {"unused-a": "parchment"},
}
SOURCES = [
    {"files": {"text": "{split}/{item}.txt"}, "items": ["p1", "p2", "hidden-a", "hidden-b", "unused-a"]},
    {"files": {"text": "unused-folder/{item}.txt"}, "split": "spare"},
]
DATASET = {"sources": SOURCES, "root": "/home/my-disk", "groups": {"x": "unused-group"}, "licence": "CC BY 4.0"}


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_each_option_gives_away_its_own_secrets_and_no_other(platform):
    organizer, team, cheat = platform.organizer, platform.user("scribes"), platform.user("cheats")
    phases = [
        {"name": "practice", "split": "practice", "ways": ["image", "results"]},
        {"name": "final", "split": "test"},
        {"name": "late", "split": "practice", "results": "on-release"},
    ]
    dataset = DATASET | {"truth": lambda item, word: f"true-{word}", "groups_of": {"hidden-a": "secret-group"}}
    contest = Contest(organizer, BY_ITEM, words=WORDS, dataset=dataset, phases=phases, overall="mean-rank")
    about = {"members": ["=Ada Member"], "affiliations": ["The Institute"], "contact": "ada@example.org"}
    assert team.request("PUT", f"{contest.address}/teams/scribes", json=about).ok
    method = {"name": "entry", "description": "A trade secret."}
    public, _ = (contest.submit(team, "picky", phase=phase, **method) for phase in ("practice", "final"))
    late = contest.submit(team, "whisper", phase="late", name="entry-2")
    withdrawn, banned = (contest.upload(cheat, {"p1": "CRIB", "p2": text}, phase="practice") for text in "ab")
    cheat.post(f"{withdrawn['url']}/withdraw")
    organizer.post(f"{banned['url']}/disqualify", {"reason": "Copied."})
    organizer.post(f"{contest.address}/phases/final/extend", {"closes": "2090-01-01T00:00:00Z", "confirm": True})
    # By each secret, the options that give it away.
    secrets = {
        late["id"]: {"unreleased"},
        "Ada Member": {"members"},
        "QUILL": {"predictions", "hidden_items"},
        "hidden-a": {"hidden_items", "truth"},
        "secret-group": {"hidden_items", "truth", "unreleased"},
        "VELLUM": {"hidden_items"},
        "true-vellum": {"truth"},
        sha256("true-vellum"): {"truth"},
        public["digest"]: {"private_digests"},
        "judge": {"private_digests"},
        "{split}/{item}.txt": {"hidden_items"},
    }
    never = ("ada@example.org", "trade secret", "unused-", "my-disk", "cheats", "CRIB", "image: judge", "secret log")
    secrets |= {secret: set() for secret in never}

    for chosen in [set(), *({name} for name in OPTIONS), set(OPTIONS)]:
        text = as_text(exported(organizer, contest.name, **dict.fromkeys(chosen, True)))
        assert {one for one in secrets if one in text} == {one for one, given in secrets.items() if given & chosen}
        entry = organizer.get("audit", action="export-archive")["entries"][0]
        assert (entry["subject"], entry["details"]) == (contest.name, {name: name in chosen for name in OPTIONS})
        for name, words in OPTIONS.items():
            assert (f"**{words['label']}.** This gives away" in text) == (name in chosen)

    assert "Ada" not in platform.anonymous.request("GET", f"{contest.address}/report.html").text
    files = exported(organizer, contest.name, members=True, predictions=True)
    folder = f"entries/scribes-{public['id'][:8]}"
    assert files[f"{folder}/predictions/answer/p2.txt"] == b"QUILL"
    assert files[f"{folder}/item-scores.csv"].split() == [
        b"item,group,failure,metrics.accuracy",
        b"p1,odd,,0",
        b"p2,even,,0",
    ]
    assert files[f"data/{contest.name}-v1/practice/truth/truth/p1.txt"] == b"true-ink"
    assert list(csv.reader(files["teams.csv"].decode().splitlines()))[1:] == [
        ["scribes", "'=Ada Member", "The Institute"]
    ]
    rankings = [f"leaderboards/final/{name}.{kind}" for name in (BY_ITEM, "overall") for kind in ("json", "csv", "tex")]
    assert [name for name in [*rankings, "report.html"] if b"Ada Member" not in files[name]] == []
    assert parse(files["manifests/competition.yaml"], "")[0].phases[1].closes.year == 2090
    assert b"CC BY 4.0" in files["README.md"] and b"The results of late" in files["README.md"]
    checked = subprocess.run(
        ["sha256sum", "-c", "--strict", "SHA256SUMS"], cwd=write_folder(platform.folder, files), capture_output=True
    )
    assert (checked.returncode, checked.stdout.count(b": OK")) == (0, len(files) - 1)


def test_files_behind_terms_are_left_out_unless_asked_for(platform):
    contest = platform.contest(split="practice", dataset={"terms": "Research only."})
    contest.submit(platform.user(), "shout")
    files = exported(platform.organizer, contest.name)
    assert "QUILL" not in as_text(files) and sha256("QUILL") not in as_text(files)
    assert "p2,even,,1" in as_text(files) and b"Research only." in files["README.md"]
    assert "QUILL" in as_text(exported(platform.organizer, contest.name, hidden_items=True))


def test_only_organizers_export_and_a_host_gets_only_what_it_reads(platform, monkeypatch):
    host, stranger, team = platform.user(host=True), platform.user(host=True), platform.user()
    contest = Contest(platform.organizer, phases=[{"name": "final", "split": "test"}], organizers=[host.name])
    contest.submit(team, "shout")
    address = f"{contest.address}/archive.zip"
    refused = [one.request("GET", address).status_code for one in (platform.anonymous, team, stranger)]
    assert refused == [401, 403, 403]
    assert platform.organizer.get("audit", action="export-archive")["entries"] == []
    files = exported(host, contest.name, **EVERYTHING)
    assert "VELLUM" in as_text(files)
    assert json.loads(files["archive.json"])["entries"][0]["evaluator"]["digest"] is None

    # Until the re-score has finished, the entry's score is on a version that the competition no longer uses.
    add_toy_dataset(platform.organizer, contest.name, truth=lambda item, word: "CORRECTED")
    platform.organizer.post(f"{contest.address}/rescore")
    text = as_text(exported(host, contest.name, **EVERYTHING))
    assert "CORRECTED" in text and "VELLUM" not in text and "may not read that version" in text
    assert "VELLUM" in as_text(exported(platform.organizer, contest.name, **EVERYTHING))

    monkeypatch.setattr(api, "MAX_PER_HOUR", 2)
    assert host.request("GET", address).status_code == 429


def test_a_draft_has_nothing_public(platform):
    manifest = platform.contest().manifest | {"name": "unborn"}
    platform.organizer.post("competitions?draft=true", {"manifest": manifest})
    assert (
        "is a draft" in platform.organizer.diva("archive", "unborn", "-o", platform.folder / "a.zip", fails=True).output
    )
    assert "manifests/competition.yaml" in exported(platform.organizer, "unborn", unreleased=True)


def test_awkward_names_and_folders_get_paths_of_their_own(platform, monkeypatch):
    monkeypatch.setattr(items, "_PAGE", 2)
    words = {name: f"word{number}" for number, name in enumerate(["aux", "Page", "page", "λ", "φ", "a:b?", ".x"])}
    contest = platform.contest(split="practice", words={"practice": words})
    entry = contest.submit(platform.user("team"), "shout")
    files, folder = exported(platform.organizer, contest.name, predictions=True), f"entries/team-{entry['id'][:8]}"
    found = {
        one["item"]: files[f"{folder}/{one['files']['answer']}"] for one in lines_of(files[f"{folder}/items.jsonl"])
    }
    assert found == {name: word.upper().encode() for name, word in words.items()}
    assert len({name.lower() for name in files}) == len(files)
    assert len(files[f"{folder}/item-scores.csv"].splitlines()) == 1 + len(words)

    blobs = platform.store.blobs
    stored = blobs.put_folder("out", {name: blobs.put_bytes("f", name.encode()) for name in ("A/x", "a/x", "a:")})
    paths, content = items._place(blobs, items.PortableNames(), "predictions", "p1", {"crops": stored})
    assert {name: blobs.read(content[path]).decode() for name, path in paths["crops"].items()} == {
        name: name for name in ("A/x", "a/x", "a:")
    }


def test_no_connection_is_held_between_pieces_and_a_broken_stream_is_no_zip(platform, monkeypatch):
    monkeypatch.setattr("diva_platform.files.zip_stream._PIECE_BYTES", 64)
    contest = platform.contest(split="practice")
    contest.submit(platform.user(), "whisper")

    def pieces():
        headers = {"Authorization": f"Bearer {platform.organizer.token}"}
        with platform.app.test_client().get(
            f"/api/{contest.address}/archive.zip?predictions=1", headers=headers
        ) as reply:
            for piece in reply.response:
                assert platform.store.engine.pool.checkedout() == 0
                yield piece

    whole = b"".join(pieces())
    assert "SHA256SUMS" in files_of(whole)
    platform.store.blobs.path(sha256("quill")).unlink()
    sent = []
    with pytest.raises(DamagedFile):
        sent.extend(pieces())
    assert len(sent) > 10 and b"PK\x05\x06" not in b"".join(sent)

    def break_off(*_):
        yield whole[:1000]
        raise requests.exceptions.ChunkedEncodingError

    other, target = platform.contest(), write_folder(platform.folder / "out", {"a.zip": "earlier"}) / "a.zip"
    for content in (break_off, lambda *_: [whole[:-30]]):
        monkeypatch.setattr(requests.Response, "iter_content", content)
        assert "broke off" in platform.organizer.diva("archive", other.name, "-o", target, fails=True).output
        assert [(path.name, path.read_text()) for path in target.parent.iterdir()] == [("a.zip", "earlier")]


def test_the_images_that_the_description_shows_come_along(platform):
    contest = Contest(platform.organizer, description="![A page](figures/shown.png)")
    Image.new("L", (1, 1)).save(image := io.BytesIO(), "PNG")
    for name in ("shown.png", "unused.png"):
        assert platform.organizer.request(
            "POST", f"{contest.address}/images", files={"file": (name, image.getvalue())}
        ).ok
    files = exported(platform.organizer, contest.name)
    assert {name: files[name] for name in files if name.endswith(".png")} == {
        "manifests/images/shown.png": image.getvalue()
    }
