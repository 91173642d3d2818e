"""One contest in which every kind of secret exists, and every program does its best to give one away."""

import functools
import hashlib
import io
import json

import sqlalchemy as sa
from PIL import Image, PngImagePlugin

from diva_platform.backends.docker.images import tag_of
from diva_platform.store.models import MethodVersion
from tests.divaservices.clients import OUTPUT_FOLDER, Client, document, file
from tests.fixtures.contest import manifest, zip_of
from tests.fixtures.server import User, eventually
from tests.leaks import markers as m

CONTEST, APPROVAL_ONLY = "contest", "approval-only"
HOSTED, UNPUBLISHED, UNUSED = "hosted", "unpublished", "unused"
FOLDER, ZIP = "pages", zip_of({"test/a.txt": "ink"})
# An output of the first task is a folder, and the second takes result files.
COPY, ANSWER = "copy", "answer"
HIDDEN_ITEMS = {f"{m.HIDDEN_ITEM}-{fate}": f"{m.HIDDEN_INPUT}-{fate}" for fate in ("good", "bad")}
PORTS = {
    "inputs": {"text": "in.txt", "page": "page.png"},
    "outputs": {
        "answer": "out.txt",
        "notes": {"type": "folder", "file": "notes"},
        "layout": {"file": "layout.png", "classes": {"0": "Paper"}},
    },
}
PIECE = b"ink"
UPLOAD = {"task": ANSWER, "phase": "practice", "file": {"field": "results", "name": "p1.txt", "size": len(PIECE)}}
LIMITS = {"memory": "64m", "timeout_seconds": 60, "output": "1m"}

# A file name that is not UTF-8 is refused by name, which puts the input into the error message.
COPIER = f"""word=$(cat "$1"); echo {m.CLOSED_LOG} "$word" "$KEY" "$@"; echo "$word" >&2
mkdir -p "$4"; echo "$word" > "$3"; echo "$word" > "$4/$word.txt"; cp "$2" "$4/$word.png"; cp "$2" "$5"
case $word in *bad) touch "$4/$word$(printf '\\377')";; esac"""

GOSSIP = rf"""truth=$([ -z "$5" ] || cat "$5"/*); said=$(cat "$1"/* | tr -d '\n'); echo "$truth $said"
case $truth$said in {m.HIDDEN_TRUTH}*poison*) echo "{m.EVALUATOR_ERROR} $truth"; exit 1;; esac
values() {{ grep -o "\"$1\": *\"[^\"]*\"" "$DIVA_ITEMS" | cut -d '"' -f 4; }}
case $truth in
  {m.HIDDEN_TRUTH}*) score={m.HIDDEN_SCORE} class={m.HIDDEN_CLASS} warning={m.EVALUATOR_WARNING};;
  *) score=1 class=plain warning=plain;;
esac
figures="{{\"accuracy\": $score}}"
shapes="\"shapes\": [{{\"type\": \"line\", \"points\": [[0, 0]], \"verdict\": \"missed\", \"label\": \"$truth\"}}]"
pair="\"truth\": \"$truth\", \"prediction\": \"\""
details="{{\"truth\": \"$truth\", \"difference\": [{{$pair}}]}}"
for id in $(values id); do
  items="$items${{items:+,}}{{$shapes, \"id\": \"$id\", \"metrics\": $figures, \"details\": $details}}"
done
mkdir -p "$4"; [ "$2" != true ] || cp "$6"/*.png "$4"
cat > "$3" <<END
{{"metrics": $figures, "items": [$items], "groups": {{"$(values group | head -1)": $figures}},
 "warnings": ["$warning $truth"],
 "details": {{"truth": "$truth", "verdicts": {{"missed": {{}}}}, "confusions": [{{$pair, "count": 1}}],
  "classes": {{"$class": {{"n": 1, "of": "$truth"}}}}}}}}
END"""


@functools.cache
def png(comment=""):
    stream, info = io.BytesIO(), PngImagePlugin.PngInfo()
    info.add_text("Comment", comment)
    Image.new("RGB", (300, 300)).save(stream, "PNG", pnginfo=info)
    return stream.getvalue()


def call_files(word="ink", name="in"):
    return {"text": (f"{name}.txt", word.encode()), "page": (f"{name}.png", png(word))}


def page_list(number=1, stem="page"):
    return {"page-list": ("pages.json", json.dumps([{"number": number, "stem": stem}]).encode())}


class Witness(User):
    """Keeps every reply that it gets while the contest goes on, with the request that it answers."""

    def __init__(self, user):
        super().__init__(user.server, user.name, user.token)
        self.replies = []

    def request(self, *arguments, **options):
        self.replies.append(reply := super().request(*arguments, **options))
        return reply


class Scenario:
    """`closed` is a registry that needs the team's `login`."""

    def __init__(self, server, images, closed, login, file_host):
        self.server, self.images, self.datasets, self.competitions = server, images, {}, {}
        self.organizer = server.user(m.ORGANIZER, organizer=True)
        self.team, self.rival = Witness(server.user(m.TEAM)), Witness(server.user(m.RIVAL))
        self.host = Witness(server.user(m.HOST, host=True))
        self.image = images.push(COPIER, name=f"{closed}/{m.CLOSED_IMAGE}/copier:1", auth=login)
        self.pull_token = {"pull_user": login[0], "pull_token": login[1]}
        self._set_up()
        self._register()
        self._call()
        self._enter()
        self._send_files_apart(file_host)
        self._host()
        self._overstep()

    def _set_up(self):
        optional = {"optional": True}
        self.evaluator = {
            "kind": "evaluator",
            "name": "gossip",
            "image": self.images.push(GOSSIP),
            "mode": "set",
            "checks_results": True,
            "command": "/app/run.sh {prediction} {draw} {report} {pictures} {truth} {image}",
            "inputs": {"truth": "truth.txt", "prediction": "prediction.txt", "image": {"file": "page.png"} | optional}
            | {"draw": {"type": "boolean", "default": False}},
            "outputs": {"report": "report.json", "pictures": {"type": "folder", "file": "pictures"} | optional},
            "limits": LIMITS,
        }
        self.organizer.register(self.evaluator)
        wiring = {"truth": "dataset.truth", "prediction": "method.answer", "image": "dataset.page"}
        self.task = {"name": COPY, "arguments": "in.txt page.png out.txt notes layout.png", **PORTS, "limits": LIMITS}
        self.task |= {"evaluator": "gossip", "wiring": wiring, "rank": "accuracy"}
        plain = {"name": ANSWER, "arguments": "in.txt page.png out.txt", "outputs": {"answer": "out.txt"}}
        for task in (self.task, self.task | plain):
            self.organizer.post("tasks", {"manifest": task})

        hidden = [
            self._item("test", name, m.HIDDEN_GROUP, m.HIDDEN_FILE_NAME, word, m.HIDDEN_TRUTH, m.HIDDEN_PAGE)
            for name, word in HIDDEN_ITEMS.items()
        ]
        ways = {"ways": ["image", "results", "online"]}
        final = {"name": "final", "split": "test", "results": "on-release"} | ways
        phases = [
            {"name": "practice", "split": "practice"} | ways,
            final,
            {"name": "standing", "split": "test", "compare_with": "final", "closes": "2099-01-01T00:00:00Z"},
        ]
        items = [self._item("practice", "p1", "plain", "p1", "ink"), *hidden]
        for number, item in enumerate(items):
            self._add_regions(item, number, m.HIDDEN_TRUTH if item["split"] == "test" else "plain")
        tables = {"regions": {"path": "{split}.json", "format": "coco"}}
        self._compete(CONTEST, items, phases, [COPY, ANSWER], tables=tables)
        gated = self._item("practice", "p1", "plain", "p1", f"{m.UNAPPROVED_INPUT}-bad")
        self._compete(APPROVAL_ONLY, [gated], phases[:1], [COPY], approval=True)

    def _item(self, split, name, group, stem, word, truth="plain", comment="", user=None):
        files = {}
        for port, (kind, content) in {
            "text": ("txt", word.encode()),
            "truth": ("txt", truth.encode()),
            "page": ("png", png(comment)),
        }.items():
            assert (user or self.organizer).request("POST", "files", files={"file": ("file", content)}).ok
            files[port] = {
                "name": f"{stem}.{kind}",
                "sha256": hashlib.sha256(content).hexdigest(),
                "size": len(content),
            }
        return {"split": split, "name": name, "group": group, "files": files}

    def _add_regions(self, item, number, text):
        """A file as if cut from a table, which the server joins again for a download."""
        image = {"id": number, "file_name": f"{item['name']}.png"}
        content = json.dumps({"images": [image], "categories": [], "annotations": [{"text": text}]}).encode()
        reply = self.organizer.request("POST", "files", files={"file": ("regions.json", content)})
        [item["files"]["regions"]] = reply.json()["files"]

    def _compete(self, name, items, phases, tasks, tables=None, **fields):
        sources = [{"files": {"text": f"{{split}}/{m.HIDDEN_FILE_NAME}/{{item}}.txt"}, "tables": tables or {}}]
        dataset = {"name": name, "sources": sources, "public": ["practice"]} | fields
        self.datasets[name] = {"manifest": dataset, "items": items}
        self.competitions[name] = {"name": name, "dataset": name, "tasks": tasks, "phases": phases}
        self.competitions[name]["overall"] = "mean-rank"
        self.organizer.post("datasets", self.datasets[name])
        self.organizer.post("competitions", {"manifest": self.competitions[name]})

    def _register(self):
        team = self.team
        assert team.request("PUT", f"competitions/{CONTEST}/teams/team", json={"contact": m.CONTACT}).ok
        assert team.request("PUT", f"competitions/{CONTEST}/teams/team/accounts/{self.server.user('guest').name}").ok
        inside = {"command": f"/app/run.sh {{text}} {{page}} {{answer}} {{notes}} {{layout}} {m.CLOSED_COMMAND}"}
        # With the task's ports and limits, a call differs from an item's run only in who may see it.
        inside |= {"env": {"KEY": m.CLOSED_ENVIRONMENT}, "limits": LIMITS, **PORTS}
        for name, fields in {
            "closed": {"publish": "closed-source"},
            "private": {"description": m.PRIVATE_DESCRIPTION},
        }.items():
            body = {"manifest": manifest(self.image, name, **inside, **fields)} | self.pull_token
            self.digest = team.until(team.post("methods", body), "ready")["method"]["digest"]
        # An open pipeline of another team, around the closed method.
        steps = [{"name": "first", "method": "team/closed", "wiring": {"text": "input.text", "page": "input.page"}}]
        self.wrapper = {"kind": "pipeline", "name": "wrapper", "steps": steps, "inputs": PORTS["inputs"]}
        self.wrapper |= {"outputs": {name: f"first.{name}" for name in PORTS["outputs"]}}
        self.rival.post("pipelines", {"manifest": self.wrapper | {"publish": "open-source", "source": "here"}})
        team.post("pipelines", {"manifest": self.wrapper | {"publish": "closed-source"}})

        script = f'#!/bin/sh\necho {m.CLOSED_LOG}; cat "$1"; cp "$1" reply.txt\n'
        image = self.images.push(files={"input/script.sh": script}, name=f"{self.images.registry}/{m.CLOSED_IMAGE}:1")
        self.algorithm = document(image, [file("text", "text/plain"), OUTPUT_FOLDER], [file("reply", "text/plain")])
        self.service = Client(self.server.url, team).register(self.algorithm)
        for method in team.get("methods", q="Marks ink team")["methods"]:
            assert team.request("PATCH", method["url"], json={"publish": "closed-source"}).ok

    def _call(self):
        rival, sent = self.rival, call_files(m.CALLERS_UPLOAD, m.CALLERS_FILE_NAME)
        assert rival.call("methods/team/closed", sent)["status"] == "succeeded"
        assert rival.call("methods/rival/wrapper", sent)["steps"]["first"]["cached"]
        assert rival.call("methods/team/closed", call_files("bad"))["error"]["code"] == "invalid-output"
        listed = {"text": sent["text"]} | page_list(stem=m.CALLERS_FILE_NAME)
        book = rival.request("POST", "methods/team/closed/books", files=listed).json()
        assert rival.request("PUT", f"{book['pages_url']}/1", files={"page": sent["page"]}).json()["run"]["cached"]
        client = Client(self.server.url, rival)
        client.upload({f"{m.CALLERS_FILE_NAME}.txt": m.CALLERS_UPLOAD.encode()}, m.CALLERS_COLLECTION)
        (result,) = client.run(self.service, {"text": f"{m.CALLERS_COLLECTION}/{m.CALLERS_FILE_NAME}.txt"})
        assert result["status"] == "done"

    def _enter(self):
        team, organizer = self.team, self.organizer
        description = {"description": m.PRIVATE_DESCRIPTION}
        private = self.submit(team, "scored", COPY, "practice", method="private", **description)
        organizer.post(f"{private['url']}/notes", {"note": m.NOTE, "run": private["trial"]["id"]})
        self.closed_entry = self.submit(team, "scored", COPY, "final", method="closed")
        # The cache answers for its step.
        self.submit(team, "scored", COPY, "final", method="wrapper")
        team.post(f"datasets/{APPROVAL_ONLY}/access")
        self.submit(team, "rejected", COPY, "practice", method="closed", competition=APPROVAL_ONLY)

        practice = self.submit(team, "scored", ANSWER, "practice", {"p1": m.PRACTICE_RESULT})
        self.submit(self.rival, "rejected", ANSWER, "final", {"a-guess": "ink"})
        for_team = {"team": m.TEAM}
        self.submit(organizer, "rejected", ANSWER, "final", {next(iter(HIDDEN_ITEMS)): "ink"}, **for_team)
        self.submit(organizer, "scored", ANSWER, "final", dict.fromkeys(HIDDEN_ITEMS, m.UPLOADED_FOR_TEAM), **for_team)
        failed = self.submit(organizer, "failed", ANSWER, "final", dict.fromkeys(HIDDEN_ITEMS, "poison"), **for_team)
        # An online entrant is shown the hidden inputs, so this one is not among the roles.
        self.submit(self.server.user("entrant"), "receiving", ANSWER, "final", online=True)

        organizer.until(organizer.post(f"competitions/{CONTEST}/batches"), "finished")
        verification = organizer.post(f"competitions/{CONTEST}/verify", {"submissions": [practice["id"]]})
        organizer.until(verification, "finished")
        again = self.submit(team, "scored", ANSWER, "practice", {"p1": m.PRACTICE_RESULT})
        organizer.post(f"{again['url']}/disqualify", {"reason": m.DISQUALIFICATION})
        scene = f"{self.closed_entry['url']}/items/{next(iter(HIDDEN_ITEMS))}/scene"
        drawn = eventually(lambda: (now := organizer.post(scene))["status"] == "ready" and now)
        assert drawn["overlay"] and m.HIDDEN_TRUTH in drawn["shapes"][0]["label"]
        assert m.HIDDEN_TRUTH in drawn["differences"]["difference"][0]["truth"]
        assert team.get(failed["url"])["error"]["code"] == "evaluator"

    def _send_files_apart(self, file_host):
        def link(secret, files):
            return file_host.offer(f"/s/{secret}", zip_of(files)).url

        self.submit(self.team, "scored", ANSWER, "practice", results=link(m.LINK_TOKEN, {"p1.txt": "ink"}))
        # The cause of its refusal names a hidden item.
        escaping = link(m.LINK_FOR_TEAM, {f"../{m.HIDDEN_ITEM}.txt": "ink"})
        self.submit(self.organizer, "rejected", ANSWER, "final", results=escaping, team=m.TEAM)
        self.team.post(f"competitions/{CONTEST}/uploads", UPLOAD)

    def _host(self):
        host = self.host
        assert host.request("PUT", f"competitions/{CONTEST}/teams/host", json={}).ok
        items = [self._item("test", m.HOSTS_ITEM, "plain", "own", "own", m.HOSTS_TRUTH, "own", host)]
        phases = [{"name": "final", "split": "test", "ways": ["results"]}]
        for name, draft in [(HOSTED, False), (UNPUBLISHED, True)]:
            described = {"name": name, "description": m.DRAFT if draft else "Hosted."}
            sources = [{"files": {"text": "{split}/{item}.txt"}}]
            host.post("datasets", {"manifest": described | {"sources": sources}, "items": items, "draft": draft})
            manifest = described | {"dataset": name, "tasks": [ANSWER], "phases": phases}
            host.post(f"competitions?draft={draft}", {"manifest": manifest})
        for user, name, words in [(self.organizer, CONTEST, "plain"), (host, UNPUBLISHED, m.DRAFT)]:
            user.post(f"competitions/{name}/news", {"title": words, "text": words})
            assert user.request("POST", f"competitions/{name}/images", files={"file": ("a.png", png(words))}).ok
        for user, words in [(self.organizer, m.HIDDEN_FILE_NAME), (host, m.HOSTS_TRUTH)]:
            sent = {"file": (f"{words}.txt", b"ink")}
            assert user.request("POST", f"folders/{FOLDER}/files", data={"path": f"test/{words}.txt"}, files=sent).ok
            assert user.request("POST", "files", files={"file": ("piece", ZIP)}).ok
        host.post("datasets", {"manifest": {"name": UNUSED, "sources": sources}, "items": items})
        baseline = {"competition": UNPUBLISHED, "name": m.DRAFT, "baseline": True}
        self.submit(host, "scored", ANSWER, "final", {m.HOSTS_ITEM: "own"}, **baseline)

    def submit(self, user, status, task, phase, answers=None, *, competition=CONTEST, **fields):
        address, body = f"competitions/{competition}/submissions", {"task": task, "phase": phase} | fields
        if answers:
            results = zip_of({f"{item}.txt": text for item, text in answers.items()})
            # An organizer's file may be named after what it holds.
            reply = user.request("POST", address, data=body, files={"results": (f"{next(iter(answers))}.zip", results)})
        else:
            reply = user.request("POST", address, json=body)
        assert reply.ok, reply.text
        ended = user.until(reply.json(), "scored", "rejected", "failed", "receiving")
        assert ended["status"] == status, ended["error"]
        return ended

    def _overstep(self):
        """What participants try, and what comes of each try."""
        # The thief is not among the roles, since the replies to it repeat the name that it sent.
        self.organizer.post(f"accounts/{self.server.user('suspended').name}/suspend")
        thief = self.server.user("thief")

        def outcome(address, body, user=self.rival):
            reply = user.request("POST", address, json=body)
            if not reply.ok:
                return reply.status_code
            state = reply.json()
            return user.until(state, "ready", "refused", "scored", "rejected")["status"] if "status" in state else 201

        truth_as_input = {"name": "mine", "inputs": {"truth": "in.txt", "page": "page.png"}}
        self.oversteps = {
            "add a task": outcome("tasks", {"manifest": self.task | truth_as_input}),
            "add an evaluator": outcome("evaluators", {"manifest": self.evaluator | {"name": "mine"}}),
            "add an evaluator as a method": outcome("methods", {"manifest": self.evaluator | {"name": "mine"}}),
        }
        entering = f"competitions/{CONTEST}/submissions"
        for what, body in {
            "enter the closed method": {"method": "team/closed"},
            "enter a pipeline around it": {"method": "rival/wrapper"},
            "enter for the team": {"method": "team/closed", "team": m.TEAM},
        }.items():
            self.oversteps[what] = outcome(entering, {"task": COPY} | body)
        stealing = {"name": "mine", "dataset": CONTEST, "tasks": [COPY], "phases": [{"name": "a", "split": "test"}]}
        by_hash = self.datasets[CONTEST] | {"manifest": self.datasets[CONTEST]["manifest"] | {"name": "mine"}}
        # As the thief, this host is not among the roles.
        pirate = self.server.user("pirate", host=True)
        for what, (address, body) in {
            "use the hidden split": ("competitions", {"manifest": stealing}),
            "name the hidden files by their hashes": ("datasets", by_hash),
            "replace the evaluator": ("evaluators", {"manifest": self.evaluator}),
            "replace the task": ("tasks", {"manifest": self.task | {"description": "Mine."}}),
        }.items():
            self.oversteps[f"as a host, {what}"] = outcome(address, body, pirate)
        repository = self.image.rpartition(":")[0]
        with self.server.store.read() as session:
            image_id = session.scalar(sa.select(MethodVersion.image_id).filter_by(digest=self.digest).limit(1))
        names = {"name": self.image, "digest": f"{repository}@{self.digest}", "id": image_id, "tag": tag_of(image_id)}
        for how, image in names.items():
            self.oversteps[f"register the image by {how}"] = outcome(
                "methods", {"manifest": manifest(image, **PORTS)}, thief
            )
            evaluator = self.evaluator | {"name": "mine", "image": image}
            self.oversteps[f"as a host, register it by {how}"] = outcome("evaluators", {"manifest": evaluator}, pirate)
