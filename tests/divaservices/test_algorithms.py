"""Registration, and the two conventions inside the container."""

import base64
import json
import re

import pytest

from tests.divaservices.clients import (
    OUTPUT_FOLDER,
    Client,
    address_of,
    document,
    file,
    parameter,
    picture,
    refusal,
)
from tests.fixtures.contest import manifest, zip_of
from tests.support import shared_data

PNG = picture()
PAGE = file("inputImage", "image/png")
COPY = 'cp "$1" "$2"copy.png'
SAMPLE_SCRIPT = """set -e; echo "$PWD ${1##*/}"; cp "$1" /output/any.png; touch "$1.scratch"
mkdir textlines; echo b > textlines/log2.txt; echo a > textlines/data1.txt; shift; echo "$@" """


def sample(name):
    return json.loads((shared_data("divaservices") / f"{name}.json").read_bytes())


def copier(image, **method):
    return document(image, [PAGE, OUTPUT_FOLDER], [file("copy", "image/png")], **method)


@pytest.fixture(scope="module")
def copying_image(image_with):
    return image_with(COPY)


@pytest.fixture(scope="module")
def sample_image(image_with):
    return image_with(SAMPLE_SCRIPT, "script.sh", "ocrobinarize.sh", "ocropageseg.sh")


@pytest.fixture
def page(client):
    return {"inputImage": f"{client.upload({'f1r.png': PNG})}/f1r.png"}


@pytest.mark.parametrize(
    ("name", "arguments", "outputs"),
    [
        ("otsu-binarization", "/output/", ["otsuBinaryImage"]),
        ("ocropus-binarization", "false 2 8 /output/", ["ocropusBinaryImage"]),
        ("gaussian-binarization", "/output/ 1 30 0.87", ["binarizedImage"]),
        ("ocropus-page-segmentation", "/output/", ["data1.txt", "log2.txt", "segmentationImage"]),
    ],
)
def test_a_real_document_registers_and_runs(client, page, sample_image, name, arguments, outputs):
    registered = sample(f"register-{name}")
    registered["method"] |= {"imageName": sample_image, "testData": None}
    [result] = client.run(client.register(registered), page)
    assert [one["file"]["name"] for one in result["output"]] == [*outputs, "logFile.txt"]
    assert (client.download(result, -2), result["output"][-2]["file"]["mime-type"]) == (PNG, "image/png")
    assert client.download(result, -1).decode() == f"/output f1r.png\n{arguments}\n"


def test_the_real_documents_that_cannot_be_registered_say_why(client):
    reply = client.send("POST", "algorithms", sample("register-layout-evaluation-early"))
    assert (*refusal(reply), "--program" in reply.text) == (422, "ValidationError", True)
    reply = client.send("POST", "algorithms", sample("description-picker"))
    assert (*refusal(reply), "general.type" in reply.text) == (422, "ValidationError", True)


def test_the_real_early_document_runs_on_an_image(client, page, image_with):
    registered = sample("register-layout-evaluation-early")
    number = {"number": {"name": "recall", "value": 0.5, "mime-type": "text/plain"}}
    image = image_with(f"""echo '{json.dumps({"output": [number]})}' > "$3" """, "eval.sh")
    registered["method"] |= {"imageType": "docker", "imageName": image}
    [result] = client.run(client.register(registered), dict.fromkeys(["gtImage", "resultImage"], page["inputImage"]))
    assert (result["status"], result["output"][0]) == ("done", number)


def test_a_method_with_a_result_file_may_follow_either_convention(client, page, image_with):
    files = [
        {"name": "../note", "mime-type": "text/plain", "content": '"2" lines'},
        {"name": "m.png", "mimetype": "image/png", "content": base64.b64encode(PNG).decode()},
    ]
    files[1]["options"] = {"visualization": 1}
    array = {"array": {"name": "box", "values": [[1, 2]]}}
    script = f"""case $4 in
    early) echo '{json.dumps({"output": [*({"file": one} for one in files), array]})}' > "$2"; : > /data/error.txt;;
    late) cp "$1" "$3"a.png;;
    reported) cp "$1" /data/output/a.png; echo no ink > /data/error.txt;;
    garbled) echo '{{"output": [{{"file": 1}}]}}' > /data/result.json;;
    esac"""
    inputs = [PAGE, {"resultFile": {}}, OUTPUT_FOLDER, parameter("text", "style", default="", required=True)]
    address = client.register(document(image_with(script), inputs, [file("mask", "image/png")]))
    assert refusal(client.send("POST", address, {"data": [page]})) == (422, "MissingParameter")
    [early] = client.run(address, page, style="early")
    assert (client.download(early, 0), client.download(early, 1), early["output"][2]) == (b'"2" lines', PNG, array)
    note, mask = (one["file"] for one in early["output"][:2])
    assert note["url"].endswith("/data_0/note.txt")
    assert (mask["mime-type"], mask["options"]["visualization"] is True, "content" in mask) == (
        "image/png",
        True,
        False,
    )
    assert client.download(*client.run(address, page, style="late")) == PNG
    for style, cause in [("reported", b"no ink"), ("garbled", b"cannot be read"), ("silent", b"wrote no output")]:
        [result] = client.run(address, page, style=style)
        assert (result["status"], cause in client.download(result)) == ("error", True)


def test_a_late_method_may_write_its_json_output_as_the_result_file(client, page, image_with):
    image = image_with("""echo '{"iou": 1}' > "$2" """)
    address = client.register(document(image, [PAGE, {"resultFile": {}}], [file("scores", "application/json")]))
    [result] = client.run(address, page)
    assert (result["output"][0]["file"]["name"], client.download(result)) == ("scores", b'{"iou": 1}\n')


def test_folders_and_highlighters_become_arguments(client, page, image_with):
    folder = {"folder": {"name": "models", "options": {"required": True}}}
    inputs = [folder, PAGE, {"highlighter": {"type": "rectangle"}}, parameter("checkbox", "fast", default=0)]
    address = client.register(document(image_with('cat "$1"m.txt; shift 2; echo "" $# "$@"'), inputs, []))
    data = page | {"models": client.upload({"m.txt": b"model"})}
    marked = {"type": "rectangle", "closed": "true", "segments": [["1.5", "2"], [3.4, 2], [3, 4], [-1, 4]]}
    assert client.download(*client.run(address, data, highlighter=marked, fast=True)) == b"model 9 2 2 3 2 3 4 -1 4 1\n"
    assert client.download(*client.run(address, data)) == b"model 9 1 1 12 1 12 8 1 8 0\n"
    for wrong in ({"segments": [[1, 2]]}, {"segments": [["-x", 1]] * 4}, "all"):
        reply = client.send("POST", address, {"data": [data], "parameters": {"highlighter": wrong}})
        assert refusal(reply) == (422, "ParameterError")


def test_it_is_callable_through_the_platforms_own_api_by_anyone(server, client, copying_image):
    registered = copier(copying_image)
    client.register(registered)
    name, other = registered["general"]["name"].lower().replace(" ", "-"), server.user()
    run = other.call(f"methods/{client.user.name}/{name}", {"inputImage": ("a b.png", PNG)})
    assert other.request("GET", run["outputs"]["copy"]["url"]).content == PNG
    assert "image" not in run["provenance"]


def test_a_method_is_tried_on_its_test_data_and_may_start_afresh(importer, host, image_with, copying_image):
    test_data = host.offer("/test.zip", zip_of({"data/inputImage.png": PNG}))
    registered = copier(image_with("echo no model; ln -s /id copy.png"), testData=test_data)
    status = importer.follow(importer.ask("POST", "algorithms", registered)["identifier"])
    assert (status["statusCode"], "no model" in status["statusMessage"]) == (500, True)
    assert importer.send("GET", address_of(registered)).status_code == 404
    assert registered["general"]["name"] not in [method["name"] for method in importer.get("")]
    registered["method"]["imageName"] = copying_image
    assert importer.get(importer.register(registered))["general"]["expectedRuntime"] >= 0


def test_versions_are_added_and_deleted_by_their_owner_alone(server, client, page, copying_image):
    registered, other = copier(copying_image), Client(server.url, server.user())
    first = client.ask("POST", "algorithms", registered)["identifier"]
    assert re.fullmatch("[0-9a-f]{40}", first)
    client.follow(first)
    assert client.get(address_of(registered))["general"]["expectedRuntime"] == -1
    for anyone in (client, other):
        assert refusal(anyone.send("POST", "algorithms", registered)) == (409, "MethodDuplication")
    for method, error_type in [("GET", "MethodNotAvailable"), ("PUT", "AlgorithmNotFound")]:
        assert refusal(other.send(method, f"algorithms/{first}", registered)) == (404, error_type)
    assert other.send("DELETE", f"algorithms/{first}").status_code == 404
    registered["general"]["description"] = "Marks more ink"
    second = client.ask("PUT", f"algorithms/{first}", registered)["identifier"]
    assert client.follow(second)["statusCode"] == 200
    assert client.send("DELETE", f"algorithms/{first}").status_code == 200
    assert client.follow(first)["statusCode"] == 410
    assert refusal(client.send("POST", address_of(registered), {"data": [page]})) == (410, "MethodNoLongerAvailable")
    assert other.get(address_of(registered, 2))["general"]["description"] == "Marks more ink"


def test_it_takes_over_no_method_that_came_by_manifest(client, shouter, copying_image):
    private = client.user.register(manifest(shouter, "ink-mask"))
    registered = copier(copying_image)
    registered["general"] |= {"name": "ink-mask", "type": client.user.name}
    assert refusal(client.send("POST", "algorithms", registered)) == (409, "MethodDuplication")
    registered["general"]["type"] = f"kind of {client.user.name}"
    client.register(registered)
    assert (client.user.get(private["url"])["publish"], client.user.get(private["url"])["version"]) == ("private", 1)


def test_registration_proves_who_asks_and_their_access_to_the_image(client, open_url, tiny_images, registry):
    assert refusal(Client(open_url).send("POST", "algorithms", copier("a/b"))) == (401, "AccessError")
    assert refusal(client.send("POST", "algorithms", copier(tiny_images.make(COPY)))) == (422, "ValidationError")
    absent = client.ask("POST", "algorithms", copier(f"{registry}/team/absent"))
    status = client.follow(absent["identifier"])
    assert (status["statusCode"], ":latest was tried" in status["statusMessage"]) == (500, True)


def test_a_wrong_document_is_refused_by_field(importer, host, private_host, copying_image):
    good = copier(copying_image)

    def with_test_data(address):
        return {"method": good["method"] | {"testData": address}}

    for change, error_type, named in [
        ({"extra": 1}, "ValidationError", "extra"),
        ({"general": good["general"] | {"name": "../up"}}, "ValidationError", "general.name"),
        ({"input": [{"host": {}}]}, "ValidationError", "input.0"),
        ({"general": good["general"] | {"more": json.loads("[" * 30 + "]" * 30)}}, "ValidationError", "nested"),
        ({"input": [PAGE, PAGE]}, "ValidationError", "twice"),
        ({"input": [parameter("select", "skew", values=["a"], default=1)]}, "ValidationError", "default"),
        ({"output": [{"folder": {"name": "../up"}}]}, "ValidationError", "../up"),
        ({"method": {"imageType": "file"}}, "ValidationError", "--program"),
        (with_test_data(host.offer("/no.zip", b"text")), "FileFormatError", "ZIP"),
        (with_test_data(host.offer("/other.zip", zip_of({"a.png": PNG}))), "FileFormatError", "inputImage.png"),
        (with_test_data(private_host.offer("/test.zip", b"")), "DownloadError", "DIVA_FETCH_HOSTS"),
    ]:
        reply = importer.send("POST", "algorithms", good | change)
        assert (*refusal(reply), named in reply.text) == (422, error_type, True), reply.text
