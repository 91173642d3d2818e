"""What the viewer is given: an organizer's shapes, who may see them, and the names and colours of labels."""

import io
import json
import re
from pathlib import Path

import pytest
from PIL import Image

from diva_platform.backends.base import Outcome
from diva_platform.errors import Invalid
from diva_platform.manifests import bundled
from diva_platform.manifests.loading import from_json, to_json
from tests.fixtures.contest import TEXT, manifest, zip_of

SECRET = "the truth's own word"
MISSED = {"type": "box", "points": [[1, 2], [30, 40]], "verdict": "missed", "label": SECRET, "figures": {"iou": 0.25}}
CLASSES = {"1": "Background", "2": "Comment", "4": "Decoration", "8": "Main text"}
LAYOUT = {"file": "out.png", "classes": CLASSES}


@pytest.fixture
def programs(platform, monkeypatch):
    """Maps an image's name to a function that stands in for it, and is given the program."""
    own, backend = {}, platform.machine.backend
    usual = backend._run

    def run(program):
        if (name := program.image_id.partition(":")[0]) not in own:
            return usual(program)
        own[name](program)
        return Outcome(None, exit_status=0)

    monkeypatch.setattr(backend, "_run", run)
    return own


@pytest.fixture
def drawing_contest(platform, programs):
    """A contest on the public split, whose evaluator gives these shapes when it is asked to draw."""

    def make(shapes, mode="item", task=None, *, is_cut=False, **options):
        def judge(program):
            report = {"metrics": {"accuracy": 0.5}}
            drawn = {"shapes": shapes, "size": [100, 50], "shapes_cut": is_cut} if program.command[-1] == "true" else {}
            if mode == "set":
                listed = json.loads(Path(program.env["DIVA_ITEMS"]).read_text())["items"]
                report["items"] = [{"id": item["id"]} | report | drawn for item in listed]
            else:
                report |= drawn
            report["details"] = {"verdicts": {"missed": {"meaning": "Missed word"}}}
            report["warnings"] = ["Some shapes of the truth overlap."]
            Path(program.command[-2]).write_text(json.dumps(report))

        programs["drawer"] = judge
        inputs = {"truth": "truth.txt", "prediction": "prediction.txt", "draw": {"type": "boolean", "default": False}}
        command = "run truth.txt prediction.txt report.json {draw}"
        own = {"image": "drawer", "mode": mode, "inputs": inputs, "command": command}
        return platform.contest(platform.add_task("drawn", judge=own, **task or {}), split="practice", **options)

    return make


def scene_of(platform, user, entry):
    user.post(address := f"{entry['url']}/items/p1/scene")
    platform.work()
    return user.get(address)


@pytest.mark.parametrize("mode", ["item", "set"])
def test_any_evaluator_can_give_shapes_and_a_malformed_one_gives_a_note(platform, drawing_contest, mode):
    entry = drawing_contest([MISSED, {"type": "box"}], mode).submit(platform.user(), "shout")
    scene = scene_of(platform, platform.anonymous, entry)
    assert (scene["status"], scene["shapes"], scene["size"]) == ("ready", [MISSED], [100, 50])
    assert [(verdict["meaning"], verdict["count"]) for verdict in scene["verdicts"]] == [("Missed word", 1)]
    assert scene["notes"][0].startswith("1 of 2 shapes cannot be shown.")


@pytest.mark.parametrize("mode", ["item", "set"])
@pytest.mark.parametrize("is_cut", [True, False])
def test_a_note_tells_when_the_evaluator_has_cut_the_shapes(platform, drawing_contest, mode, is_cut):
    entry = drawing_contest([MISSED], mode, is_cut=is_cut).submit(platform.user(), "shout")
    notes = scene_of(platform, platform.anonymous, entry)["notes"]
    assert notes == ["The evaluator has listed only some of this item's shapes."] * is_cut


def test_shapes_need_the_datasets_terms_even_where_every_scoring_draws(platform, drawing_contest):
    contest = drawing_contest([MISSED], "set", {"options": {"draw": True}}, dataset={"terms": "For research."})
    team, stranger = platform.user(), platform.user()
    team.post(f"datasets/{contest.name}/access")
    entry = contest.submit(team, "shout")
    for user in (platform.anonymous, stranger):
        scene = scene_of(platform, user, entry)
        assert scene["shapes"] == [] and scene["terms_url"].endswith(f"/api/datasets/{contest.name}")
        assert scene["notes"] == [f"To see the shapes of its errors, you need access to the dataset {contest.name}."]
        addresses = [entry["url"], f"{entry['url']}/items", f"{entry['url']}/items/p1".replace("/api/", "/")]
        addresses += [f"runs/{run.id}/{part}" for run in platform.runs() for part in ("scene", "outputs/report")]
        assert not any("own word" in user.request("GET", address).text for address in addresses)
    stranger.post(f"datasets/{contest.name}/access")
    scene = scene_of(platform, stranger, entry)
    assert scene["shapes"] == [MISSED] and "terms_url" not in scene


def test_each_item_of_a_call_is_shown_over_its_own_page(platform, programs):
    def picture(width):
        Image.new("RGB", (width, 10), "white").save(content := io.BytesIO(), "PNG")
        return content.getvalue()

    items = [{"id": "lost"}, *({"id": name, "shapes": [MISSED | {"label": name}]} for name in ("p1", "p2", "p3"))]
    report = json.dumps({"metrics": {"f": 1}, "items": items, "details": {"verdicts": {"missed": {}}}})
    programs["drawer"] = lambda program: Path(program.command[-2]).write_text(report)
    inputs = {"image": {"file": "page.png", "formats": ["zip"]}, "draw": {"type": "boolean", "default": False}}
    own = {"kind": "evaluator", "name": "drawer", "image": "drawer", "mode": "set", "inputs": inputs}
    user = platform.organizer
    evaluator = user.register(own | {"command": "run {image} {report} {draw}"})
    pages = {"scans/p1.png": picture(20), "scans/p2.png": picture(30), "scans/p3.png": b"no picture"}
    address = user.call(evaluator["url"], {"image": ("pages.zip", zip_of(pages))})["url"] + "/scene"
    for query, name, width in [("", "p1", 20), ("?item=2", "p2", 30)]:
        scene = user.get(address + query)
        assert (scene["shapes"][0]["label"], scene["page"]["width"]) == (name, width)
        tile = user.request("GET", scene["page"]["tiles"].format(level=0, x=0, y=0)).content
        assert Image.open(io.BytesIO(tile)).getchannel("A").getbbox() == (0, 0, width, 10)
    damaged = user.get(f"{address}?item=3")
    assert (damaged["page"], len(damaged["shapes"]), len(damaged["notes"])) == (None, 1, 1)
    assert user.get(f"{address}?item=0")["notes"] == ["The evaluator drew nothing for this item."]
    assert [user.request("GET", f"{address}?item={item}").status_code for item in (4, -1, "p1")] == [404, 422, 422]


def test_entries_of_one_name_differ_in_the_selector_and_the_heading(platform):
    contest, team = platform.contest(split="practice"), platform.user()
    entries = [contest.submit(team, image, name="net") for image in ("shout", "whisper")]
    entries += [contest.upload(team, {"p1": word, "p2": word}, name="files") for word in ("INK", "QUILL")]
    headings = []
    for entry in entries:
        page = team.request("GET", f"{entry['url']}/items/p1".replace("/api/", "/")).text
        options = re.findall(r"<option[^>]*>(.*?)</option>", page)
        assert len(set(options)) == 4
        assert f"← {options[0]}</a>" in page
        headings.append(options[0])
    assert set(headings) == set(options)


@pytest.fixture
def labeller(programs):
    def label(program):
        image = Image.new("RGB", (6, 1), (0, 0, 1))
        image.putdata([(0, 0, value) for value in (8, 8, 8, 6, 14, 1)])
        image.save(program.command[-1], "PNG")

    programs["labeller"] = label


def coloured_pixels(user, copy):
    reply = user.request("GET", copy["url"])
    assert reply.headers["Content-Disposition"] == f"attachment; filename={copy['name']}"
    image = Image.open(io.BytesIO(reply.content))
    # The labels 6, 8, 14 and 1.
    return ["#" + bytes(image.getpixel((x, 0))).hex() for x in (3, 0, 4, 5)]


def test_a_call_names_its_labels_and_offers_them_in_colour(platform, labeller):
    team = platform.user()
    method = team.register(manifest("labeller", outputs={"layout": LAYOUT}))
    assert method["outputs"]["layout"]["classes"] == CLASSES
    scene = team.get(f"{team.call(method['url'], TEXT)['url']}/scene")
    legend = {entry["meaning"]: entry["colour"] for entry in scene["overlay"]["legend"]}
    assert list(legend) == ["Comment + Decoration", "Main text", "Comment + Decoration + Main text"]
    [copy] = scene["coloured"]
    assert copy["name"] == "page-layout-coloured.png"
    assert coloured_pixels(team, copy) == [*legend.values(), "#ffffff"]
    assert platform.user().request("GET", copy["url"]).status_code == 404


def test_an_entry_inherits_its_tasks_classes_and_only_its_team_gets_the_copy(platform, programs, labeller):
    programs["lenient"] = lambda program: Path(program.command[-1]).write_text('{"metrics": {"accuracy": 1}}')
    judge = {"image": "lenient", "inputs": {"truth": "truth.txt", "prediction": "prediction.png"}}
    task = platform.add_task("labels", judge=judge, arguments="in.txt out.png", outputs={"answer": LAYOUT})
    team = platform.user()
    method = team.register(manifest("labeller", task=task, outputs={"answer": "out.png"}))
    assert method["outputs"]["answer"]["classes"] == CLASSES
    entry = platform.contest(task, split="practice").submit(team, method=method["full_name"])
    [copy] = scene_of(platform, team, entry)["coloured"]
    assert (copy["name"], coloured_pixels(team, copy)[-1]) == ("p1-answer-coloured.png", "#ffffff")
    assert scene_of(platform, platform.anonymous, entry)["coloured"] == []
    assert platform.anonymous.request("GET", copy["url"]).status_code == 404


def test_a_method_that_is_older_than_its_tasks_classes_gets_them_too(platform, labeller):
    judge = {"inputs": {"truth": "truth.txt", "prediction": "prediction.png"}}
    task = platform.add_task("labels", judge=judge, arguments="in.txt out.png", outputs={"answer": "out.png"})
    team = platform.user()
    run = team.call(team.register(manifest("labeller", task=task, outputs={"answer": "out.png"}))["url"], TEXT)
    platform.add_task("labels", judge=judge, arguments="in.txt out.png", outputs={"answer": LAYOUT})
    assert "Main text" in [entry["meaning"] for entry in team.get(f"{run['url']}/scene")["overlay"]["legend"]]


@pytest.mark.parametrize(
    ("port", "message"),
    [
        ({"file": "out.png", "classes": {"256": "Ink"}}, "outputs.answer.classes.256: A label is a whole number"),
        ({"file": "out.png", "classes": {"1": ""}}, "outputs.answer.classes.1"),
        ({"file": "out.txt", "classes": {"1": "Ink"}}, "Only a label image has classes"),
    ],
)
def test_wrong_classes_are_refused(port, message):
    with pytest.raises(Invalid, match=message):
        from_json(manifest("labeller", outputs={"answer": port}))


def test_a_bundled_task_is_the_same_once_stored_so_a_restart_adds_no_version():
    for task in bundled.manifests("tasks"):
        assert json.loads(json.dumps(to_json(task))) == to_json(task)
