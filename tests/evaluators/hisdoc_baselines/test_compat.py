import re

import pytest

from diva_evaluators import cli
from tests.support import shared_data


def main(arguments):
    return cli.main(["compat", "hisdoc-baselines", *arguments])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "truth.txt").write_text("".join(f"0,{y};100,{y}\n" for y in range(0, 3200, 100)))
    (tmp_path / "one.txt").write_text("0,0;100,0\n")
    return tmp_path


@pytest.mark.parametrize(("name", "flags"), [("tool-examples", ["-tTF", "0.8"]), ("multi-page", [])])
def test_prints_the_official_report(name, flags, monkeypatch, capsys):
    monkeypatch.chdir(folder := shared_data("baselines"))
    assert main([f"{name}/truth.lst", "-no_s", f"{name}/hypothesis.lst", *flags]) == 0
    printed = re.sub(r"\d{4}\.\d\d\.\d\d at \d\d:\d\d:\d\d", "2020.01.31 at 13:00:00", capsys.readouterr().out)
    assert printed == (folder / name / "report.txt").read_text()


def test_rounds_as_java_does_and_saves_the_report(folder, capsys):
    assert main(["-minT", "-1", "truth.txt", "one.txt", "-maxT", "-1"]) == 0
    printed = capsys.readouterr().out
    assert "\n    1.0000,     0.0313,     0.0606, truth.txt, one.txt\n" in printed
    assert "P value: 1\nAvg (over pages) R value: 0.0312\n" in printed
    [saved] = folder.glob("evaluation_????_??_??_at_??_??_??.txt")
    assert saved.read_text() == printed


def test_a_pair_that_fails_to_load_is_left_out_with_its_cause(folder, capsys):
    assert main(["truth.txt", "./absent.xml", "-no_s"]) == 0
    out, err = capsys.readouterr()
    assert "   Error loading: ./absent.xml\n" in out
    assert "Resulting F_1 value: 0\n" in out
    assert "LEFT OUT" in err
    assert "No such file" in err
    assert not list(folder.glob("evaluation*"))


def test_saves_the_overlay(folder):
    assert main(["truth.txt", "one.txt", "-no_s", "-i", "a&b.jpg", "-s", "-t", "-tol"]) == 0
    svg = (folder / "plausi.svg").read_text()
    assert svg.count("<polyline") == 33
    assert "a%26b.jpg" in svg


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("truth.txt one.txt -minT 5", "both the minimum and the maximum"),
        ("truth.txt one.txt -minT 9 -maxT 5", "9 and 5"),
        ("truth.txt one.txt -p", "unrecognized arguments: -p"),
        ("two.lst one.txt", "both arguments are .lst"),
        ("two.lst one.lst", "differ in length"),
        ("endless.txt one.txt", "endless.txt: The baseline of row 1"),
    ],
)
def test_refusals(folder, capsys, arguments, cause):
    (folder / "one.lst").write_text("one.txt\n\n")
    (folder / "two.lst").write_text("one.txt\none.txt")
    (folder / "endless.txt").write_text("0,0;200000,0")
    assert main(arguments.split()) != 0
    assert cause in capsys.readouterr().err
