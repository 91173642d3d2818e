"""Staged items score as `diva evaluate` scores the same files, and a resample as the folder that it stands for."""

import json

import pytest
from PIL import Image

from diva_evaluators import evaluate, protocol, registry
from tests.evaluators.label_pages import write_labels, write_lines

# A right, a half-right and an unreadable prediction.
ITEMS = ("a", "b", "c")
TOP, BOTTOM = "0,0 10,0 10,3 0,3", "0,3 10,3 10,6 0,6"


def baselines(folder, name, item):
    (folder / "truth" / f"{name}.txt").write_text("0,0;99,0\n0,90;99,90")
    (folder / "prediction" / f"{name}.txt").write_text({"a": "0,0;99,0\n0,90;99,90", "b": "0,0;99,0", "c": "?"}[item])


def lines(folder, name, item):
    write_labels(folder / "pixel_truth" / f"{name}.png", [[8] * 10] * 6)
    write_lines(folder / "truth" / f"{name}.xml", TOP, BOTTOM)
    write_lines(folder / "prediction" / f"{name}.xml", TOP, {"a": BOTTOM, "b": TOP, "c": "?"}[item])


def tables(folder, name, item):
    cells = '<Tables><Table><Cell x0="0" y0="0" x1="10" y1="3">(1,257,257)</Cell>{}</Table></Tables>'
    second = '<Cell x0="0" y0="3" x1="10" y1="6">(1,514,257)</Cell>'
    Image.new("L", (10, 6)).save(folder / "image" / f"{name}.png")
    words = '<a><docinfo height="6"/><word left="0" top="6" right="10" bottom="0"/></a>'
    (folder / "words" / f"{name}.xml").write_text(words)
    (folder / "truth" / f"{name}.xml").write_text(cells.format(second))
    (folder / "prediction" / f"{name}.xml").write_text(cells.format({"a": second, "b": "", "c": "<"}[item]))


def words(folder, name, item):
    (folder / "truth" / f"{name}.txt").write_text("0,0,9,9,x\n20,0,29,9,y")
    found = {"a": "0,0,9,9,0.5\n20,0,29,9,0.2", "b": "50,50,59,59,0.9\n0,0,9,9,0.5", "c": "?"}
    (folder / "prediction" / f"{name}.txt").write_text(found[item])


WRITERS = {"hisdoc-baselines": baselines, "hisdoc-lines": lines, "table-structure": tables, "text-localization": words}


def stage(name, folder, items):
    ports = {port: folder / port for port, kind in registry.measure_class(name).inputs.items() if not kind.optional}
    for path in ports.values():
        path.mkdir(parents=True)
    for position, item in enumerate(items):
        WRITERS[name](folder, f"{item}{position}", item)
    return ports


@pytest.mark.parametrize("name", WRITERS)
def test_the_platform_gets_the_command_s_figures(tmp_path, monkeypatch, name):
    ports, metric = stage(name, tmp_path / "all", ITEMS), registry.measure_class(name).ranking_metric
    items = [
        {"id": item, "files": {port: next(path.glob(f"{item}*")).name for port, path in ports.items()}}
        for item in ITEMS
    ]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "items").write_text(json.dumps({"purpose": "score", "metric": metric, "items": items}))
    (tmp_path / "resamples").write_text("0 1 2\n1 0 1\n")
    monkeypatch.setenv("DIVA_ITEMS", "items")
    monkeypatch.setenv("DIVA_RESAMPLES", "resamples")
    protocol.run(name, {port: str(path) for port, path in ports.items()} | {"report": "report"})
    report = json.loads((tmp_path / "report").read_text())

    assert report["metrics"] == evaluate(name, **ports)["metrics"]
    assert ["error" in item for item in report["items"]] == [False, False, True]
    repeated = evaluate(name, **stage(name, tmp_path / "repeated", "bab"))["metrics"][metric]
    assert 0 < report["metrics"][metric] < 1
    assert report["resamples"] == pytest.approx([report["metrics"][metric], repeated])
