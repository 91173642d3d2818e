import json
from urllib.parse import unquote

import pytest
import requests

from tests.divaservices.clients import Client, document, file, inline, picture, refusal
from tests.fixtures.contest import manifest
from tests.fixtures.server import eventually, unique

PAIR = {"first": "texts/p2.txt", "second text": "texts/p10.txt"}


@pytest.fixture
def client(client):
    client.upload({"p10.txt": b"ten", "p2.txt": b"two"}, "texts")
    return client


def test_a_script_with_a_netrc_file_uploads_runs_and_downloads(server, team, echo, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text(f"machine 127.0.0.1 login {team.name} password {team.token}\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    upload = {"files": [{"type": "text", "value": "ink", "name": "a", "extension": "txt"}]}
    name = requests.post(f"{server.url}/collections", data=json.dumps(upload)).json()["collection"]
    script = Client(server.url)
    [result] = script.run(f"{echo}/", dict.fromkeys(PAIR, f"{name}/a.txt"))
    assert script.download(result) == b"inkink|none|128|false|/output/"
    reply, log = (one["file"] for one in result["output"])
    assert (reply["name"], reply["mime-type"], reply["options"]["visualization"]) == ("reply", "text/plain", False)
    assert (reply["url"].rpartition("/")[2], log["name"], log["type"]) == ("answer.txt", "logFile.txt", "log")


def test_an_anonymous_client_runs_only_where_that_is_allowed(server, open_url, echo):
    anonymous = Client(open_url)
    data = dict.fromkeys(PAIR, f"{anonymous.upload({'a.txt': b'a'})}/a.txt")
    [result] = anonymous.run(echo, data)
    assert anonymous.download(result).startswith(b"aa|")
    assert refusal(Client(server.url).send("POST", echo, {"data": [data]})) == (401, "AccessError")


def test_parameters_reach_the_program_as_plain_text(client, echo):
    note = """-x "a" 'b' $(id) `id` {first} {cutoff...}; *\n"""
    [result] = client.run(echo, PAIR, note=note, cutoff="7.0", skew="true", unknown=[1])
    assert client.download(result).decode() == f"twoten|{note}|7|true|/output/"


def test_wildcards_pair_up_in_natural_order_and_repeat_a_plain_value(client, echo):
    results = client.run(echo, dict.fromkeys(PAIR, "texts/*"), PAIR | {"first": "texts/*.png"})
    assert [client.download(result)[:6] for result in results] == [b"twotwo", b"tenten", b"twoten", b"tenten"]
    call = client.get(f"results/{results[0]['collectionName']}.json")
    assert [job["resultLink"] for job in call["results"]] == [result["resultLink"] for result in results]


def test_the_outputs_of_a_call_feed_the_next(server, client, echo):
    accepted = client.ask("POST", echo, {"data": [PAIR]})
    eventually(lambda: client.get(accepted["resultCollectionLink"])["statusCode"] == 200)
    [gathered] = client.get(accepted["resultCollectionLink"])["files"]
    first = client.send("GET", gathered["file"]["url"]).content
    [result] = client.run(echo, PAIR | {"first": f"{accepted['resultCollection']}/*"})
    assert (first[:6], client.download(result).startswith(first + b"ten")) == (b"twoten", True)
    assert Client(server.url, server.user()).send("GET", accepted["resultCollectionLink"]).status_code == 404


def test_a_file_counts_as_storage_once_and_for_as_long_as_a_job_keeps_it(importer, author, image_with):
    ports = [file("text", "text/plain")], [file("size", "text/plain")]
    address = author.register(document(image_with('wc -c < "$1" > size.txt'), *ports))
    importer.upload({"a.txt": b"a" * 700_000}, "large")
    [result] = importer.run(address, {"text": "large/a.txt"})
    assert importer.download(result) == b"700000\n"
    importer.upload({"b.txt": b"b" * 300_000})
    assert importer.send("DELETE", "collections/large").ok
    assert refusal(importer.send("POST", "collections", {"files": [inline("c", bytes(300_000))]}))[0] == 413
    importer.upload({"d.txt": b"d" * 50_000})


def test_a_picture_that_a_job_made_can_be_highlighted_as_a_whole(client, author, image_with):
    inputs = [file("page", "image/png"), {"highlighter": {"type": "rectangle"}}]
    image = image_with('cp "$1" copy.png; shift; echo "$@" > corners.txt')
    address = author.register(document(image, inputs, [file("corners", "text/plain"), file("copy", "image/png")]))
    [first] = client.run(address, {"page": f"{client.upload({'a.png': picture()})}/a.png"})
    [second] = client.run(address, {"page": f"results_{first['collectionName']}/data_0_copy.png"})
    assert client.download(second) == b"1 1 12 1 12 8 1 8\n"


def test_hundreds_of_jobs_are_taken_whole_or_not_at_all(client, echo):
    # The cache answers these, so that no more containers are needed.
    client.run(echo, PAIR)
    assert len(client.ask("POST", echo, {"data": [PAIR] * 300})["results"]) == 300
    client.upload({f"{number}.txt": b"a" for number in range(501)}, "many")
    refused = client.send("POST", echo, {"data": [PAIR | {"first": "many/*"}]})
    assert (*refusal(refused), "500" in refused.text) == (429, "LimitError", True)
    assert client.user.get("runs")["total"] == 301


def test_a_wrong_call_is_refused_by_name_before_anything_runs(client, echo):
    client.upload({"page.png": picture()}, "one")
    client.upload({"a.txt": b"a"}, "single")
    for data, parameters, error_type, named in [
        (PAIR, {"cutoff": 256}, "ParameterError", "cutoff"),
        (PAIR, {"cutoff": "many"}, "ParameterError", "cutoff"),
        (PAIR, {"skew": 1}, "ParameterError", "skew"),
        (PAIR, {"note": {}}, "ParameterError", "note"),
        (PAIR, {"note": "n" * 81}, "ParameterError", "note"),
        ({"first": PAIR["first"]}, {}, "ParameterError", "second text"),
        (PAIR | {"third": "texts/p2.txt"}, {}, "ParameterError", "third"),
        (PAIR | {"first": "one/page.png"}, {}, "ParameterError", "text/plain"),
        (PAIR | {"first": "texts/../one/page.png"}, {}, "ParameterError", "first"),
        (PAIR | {"first": __file__}, {}, "ParameterError", "first"),
        (PAIR | {"first": 3}, {}, "ParameterError", "first"),
        ({"first": "texts/*", "second text": "single/*"}, {}, "ParameterError", "Wildcards"),
        (PAIR | {"first": "absent/*"}, {}, "CollectionNotExistingError", "absent"),
    ]:
        reply = client.send("POST", echo, {"data": [PAIR, data], "parameters": parameters})
        assert (*refusal(reply), named in reply.json()["message"]) == (422, error_type, True), reply.text
    assert client.user.get("runs")["total"] == 0
    assert refusal(client.send("POST", "no/such/1", {})) == (404, "MethodNotAvailable")
    assert refusal(client.send("GET", "no/such/1")) == (404, "RequestError")


def test_a_failure_reads_error_and_only_the_owner_sees_the_log(client, author, echo):
    own = dict.fromkeys(PAIR, f"{author.upload({'a.txt': b'a'})}/a.txt")
    for caller, data, sees_log in [(author, own, True), (client, PAIR, False)]:
        [result] = caller.run(echo, data, note="fail")
        assert (result["status"], len(result["output"])) == ("error", 1)
        assert (b"broken" in caller.download(result)) is sees_log


def test_the_cache_goes_by_content_and_results_are_the_callers_alone(server, client, echo, open_url):
    [result] = client.run(echo, PAIR)
    client.run(echo, PAIR)
    client.send("DELETE", "collections/texts")
    client.upload({"p10.txt": b"TEN", "p2.txt": b"two"}, "texts")
    assert client.download(*client.run(echo, PAIR)).startswith(b"twoTEN")
    assert [run["cached"] for run in client.user.get("runs")["runs"]] == [False, True, False]
    for stranger in (Client(server.url, server.user()), Client(open_url)):
        for link in (result["resultLink"], result["output"][0]["file"]["url"]):
            assert stranger.send("GET", link.partition("/api/v2/")[2]).status_code == 404
        assert stranger.send("POST", echo, {"data": [PAIR]}).status_code == 422


def test_a_method_from_a_manifest_answers_as_its_owner_allows(server, client, shouter):
    name = client.user.register(manifest(shouter, unique("shout")))["name"]
    address, other = f"{client.user.name}/{name}/1", Client(server.url, server.user())
    assert client.download(*client.run(address, {"text": "texts/p2.txt"})) == b"TWO"
    for viewer, is_shown in [(client, True), (other, False), (Client(server.url), False)]:
        assert (name in [method["name"] for method in viewer.get("")]) is is_shown
        assert viewer.send("GET", address).ok is is_shown


def test_an_evaluator_gives_its_figures_as_numbers(client, toy_task):
    [result] = client.run(f"evaluation/{toy_task}/1", {"truth": "texts/p2.txt", "prediction": "texts/p2.txt"})
    assert json.loads(client.download(result))["metrics"] == {"accuracy": 1}
    assert result["output"][1] == {"number": {"name": "accuracy", "value": 1, "mime-type": "text/plain"}}


def test_every_description_has_what_the_catalogue_exporter_reads(server, echo, toy_task):
    reader = Client(server.url)
    for listed in reader.get(f"{server.url}/api/v2"):
        assert all(isinstance(listed[key], str) for key in ("name", "description", "type", "url"))
        assert unquote(listed["url"]).split("/")[-3:-1] == [
            listed["type"].lower(),
            listed["name"].lower().replace(" ", ""),
        ]
        described = reader.get(listed["url"])
        assert described.keys() == {"general", "input", "output"}
        assert {"author", "expectedRuntime", "executions"} <= described["general"].keys() - {"email"}
        assert "@example.org" not in json.dumps(described)
        for tag, body in (pair for tagged in described["input"] for pair in tagged.items()):
            assert body["userdefined"] is (tag not in ("outputFolder", "resultFile"))
            assert "name" not in body or ("description" in body and "required" in body["options"])
            assert tag != "file" or body["options"]["mimeType"] == body["options"]["mimeTypes"]["default"]
