"""Homes that earlier releases left behind. `python -m tests.operations.stored_homes` adds this release's.

Each archive holds `home/`, made by a real server with no engine, and `facts.json`: its tokens, and what it answered.
"""

import hashlib
import json
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from PIL import Image

from tests.fixtures.contest import zip_of
from tests.fixtures.server import NO_ENGINE, Server, User, eventually
from tests.support import untar

FOLDER = Path(__file__).with_name("homes")
ARCHIVES = sorted(FOLDER.glob("*.tar.gz"))
# Its calls must outlive the release.
SETTINGS = NO_ENGINE | {"DIVA_CALL_RETENTION_DAYS": "36500"}
BOARD = "competitions/words/leaderboards/text-localization"
TRUTH = {"a": "10,10,50,30,ink\n60,10,90,30,quill\n", "b": "5,5,40,25,gloss\n"}
# The first of the two words of `a`, and the one word of `b`.
FOUND = {"a": "10,10,50,30,0.9\n", "b": "5,5,40,25,0.8\n"}


def unpack(archive, folder):
    """Leaves the home in `folder`, and returns the facts."""
    untar(archive, folder)
    return json.loads((folder / "facts.json").read_text())


def check_whole(server, facts):
    """All that was stored is there, its unfinished work ends, and it takes new work."""
    users = {name: User(server, name, token) for name, token in facts["tokens"].items()}
    for name, user in users.items():
        assert user.get("me")["name"] == name
    assert _ranking(users["organizer"]) == facts["ranking"]
    assert users["ink"].get(f"runs/{facts['call']}")["report"]["metrics"] == facts["metrics"]
    for address, sha256 in facts["downloads"].items():
        assert hashlib.sha256(users["organizer"].request("GET", address).content).hexdigest() == sha256

    assert users["ink"].get("evaluators/text-localization")["publish"] == "open-source"

    [entry] = users["ink"].get("competitions/words/submissions")["submissions"]
    [report] = users["ink"].get(f"{entry['url']}/reports")["reports"]
    items = users["ink"].get(f"{entry['url']}/items")["items"]
    assert [item["metrics"] for item in items] == [item["metrics"] for item in report["items"]] != []
    assert users["organizer"].request("GET", entry["url"].replace("/api/", "/")).ok

    queued = users["ink"].until({"url": f"runs/{facts['queued']}"}, "succeeded", "failed")
    assert queued["report"]["metrics"]["ap"] == 1
    _submit(server.user("latecomer"), FOUND)
    scores = {entry["team"]: entry["score"] for entry in users["organizer"].get(BOARD)["entries"]}
    assert scores["latecomer"] == scores["ink"]


def _ranking(user):
    return [{key: entry[key] for key in ("rank", "team", "score", "interval")} for entry in user.get(BOARD)["entries"]]


def _submit(team, answers):
    files = {"results": ("results.zip", zip_of({f"{item}.txt": text for item, text in answers.items()}))}
    reply = team.request("POST", "competitions/words/submissions", data={"task": "text-localization"}, files=files)
    assert reply.ok, reply.text
    ended = team.until(reply.json(), "scored", "rejected", "failed")
    assert ended["status"] == "scored", ended["error"]


def _pair(item):
    return {"truth": ("truth.txt", TRUTH[item]), "prediction": ("prediction.txt", FOUND[item])}


def _add_competition(organizer, folder):
    (folder / "test").mkdir(parents=True)
    for shade, (item, boxes) in enumerate(TRUTH.items()):
        Image.new("L", (100, 40), 200 + shade).save(folder / "test" / f"{item}.jpg")
        (folder / "test" / f"{item}.txt").write_text(boxes)
    sources = [{"files": {"image": "{split}/{item}.jpg", "truth": "{split}/{item}.txt"}}]
    phases = [{"name": "practice", "split": "test", "ways": ["results"]}]
    manifests = [
        {"kind": "dataset", "name": "words", "sources": sources, "public": ["test"]},
        {"kind": "competition", "name": "words", "dataset": "words", "tasks": ["text-localization"], "phases": phases},
    ]
    (folder / "words.yaml").write_text("\n---\n".join(map(json.dumps, manifests)))
    organizer.diva("add", folder / "words.yaml")


def _fill(server):
    server.start()
    organizer, ink, quill = server.user("organizer", organizer=True), server.user("ink"), server.user("quill")
    _add_competition(organizer, server.folder / "dataset")
    for team, answers in (ink, FOUND), (quill, FOUND | {"b": "50,5,90,25,0.8\n"}):
        _submit(team, answers)
    call = ink.call("evaluators/text-localization", _pair("a"))
    eventually(lambda: not any(queue["running"] for queue in organizer.get("status")["queues"]))
    server.stop()

    server.start("--no-worker")
    queued = ink.request("POST", "evaluators/text-localization", files=_pair("b")).json()
    assert queued["status"] == "queued"
    return {
        "tokens": {user.name: user.token for user in (organizer, ink, quill)},
        "ranking": _ranking(organizer),
        "call": call["id"],
        "metrics": call["report"]["metrics"],
        "downloads": {file["url"].partition("/api/")[2]: file["sha256"] for file in call["outputs"].values()},
        "queued": queued["id"],
    }


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def add_this_release():
    archive = FOLDER / f"{version('diva-platform')}.tar.gz"
    if archive.exists():
        raise SystemExit(f"{archive} exists, and a stored home is never made again.")
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch), **SETTINGS)
        try:
            facts = _fill(server)
        finally:
            server.stop()
        (server.folder / "facts.json").write_text(json.dumps(facts, indent=2))
        with tarfile.open(archive, "w:gz") as packed:
            for name in ("home", "facts.json"):
                packed.add(server.folder / name, name, filter=_anonymous)


if __name__ == "__main__":
    add_this_release()
