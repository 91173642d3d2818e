import json

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from diva_platform.errors import DivaError, Invalid
from diva_platform.manifests.json_schema import json_schema
from diva_platform.manifests.loading import from_json, parse, to_json
from tests.support import REPOSITORY

METHOD = """\
name: ink-layout
image: someteam/ink-layout:2017
command: your_layout_analysis.sh in.jpg out.png --window {window}
inputs:
  image: in.jpg
  window: {type: integer, default: 51, min: 3, max: 301}
outputs:
  layout: out.png
limits: {cpus: 1, memory: 2g, timeout_seconds: 600, output: 200m}
publish: closed-source
"""
COMPETITION = """\
kind: competition
name: contest
dataset: pages
tasks: [hisdoc-layout]
phases:
  - {name: final, split: test, closes: "2027-06-25T23:59:00+02:00", per_team: 2}
"""
SHIPPED = sorted([*REPOSITORY.glob("method_manifests/*/*.yaml"), *REPOSITORY.glob("examples/**/*.yaml")])


def test_reads_a_method():
    [method] = parse(METHOD, "m.yaml")
    assert method.command == ("your_layout_analysis.sh", "in.jpg", "out.png", "--window", "{window}")
    assert (method.inputs["image"].file, method.inputs["window"].default) == ("in.jpg", 51)
    assert (method.limits.memory_bytes, method.limits.output_bytes) == (2 * 2**30, 200 * 2**20)


@pytest.mark.parametrize(
    "saved",
    [
        METHOD.encode("utf-8-sig"),
        METHOD.encode("utf-16"),
        METHOD.replace("\n", "\r\n").encode(),
        f"---\n\n{METHOD}\n---\n".encode(),
        METHOD.replace("2g", "2 GB").encode(),
    ],
)
def test_how_it_was_saved_makes_no_difference(saved):
    assert parse(saved, "m.yaml") == parse(METHOD, "m.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (METHOD.replace("command:", "comand:"), "line 3: comand: There is no such key. Did you mean 'command'?"),
        (METHOD.replace("memory: 2g", "memory: lots"), "line 9: limits.memory: 'lots' is not a size"),
        (METHOD.replace("default: 51", "default: 1"), "line 6: inputs.window.default: The default: 1 is below"),
        (METHOD.replace("image: someteam/ink-layout:2017\n", ""), "line 1: image: This is required"),
        (METHOD.replace("closed-source", "open-source"), "line 10: publish: Open source needs `source`"),
        (METHOD.replace("  layout", "\tlayout"), "line 8: this is not valid YAML"),
        (METHOD.replace("out.png --window", "> out.png"), "No shell runs the command"),
        (METHOD.replace("layout: out.png", "layout: ../out.png"), "must be a plain name"),
        (METHOD + "name: again\n", "line 11: this is not valid YAML: the key 'name' appears twice"),
        ("kind: metod\n" + METHOD, "Did you mean 'method'?"),
        (COMPETITION.replace("+02:00", ""), "line 6: phases.0.closes: Write a time with its zone"),
        (COMPETITION.replace("dataset: pages\n", ""), "Name the dataset"),
        ("kind: dataset\nsources:\n  - files:\n      image: {split}/{item}.jpg\n", "Put quotes around"),
        (COMPETITION.replace("kind: competition\n", ""), "Add the line 'kind: competition'"),
        ("- a\n- b\n", "a manifest is a mapping"),
        ("# nothing\n", "is empty"),
        ("[" * 5000, "nested more than"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)), "values"),
    ],
    ids=lambda value: value[:30],
)
@pytest.mark.slow
def test_a_refusal_names_file_line_field_and_remedy(text, message):
    with pytest.raises(Invalid) as refusal:
        parse(text, "m.yaml")
    assert str(refusal.value).startswith("m.yaml")
    assert message in str(refusal.value)


@pytest.fixture(scope="module")
def editors_schema():
    validator = jsonschema.validators.validator_for(schema := json_schema())
    validator.check_schema(schema)
    return validator(schema)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: f"{path.parent.name}/{path.name}")
@pytest.mark.slow
def test_shipped_manifests_survive_storage_and_fit_the_editors_schema(path, editors_schema):
    for manifest in parse(path.read_bytes(), path.name):
        assert from_json(json.loads(json.dumps(to_json(manifest)))) == manifest
    for document in yaml.safe_load_all(path.read_bytes()):
        editors_schema.validate(document)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "file", "name", "x"]), inner),
    max_leaves=6,
)


@pytest.mark.parametrize("text", [METHOD, COMPETITION], ids=["method", "competition"])
@given(data=st.data(), value=JSON)
@pytest.mark.slow
def test_any_value_in_any_field_is_taken_or_refused(text, data, value):
    document = yaml.safe_load(text)
    document[data.draw(st.sampled_from(sorted(document)))] = value
    try:
        manifest = from_json(document)
    except DivaError as refusal:
        assert refusal.message
    else:
        assert from_json(to_json(manifest)) == manifest
