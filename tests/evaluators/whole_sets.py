"""Scores tables for a whole set, both as they are and as the platform cuts them."""

import json
import os
import runpy
from collections import defaultdict
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from unittest import mock

from diva_evaluators import evaluate, protocol
from diva_platform.files import tables
from diva_platform.files.dataset_scan import scan
from diva_platform.files.results import read_results
from diva_platform.manifests.bundled import manifests
from diva_platform.manifests.compatibility import check_wiring
from diva_platform.manifests.loading import parse
from tests.support import REPOSITORY


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


@cache
def bundled(folder, name):
    return next(manifest for manifest in manifests(folder) if manifest.name == name)


def example(name, scratch):
    """Generates the example into `scratch`/example, and gives each split's items."""
    runpy.run_path(str(REPOSITORY / "examples" / name / "generate.py"))["generate"](folder := scratch / "example")
    dataset, competition = parse((folder / "competition.yaml").read_text(), name)
    task = bundled("tasks", competition.tasks[0].name)
    check_wiring(task, bundled("evaluators", task.evaluator))
    splits = defaultdict(list)
    for item in scan(dataset, folder, scratch).items:
        assert item.files.keys() == {"image", task.wiring["truth"].removeprefix("dataset.")}
        splits[item.split].append(item)
    assert {phase.split for phase in competition.phases} <= splits.keys()
    return splits


def cut_truth(path, table, scratch):
    folder = Path(mkdtemp(dir=scratch))
    rows = enumerate(tables.cut(path, path.name, table), 1)
    return {row.key or str(number): write(folder / str(number), row.content.decode()) for number, row in rows}


def cut_results(name, files, items, scratch):
    results = read_results(files, bundled("tasks", name), items, scratch)
    return {item: path for item, ports in results.outputs.items() for path in ports.values()}, results.problems()


def run_whole(name, truth, prediction, **options):
    return evaluate(name, truth=truth, prediction=prediction, **options)


def run_items(name, scratch, *, prediction, truth=None, resamples=(), **options):
    """Scores as the platform has it done, or without truth only checks."""
    folder = Path(mkdtemp(dir=scratch))
    ports = {"truth": truth or {}, "prediction": prediction}
    items = []
    for item in truth or prediction:
        files = {port: f"{item}.text" for port, paths in ports.items() if item in paths}
        for port, file in files.items():
            write(folder / port / file, ports[port][item].read_bytes().decode())
        items.append({"id": item, "group": None, "files": files, "error": None if item in prediction else "timeout"})
    listing = {"purpose": "score" if truth else "check", "metric": bundled("tasks", name).rank.metric, "items": items}
    variables = {
        "DIVA_ITEMS": str(write(folder / "items.json", json.dumps(listing))),
        "DIVA_RESAMPLES": str(write(folder / "resamples.txt", "\n".join(resamples))),
    }
    values = {port: folder / port for port in (*ports, "report")} | options
    # Starting a pool for a few lines would take most of these tests' time.
    with mock.patch.dict(os.environ, variables), mock.patch("diva_evaluators.parallel._usable_cores", return_value=1):
        protocol.run(name, {key: str(value) for key, value in values.items()})
    return json.loads((folder / "report").read_text())
