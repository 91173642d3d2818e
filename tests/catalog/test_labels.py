"""Which inputs hold labels, on each route by which a picture reaches a method."""

import base64

import pytest

from diva_platform.files import input_files
from diva_platform.manifests import bundled
from diva_platform.manifests.loading import from_json
from tests.files.test_input_files import LOSSLESS, LOSSY
from tests.fixtures.contest import manifest, zip_of

JPEG, PNG = ("a.jpg", LOSSY["jpeg"]), ("a.png", LOSSLESS["png"])
LABELS = {"layout": {"file": "in.png", "classes": {"1": "ink"}}}


def refusal(user, method, **files):
    reply = user.request("POST", method["url"], files=files)
    return "" if reply.ok else reply.json()["error"]["message"]


def test_the_bundled_inputs_that_hold_labels():
    found = {
        one.name: input_files.label_ports(one) for kind in ("evaluators", "methods") for one in bundled.manifests(kind)
    }
    assert {name: ports for name, ports in found.items() if ports} == {
        "hisdoc-layout": {"truth", "prediction"},
        "hisdoc-lines": {"pixel_truth"},
        "main-text-region": {"layout"},
    }


def test_an_evaluators_page_may_have_any_name():
    labels = {"truth", "pixel_gt", "predicted", "pred", "mask", "labels"}
    inputs = {name: f"{name}.png" for name in {*labels, "original", "photo", "input", "length"}}
    evaluator = from_json({"kind": "evaluator", "name": "pixels", "image": "judge", "worst": 0, "inputs": inputs})
    assert input_files.label_ports(evaluator) == labels


def test_an_evaluator_refuses_lossy_labels_and_still_converts_the_page(platform):
    user, inputs = platform.organizer, {"prediction": "p.png", "page": "page.png"}
    fields = {"kind": "evaluator", "name": "pixels", "image": "judge", "worst": 0, "inputs": inputs}
    evaluator = user.register(fields | {"command": "judge p.png page.png report.json"})
    assert refusal(user, evaluator, prediction=PNG, page=JPEG) == ""
    assert "prediction: a.jpg cannot be used: it is a JPEG file" in refusal(user, evaluator, prediction=JPEG, page=PNG)
    takes = {name: port["takes"] for name, port in evaluator["inputs"].items()}
    assert (
        takes["page"] == "Send a file in PNG format. A picture in JPEG, TIFF, JPEG 2000, BMP, GIF or WebP is converted."
    )
    assert "lossy formats are refused" in takes["prediction"]
    described = user.request("GET", "openapi.json").text
    assert all(sentence in described for sentence in takes.values())
    assert takes["page"] in user.request("GET", f"{platform.url}/evaluators/pixels").text


def test_a_pipeline_takes_labels_as_its_step_does(platform):
    user = platform.user()
    step = user.register(manifest("copy", "copy", inputs=LABELS))
    steps = [{"name": "one", "method": "copy", "wiring": {"layout": "input.map"}}]
    fields = {"kind": "pipeline", "name": "chain", "inputs": {"map": "map.png"}, "outputs": {"answer": "one.answer"}}
    user.post("pipelines", {"manifest": fields | {"steps": steps}})
    assert "alters labels" in refusal(user, step, layout=JPEG)
    assert "alters labels" in refusal(user, user.get(f"methods/{user.name}/chain"), map=JPEG)


@pytest.mark.parametrize("files", [("a.jpg", JPEG[1][:900]), ("pages.zip", zip_of({"a.jpg": JPEG[1][:900]}))])
def test_a_picture_in_a_folder_must_be_whole_too(platform, files):
    user = platform.user()
    method = user.register(manifest("copy", inputs={"pages": {"type": "folder", "file": "in"}}))
    assert "pages: a.jpg cannot be used: it is cut short" in refusal(user, method, pages=files)


def test_the_divaservices_routes_refuse_the_same(platform):
    user = platform.user()
    user.register(manifest("copy", "copy", inputs=LABELS))
    sent = {"a.jpg": JPEG[1], "b.png": PNG[1][:900], "c.png": PNG[1]}
    files = [
        {"type": "image", "value": base64.b64encode(content).decode(), "name": name} for name, content in sent.items()
    ]
    collection = user.post("v2/collections", {"files": files})["collection"]
    [address] = [one["url"] for one in user.get("v2/") if "copy" in one["url"]]
    lossy, cut, sound = (
        user.request("POST", address, json={"data": [{"layout": f"{collection}/{name}"}]}) for name in sent
    )
    assert ("alters labels" in lossy.text, "cut short" in cut.text, sound.ok) == (True, True, True)
