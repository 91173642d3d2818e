"""A measure's class is its only declaration: the manifest and the shared `diva compat` command are made from it."""

import re

import pytest

import diva_evaluators
from diva_evaluators import EVALUATORS, cli, registry
from diva_evaluators.manifests import manifest
from diva_platform.manifests import bundled
from diva_platform.manifests.compatibility import check_wiring
from diva_platform.manifests.loading import from_json
from diva_platform.manifests.model import Port, PortType
from tests.support import REPOSITORY


def test_every_evaluator_has_a_task_that_fits_it():
    evaluators = {evaluator.name: evaluator for evaluator in bundled.manifests("evaluators")}
    tasks = list(bundled.manifests("tasks"))
    assert evaluators.keys() == set(EVALUATORS) == {task.evaluator for task in tasks}
    for task in tasks:
        check_wiring(task, evaluators[task.evaluator])


def test_pictures_and_size_checks_follow_from_the_measure():
    lines, tables = (from_json(manifest(name)) for name in ("hisdoc-lines", "table-structure"))
    assert (lines.checks_against, from_json(manifest("image-annotation")).checks_against) == (("image",), ())
    assert lines.command[-3:] == ("draw={draw}", "report={report}", "pictures={pictures}")
    assert (tables.inputs["image"].file, tables.inputs["image"].formats) == ("page.png", ("tif", "jpg", "zip"))


def test_the_manual_s_measure_needs_only_its_class_and_its_name(tmp_path, monkeypatch, capsys):
    source = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/evaluators.md").read_text(), re.DOTALL)[-1]
    (package := tmp_path / "exact_text").mkdir()
    (package / "__init__.py").touch()
    (package / "measure.py").write_text(source)
    monkeypatch.setattr(diva_evaluators, "__path__", [*diva_evaluators.__path__, str(tmp_path)])
    monkeypatch.setattr(registry, "EVALUATORS", (*EVALUATORS, "exact-text"))

    made = from_json(manifest("exact-text"))
    assert list(made.inputs) == ["truth", "prediction", "ignore_case"]
    assert made.inputs["truth"] == Port(PortType.FILE, "truth.txt", ("zip",), description="The true text.")
    assert made.command[-2:] == ("ignore_case={ignore_case}", "report={report}")

    (truth := tmp_path / "t.txt").write_text("Word")
    (prediction := tmp_path / "p.txt").write_text("word")
    for flags, accuracy in (([], "0.000000"), (["--ignore-case"], "1.000000")):
        assert cli.main(["compat", "exact-text", str(truth), str(prediction), *flags]) == 0
        assert capsys.readouterr().out == f"accuracy  {accuracy}\n"


@pytest.mark.parametrize(("value", "message"), [("0", "--classes must be at least 1"), ("x", "invalid int value")])
def test_the_shared_command_checks_an_option(capsys, value, message):
    assert cli.main(["compat", "image-annotation", "-c", "list.txt", "run.txt", "--classes", value]) == 1
    assert message in capsys.readouterr().err
