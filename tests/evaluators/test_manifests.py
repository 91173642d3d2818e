"""Each bundled evaluator's manifest says what its measure takes."""

import pytest

from diva_evaluators import EVALUATORS, registry
from diva_platform.manifests.fitting import accepts, check_wiring, format_of
from diva_platform.manifests.loading import parse
from tests.support import REPOSITORY

MANIFESTS = REPOSITORY / "method_manifests"


def load(folder):
    paths = sorted((MANIFESTS / folder).glob("*.yaml"))
    return {manifest.name: manifest for path in paths for manifest in parse(path.read_bytes(), path.name)}


def test_every_evaluator_has_a_manifest_and_a_task_that_fits_it():
    evaluators, tasks = load("evaluators"), load("tasks")
    assert evaluators.keys() == set(EVALUATORS) == {task.evaluator for task in tasks.values()}
    for task in tasks.values():
        check_wiring(task, evaluators[task.evaluator])


@pytest.mark.parametrize("name", EVALUATORS)
def test_the_ports_are_the_measure_s(name):
    manifest, measure = load("evaluators")[name], registry.measure_class(name)
    drawing = [{"draw"}, {"pictures"}] if measure.legend else [set(), set()]
    assert manifest.inputs.keys() == {*measure.inputs, *measure.options(), *drawing[0]}
    assert manifest.outputs.keys() == {"report", *drawing[1]}
    assert manifest.checks_results

    assert manifest.command[:5] == ("python3", "-m", "diva_evaluators", "run", name)
    assert set(manifest.command[5:]) == {f"{port}={{{port}}}" for port in [*manifest.inputs, *manifest.outputs]}
    for port_name, wanted in measure.inputs.items():
        port = manifest.inputs[port_name]
        assert port.optional == wanted.optional
        assert f".{format_of(port.file)}" in wanted.suffixes
        assert accepts(port, "zip")
    for port_name, option in measure.options().items():
        port = manifest.inputs[port_name]
        keys = ("type", "default", "min", "max", "choices")
        assert [getattr(port, key) for key in keys] == [getattr(option, key) for key in keys]
        assert port.optional == (option.default is None)
