"""Shapes as every measure reports them: on request, for failed items too, within limits and in distinct colours."""

import itertools
import json

import numpy as np
import pytest
from PIL import Image

from diva_evaluators import cli, evaluate, protocol, registry, shape_reports
from diva_evaluators.manifests import manifest
from tests.evaluators.test_protocol import ITEMS, WRITERS, stage

# Normal sight, and Machado, Oliveira and Fernandes's (2009) protanopia, deuteranopia and tritanopia, on linear RGB.
SIGHTS = np.array(
    [
        np.eye(3),
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ]
)
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def cielab_by_sight(colour):
    values = np.array(list(bytes.fromhex(colour[1:]))) / 255
    linear = np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92)
    xyz = (SIGHTS @ linear).clip(0, 1) @ TO_XYZ.T / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("name", WRITERS)
def test_colours_stay_apart_for_colour_blind_readers(name):
    colours = ["#ffffff", *(verdict.colour for verdict in registry.measure_class(name).verdicts.values())]
    for one, other in itertools.combinations(colours, 2):
        assert np.linalg.norm(cielab_by_sight(one) - cielab_by_sight(other), axis=0).min() > 24, (one, other)


@pytest.mark.parametrize("name", WRITERS)
def test_the_platform_gets_shapes_only_with_draw_and_they_change_nothing_else(tmp_path, monkeypatch, name):
    ports = stage(name, tmp_path, ITEMS)
    items = [{"id": i, "files": {port: next(path.glob(f"{i}*")).name for port, path in ports.items()}} for i in ITEMS]
    (tmp_path / "items").write_text(json.dumps({"purpose": "score", "items": items}))
    monkeypatch.setenv("DIVA_ITEMS", str(tmp_path / "items"))

    def run(draw):
        protocol.run(name, {port: str(path) for port, path in (ports | {"report": tmp_path / "r"}).items()} | draw)
        return json.loads((tmp_path / "r").read_text())

    assert manifest(name)["inputs"]["draw"]["type"] == "boolean"
    drawn = run({"draw": "true"})
    verdicts = drawn["details"].pop("verdicts")
    right, half, unreadable = ([shape["verdict"] for shape in item.pop("shapes")] for item in drawn["items"])
    assert {verdicts[verdict]["error"] for verdict in right} == {False}
    assert "missed" in half
    assert unreadable == ["missed", "missed"]
    for item in drawn["items"]:
        item.pop("size", None)
    assert drawn == run({})


@pytest.mark.parametrize(
    ("name", "size", "warning"),
    [
        ("hisdoc-lines", None, "a0: The errors are drawn without the page. It cannot be decoded"),
        ("hisdoc-baselines", None, "a0: The errors are drawn without the page. It cannot be decoded"),
        ("hisdoc-lines", (5, 3), "a0: The page has 5 × 3 pixels and the truth 10 × 6"),
    ],
)
def test_a_page_that_cannot_be_drawn_on_costs_only_a_warning(tmp_path, name, size, warning):
    ports, page = stage(name, tmp_path, "a"), tmp_path / "a0.png"
    if size:
        Image.new("RGB", size).save(page)
    else:
        page.write_bytes(b"\x89PNG\r\n\x1a\n damaged")
    drawn = evaluate(name, image=page, pictures=tmp_path / "out", shapes=True, **ports)
    assert drawn["metrics"] == evaluate(name, **ports)["metrics"]
    assert drawn["warnings"][-1].startswith(warning)
    assert drawn["items"][0]["shapes"] and drawn["items"][0]["pictures"]


@pytest.mark.parametrize(
    ("limit", "value", "kept", "warning"),
    [
        ("MAX_SHAPES_PER_ITEM", 2, [["missed", "false"], ["matched"] * 2], "b0: Only 2 of its shapes are listed"),
        ("MAX_POINTS_PER_ITEM", 5, [["missed", "false"], ["matched"] * 2], "b0: Only 2 of its shapes are listed"),
        ("MAX_ITEMS", 1, [["missed", "false", "matched"], []], "Only the first 1 of the 2 items"),
        ("MAX_POINTS", 6, [["missed", "false", "matched"], []], "Only the first 1 of the 2 items"),
    ],
)
def test_a_cut_keeps_the_errors_and_is_announced(tmp_path, monkeypatch, limit, value, kept, warning):
    monkeypatch.setattr(shape_reports, limit, value)
    ports = stage("text-localization", tmp_path, "ba")
    for folder in ports.values():
        (folder / "a1.txt").rename(folder / "c1.txt")
    report = evaluate("text-localization", **ports, shapes=True)
    assert [[shape["verdict"] for shape in item.get("shapes", [])] for item in report["items"]] == kept
    assert [text[: len(warning)] for text in report["warnings"]] == [warning]
    assert [item.get("shapes_cut", False) for item in report["items"]] == [limit.endswith("PER_ITEM"), False]


def test_the_command_prints_shapes_or_says_that_there_are_none(tmp_path, capsys):
    ports = [f"{port}={path}" for port, path in stage("text-localization", tmp_path, "b").items()]
    assert cli.main(["evaluate", "text-localization", *ports, "--shapes"]) == 0
    assert json.loads(capsys.readouterr().out)["items"][0]["shapes"][0]["label"] == "Word “y”"
    assert cli.main(["evaluate", "hisdoc-layout", *ports, "--shapes"]) == 2
    assert cli.main(["evaluate", "text-localization", *ports, "shapes=true"]) == 2
    assert (
        capsys.readouterr().err
        == "Error: hisdoc-layout has no shapes.\nError: shapes takes no value. Write --shapes.\n"
    )
