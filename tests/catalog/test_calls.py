"""Every method as a service."""

import io
import json

import pytest
from openapi_spec_validator import validate
from PIL import Image

from tests.fixtures.contest import TEXT, Contest, manifest, zip_of
from tests.fixtures.in_process import BY_ITEM
from tests.fixtures.server import eventually


@pytest.fixture
def owner(platform):
    return platform.user()


@pytest.fixture
def published(owner):
    return owner.register(manifest("picky", publish="closed-source", description="Capitalizes incunabula."))


def register_echo(owner, image):
    inputs = {
        "text": "in.txt",
        "note": {"type": "text", "default": ""},
        "size": {"type": "integer", "default": 5, "min": 3, "max": 9},
    }
    command = "/app/run.sh in.txt out.txt {note} {size}"
    return owner.register(manifest(image, "echo", inputs=inputs, command=command, publish="closed-source"))


@pytest.fixture
def echo(owner):
    return register_echo(owner, "copy")


@pytest.fixture(scope="module")
def echo_in_container(server, tiny_images):
    return register_echo(server.user(), tiny_images.push('printf "%s\\n" "${1##*/}" "$3" "$4" > "$2"'))


def test_a_call_is_answered_and_its_repeat_comes_from_the_callers_own_cache(platform, published):
    team = platform.user()
    first = team.call(published["url"], TEXT)
    assert (first["status"], first["cached"]) == ("succeeded", False)
    assert team.request("GET", first["outputs"]["answer"]["url"]).text == "INK"
    assert team.call(published["url"], TEXT)["cached"]
    other = platform.user()
    assert not other.call(published["url"], TEXT)["cached"]
    assert other.request("GET", first["outputs"]["answer"]["url"]).status_code == 404
    assert platform.anonymous.request("POST", published["url"], files=TEXT).status_code == 401


def test_a_closed_source_method_shows_its_inside_to_its_owner_alone(platform, published, owner):
    team = platform.user()
    run = team.call(published["url"], {"text": ("page.txt", "bad")})
    assert run["error"]["code"] == "exit-status"
    assert published["image"] not in json.dumps([run, team.get(published["url"]), team.get("openapi.json")])
    assert team.request("GET", f"{run['url']}/log").status_code == 403
    assert owner.request("GET", owner.call(published["url"], TEXT)["log_url"]).text == "a secret log\n"


@pytest.mark.parametrize("text", ["two words", 'it\'s "quoted"', "$(reboot); `id`", "{answer}", "--help", "in.txt"])
def test_parameters_and_file_names_stay_plain_text(echo_in_container, team, text):
    name = text.replace('"', "") + ".txt"
    run = team.call(echo_in_container["url"], {"text": (name, "x")}, note=text)
    assert team.request("GET", run["outputs"]["answer"]["url"]).text.splitlines() == [name, text, "5"]


@pytest.mark.parametrize(
    ("files", "values", "field"),
    [
        ({}, {"size": "4"}, "text"),
        (TEXT, {"sise": "4"}, "sise"),
        (TEXT, {"size": "10"}, "size"),
        (TEXT, {"size": "4.5"}, "size"),
        ({}, {"text": "page.txt"}, "text"),
        (TEXT | {"size": ("4.txt", "4")}, {}, "size"),
    ],
)
def test_a_wrong_field_is_named_before_anything_runs(platform, echo, files, values, field):
    team = platform.user()
    reply = team.request("POST", echo["url"], files=files, data=values)
    assert (reply.status_code, reply.json()["error"]["message"].partition(":")[0]) == (422, field)
    assert team.get("runs")["runs"] == []


def test_an_idempotency_key_gives_the_same_run(platform, published):
    team = platform.user()

    def post(content):
        return team.request(
            "POST", published["url"], files={"text": ("a.txt", content)}, headers={"Idempotency-Key": "k"}
        )

    first = post("ink")
    assert (first.status_code, first.headers["Location"]) == (202, first.json()["url"])
    assert post("ink").json()["id"] == first.json()["id"]
    assert post("other").status_code == 409


def test_a_folder_is_called_file_by_file_and_resumes(platform, published, tmp_path):
    team = platform.user()
    (scans := tmp_path / "scans").mkdir()
    for name, text in {"a.txt": "ink", "b.txt": "bad", ".DS_Store": "", "notes.pdf": ""}.items():
        (scans / name).write_text(text)
    arguments = ("call", published["full_name"], f"text={scans}", "-o", tmp_path / "out")
    assert "b: exit-status" in team.diva(*arguments, fails=True).stderr
    (scans / "b.txt").write_text("mended")
    team.diva(*arguments)
    assert {path.name: path.read_text() for path in (tmp_path / "out").glob("*.txt")} == {
        "a.txt": "INK",
        "b.txt": "MENDED",
    }
    assert team.get("runs")["total"] == 3


def test_folders_go_in_and_come_out(team, tiny_images, tmp_path):
    folder = {"type": "folder"}
    ports = {"inputs": {"pages": folder | {"file": "in"}}, "outputs": {"copies": folder | {"file": "out"}}}
    method = team.register(manifest(tiny_images.push('cp -r "$1"/. "$2"'), "copy", **ports))
    (tmp_path / "pages" / "inner").mkdir(parents=True)
    (tmp_path / "pages" / "inner" / "a b.txt").write_text("ink")
    team.diva("call", "copy", f"pages={tmp_path / 'pages'}", "-o", tmp_path)
    assert (tmp_path / "out" / "inner" / "a b.txt").read_text() == "ink"
    assert team.request("POST", method["url"], files={"pages": ("p.zip", zip_of({"../x": ""}))}).status_code == 422


def test_a_label_image_is_previewed_and_a_broken_png_is_invalid(team, tiny_images, tmp_path):
    labels = Image.new("RGB", (4, 1), (0, 0, 1))
    labels.putpixel((0, 0), (128, 0, 8))
    labels.save(whole := io.BytesIO(), "PNG")
    image = tiny_images.push('head -c $(cat "$1") /labels.png > "$2"', files={"labels.png": whole.getvalue()})
    method = team.register(manifest(image, "label", outputs={"layout": "out.png"}))
    (tmp_path / "page.txt").write_text("9999")
    team.diva("call", "label", f"text={tmp_path / 'page.txt'}", "--preview", "-o", tmp_path)
    with Image.open(tmp_path / "out.preview.png") as preview:
        assert [preview.convert("RGB").getpixel((x, 0)) for x in (0, 1)] == [(0, 114, 178), (255, 255, 255)]
    assert team.call(method["url"], {"text": ("a.txt", "40")})["error"]["code"] == "invalid-output"


def test_a_running_call_is_cancelled_and_its_container_goes(team, engine, tiny_images):
    method = team.register(manifest(tiny_images.push("sleep 600")))
    run = team.request("POST", method["url"], files=TEXT).json()

    def containers():
        return [one for one in engine.api.containers(all=True) if run["id"] in json.dumps(one)]

    eventually(containers)
    assert team.diva_json("run", "cancel", run["id"])["status"] == "cancelled"
    eventually(lambda: not containers())
    team.diva("run", "delete", run["id"])
    assert team.request("GET", run["url"]).status_code == 404


def test_publishing_can_change_and_versions_keep_answering(platform, tmp_path):
    team = platform.user()
    caller, method = platform.user(), team.register(manifest("shout"))
    assert caller.request("GET", method["url"]).status_code == 404
    assert method["full_name"] not in json.dumps([caller.get("openapi.json"), caller.get("methods", per_page=1000)])
    team.diva("method", "publish", "shout", "open-source", "--source", "https://example.org/shout")
    assert caller.get(method["url"])["image"] == "shout"
    team.register(manifest("copy", publish="closed-source"))

    def answer(address):
        return caller.request("GET", caller.call(address, TEXT)["outputs"]["answer"]["url"]).text

    assert [answer(method["url"]), answer(f"{method['url']}/1")] == ["ink", "INK"]
    team.diva("method", "withdraw", "shout", 1)
    assert caller.request("POST", f"{method['url']}/1", files=TEXT).status_code == 410


def test_the_catalogue_is_searched_and_shows_times_and_results(platform, published, owner):
    contest, team = Contest(platform.organizer, BY_ITEM), platform.user()
    contest.submit(owner, method="shout")
    [found] = team.diva_json("method", "list", "INCUNABULA", owner.name)
    assert found["usual_seconds"] > 0
    assert [(one["competition"], one["score"]) for one in found["results"]] == [(contest.name, 1)]
    assert team.get("methods", q=published["image"].rpartition("/")[2])["methods"] == []
    assert "Capitalizes incunabula." in team.diva("method", "show", published["full_name"]).stdout


def test_a_registration_is_tried_on_its_owners_sample(team, tiny_images, tmp_path):
    (tmp_path / "m.yaml").write_text(json.dumps(manifest(tiny_images.push('cat "$1"; exit 4'))))
    (tmp_path / "sample.txt").write_text("the sample's words")
    added = team.diva("add", tmp_path / "m.yaml", "--sample", f"text={tmp_path / 'sample.txt'}")
    assert "the sample's words" in added.stderr
    assert "exit-status" in added.stderr


@pytest.mark.slow
def test_each_method_has_a_typed_operation(platform, echo):
    team = platform.user()
    document = team.get("openapi.json")
    validate(document)
    operation = document["paths"][f"/api/methods/{echo['full_name']}"]["post"]
    form = operation["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert form["required"] == ["text"]
    assert form["properties"]["size"] == {
        "type": "integer",
        "description": "",
        "default": 5,
        "minimum": 3,
        "maximum": 9,
    }


def enter(team, contest, image, **fields):
    return team.request("POST", f"{contest.address}/submissions", json={"task": "shout", "image": image} | fields)


def call(caller, method, text="ink"):
    return caller.request("POST", method["url"], files={"text": ("in.txt", text)})


def test_withdrawing_a_method_ends_its_calls(platform):
    owner, caller, organizer = platform.user(), platform.user(), platform.organizer
    method = owner.register(manifest("shout", publish="closed-source"))
    run = call(caller, method).json()
    assert organizer.request("DELETE", f"{method['url']}/1").ok
    assert caller.get(run["url"])["status"] == "cancelled"


def test_an_organizer_lists_and_cancels_anyones_runs(platform):
    contest, team, organizer = platform.contest(), platform.user(), platform.organizer
    run = call(team, team.register(manifest("shout"))).json()
    enter(platform.user(), contest, "shout")
    platform.work(runs=0)

    listed = organizer.get("runs", all=True, status="unfinished")["runs"]
    assert [one["purpose"] for one in listed] == ["trial", "call"]
    assert [(one["id"], one["account"]) for one in organizer.get("runs", account=team.name)["runs"]] == [
        (run["id"], team.name)
    ]
    assert organizer.get("runs")["runs"] == []
    assert [team.request("GET", "runs", params=query).status_code for query in ({"all": 1}, {"account": "x"})] == [
        403
    ] * 2
    assert organizer.post(f"{run['url']}/cancel")["status"] == "cancelled"
    assert organizer.get("audit", action="cancel-run")["entries"][0]["subject"] == run["id"]
