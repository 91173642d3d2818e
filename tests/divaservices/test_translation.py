import copy
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diva_platform.divaservices import documents, translation
from diva_platform.errors import Invalid
from diva_platform.manifests import commands
from diva_platform.manifests.loading import from_json, to_json
from diva_platform.manifests.model import Limits, Publish
from diva_platform.runs.collecting import find_files
from tests.divaservices.clients import OUTPUT_FOLDER, document, file, parameter

PNG = "image/png"
WHOLE = document(
    "team/image",
    [
        file("page", PNG),
        {"folder": {"name": "models"}},
        parameter("number", "cutoff", default=1, min=0, max=2),
        parameter("text", "note", default=""),
        parameter("select", "skew", values=["a", "b"], default=0),
        {"highlighter": {"type": "polygon"}},
        {"resultFile": {}},
        OUTPUT_FOLDER,
    ],
    [file("mask", PNG, filename="m.png"), {"folder": {"name": "models"}}, {"number": {"name": "iou"}}],
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


def translated(registered, **cap):
    description, method = documents.load(registered)
    manifest = translation.manifest_of(description, method, name="m", publish=Publish.PRIVATE, cap=Limits(**cap))
    return commands.resolve(manifest, None, (), ())


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def test_the_arguments_follow_the_inputs_and_the_limits_the_operator():
    manifest = translated(WHOLE, timeout_seconds=5)
    expected = (
        "/input/script.sh {page} {models}/ {cutoff} {note} {skew} {highlighter...} /data/result.json /data/output/"
    )
    assert (manifest.command, manifest.limits) == (tuple(expected.split()), Limits(timeout_seconds=5))


def test_a_jar_is_run_by_java():
    jar = document("team/image", [OUTPUT_FOLDER], [], executableType="java", executable_path="tool.jar")
    assert translated(jar).command == ("java", "-jar", "/input/tool.jar", "/output/")


@settings(max_examples=300)
@given(st.integers(0, len(list(places(WHOLE))) - 1), JSON)
@pytest.mark.slow
def test_a_changed_document_is_refused_or_gives_a_sound_manifest(position, value):
    changed = copy.deepcopy(WHOLE)
    parent, key = list(places(changed))[position]
    parent[key] = value
    manifest = None
    with suppress(Invalid):
        manifest = translated(changed)
    assert manifest is None or from_json(to_json(manifest)) == manifest


@pytest.mark.parametrize(
    ("outputs", "written", "found"),
    [
        ([file("mask", "image/jpeg", "image/tiff")], "a.txt .b.jpg x.TIFF", "x.TIFF"),
        ([file("mask", PNG)], "a.png MASK.png mask.txt", "MASK.png"),
        ([file("mask", PNG, filename="z.png")], "mask.png z.png", "z.png"),
        ([file("mask", PNG), file("overlay", PNG)], "f1r_overlay.png other.png", "other.png f1r_overlay.png"),
        ([file("anything", "*/*"), file("page", "application/xml")], "a.xml b.dat", "b.dat a.xml"),
        ([file("mask", PNG), file("overlay", PNG)], "only.png", "only.png"),
    ],
)
def test_outputs_are_found_by_name_and_else_by_extension(outputs, written, found):
    manifest = translated(document("team/image", [OUTPUT_FOLDER], outputs))
    files = find_files(manifest, written.split())
    assert [files[port] for port in manifest.outputs if port in files] == found.split()


@pytest.mark.parametrize("folder", ["/", "output", "/tmp", "/proc/self", "/diva/input", "/a/../etc"])
def test_an_output_folder_cannot_take_the_place_of_the_systems(folder):
    with pytest.raises(Invalid, match="output_folders"):
        from_json({"name": "m", "image": "team/image", "output_folders": [folder]})
