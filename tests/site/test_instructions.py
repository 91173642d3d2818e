"""How to submit: what the overview says, and whether its lines work."""

import shlex
import subprocess
import sys
from types import SimpleNamespace
from urllib.parse import urlencode

import click
import pytest
from lxml import html

from diva_platform.cli import online
from diva_platform.cli.group import diva
from diva_platform.manifests.model import Way
from diva_platform.site import instructions
from tests.fixtures.contest import Contest


def overview(user, contest, **query):
    return html.fromstring(user.request("GET", f"{user.server.url}/{contest.address}?{urlencode(query)}").text)


def lines_of(page, part="how-to-submit"):
    return [line for code in page.xpath(f"//*[@id='{part}']//pre/code") for line in code.text_content().splitlines()]


def paste(user, line):
    program, *words = shlex.split(line)
    assert program == "diva"
    return user.diva(*words)


def test_every_line_is_one_that_diva_takes(platform, tmp_path, monkeypatch):
    phase = {"name": "final", "split": "test", "ways": list(Way), "modes": ["set"]}
    contest = Contest(
        platform.organizer, phases=[phase], base_images={"plain": "shout"}, rules="Be fair.", dataset={"terms": "Cite."}
    )
    monkeypatch.chdir(tmp_path)
    for name in ("run.sh", "run.exe", "machine.ova", "my-results"):
        (tmp_path / name).touch()
    page = overview(platform.anonymous, contest)
    assert set(instructions.TITLES) == set(Way)
    for way in Way:
        submit = lines_of(page, f"way-{way}")[-1]
        assert "--phase final" in submit and ("--mode set" in submit) == (way not in (Way.RESULTS, Way.ONLINE))
    commands = [shlex.split(line)[1:] for line in lines_of(page) if line.startswith("diva ")]
    assert {name for name, *_ in commands} == {"login", "join", "download", "init", "check", "submit"}
    for name, *words in commands:
        context = click.Context(diva)
        monkeypatch.setenv("DIVA_TOKEN", "given")
        diva.get_command(context, name).make_context(name, words, context)


def test_the_lines_enter_the_chosen_phase_with_only_its_ways(platform, tmp_path, monkeypatch):
    phases = [
        {"name": "practice", "split": "practice"},
        {"name": "final", "split": "test", "ways": ["results"]},
    ]
    dataset = {"terms": "Cite.", "inputs_public": ["test"]}
    contest, team = Contest(platform.organizer, phases=phases, rules="Be fair.", dataset=dataset), platform.user()
    assert any(line.startswith("docker ") for line in lines_of(overview(team, contest)))
    monkeypatch.chdir(tmp_path)
    *_, login, join, download, submit = lines = lines_of(overview(team, contest, phase="final"))
    assert login == f"diva login {platform.url}" and not any("docker" in line for line in lines)
    paste(team, join)
    paste(team, download)
    (tmp_path / "my-results").mkdir()
    for given in (tmp_path / contest.name / "test/text").iterdir():
        (tmp_path / "my-results" / given.name).write_text(given.read_text().upper())
    assert "in the phase final" in paste(team, submit).stdout
    platform.work()
    assert [one["score"] for one in contest.entries(phase="final")] == [1]


def test_init_prints_a_line_that_works_or_else_says_where_to_find_one(platform, tmp_path):
    phases = [{"name": "over", "split": "test", "closes": platform.soon(days=-1)}, {"name": "now", "split": "test"}]
    contest, team = Contest(platform.organizer, phases=phases), platform.user()
    last = team.diva("init", "shout", tmp_path / "a").stdout.splitlines()[-1]
    assert last == f"  diva submit {contest.name} shout --phase now my-method.tar"

    without_archives = platform.contest("by-item")
    for task, named in [("by-item", [without_archives]), ("shout", [platform.contest(), contest])]:
        printed = team.diva("init", task, tmp_path / task).stdout
        assert ".tar" not in printed and "How to submit" in printed
        assert printed.split()[-len(named) :] == [
            f"{platform.url}/{one.address}?task={task}#how-to-submit" for one in named
        ]


def test_the_forms_online_line_works(platform, tmp_path, monkeypatch):
    contest, team = platform.contest("by-item"), platform.user()
    page = html.fromstring(team.request("GET", f"{platform.url}/{contest.address}/submissions").text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sys.executable.rpartition("/")[0])
    # The command's output goes to standard error, which is no real file here.
    monkeypatch.setattr(online, "sys", SimpleNamespace(platform=sys.platform, stderr=subprocess.DEVNULL))
    paste(team, next(line for line in lines_of(overview(team, contest)) if line.startswith("diva init")))
    [line] = lines_of(page, "entry")
    paste(team, line)
    platform.work()
    assert [one["way"] for one in contest.entries()] == ["online"]


@pytest.mark.parametrize(
    ("dates", "words"),
    [({"closes": "2001-01-01T00:00Z"}, "has closed"), ({"opens": "2999-01-01T00:00Z"}, "entries from")],
)
def test_a_phase_that_is_not_open_says_so(platform, dates, words):
    page = overview(platform.anonymous, platform.contest(**dates))
    assert words in page.get_element_by_id("how-to-submit").text_content()
    assert bool(lines_of(page)) == ("opens" in dates)


def test_nothing_is_offered_that_the_server_would_refuse(make_platform):
    platform = make_platform(open_signup=False)
    # The dataset has no such input, so no method can run on it.
    task = platform.add_task("lacking", inputs={"scan": "in.txt"})
    page = overview(platform.anonymous, platform.contest(task, ways=["results"]))
    text = page.xpath("//main")[0].text_content()
    assert "Ask an organizer for an account" in text
    assert not any(words in text for words in ("Sign up", "Starter kit", "Docker", "no GPU"))


@pytest.mark.slow
def test_pip_installs_diva_from_the_server(platform, tmp_path):
    [line] = [one for one in lines_of(overview(platform.anonymous, platform.contest())) if one.startswith("pip ")]
    address, target = shlex.split(line)[-1], tmp_path / "installed"
    (wheel := tmp_path / address.rpartition("/")[2]).write_bytes(platform.anonymous.request("GET", address).content)
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", "--target", target, wheel]
    subprocess.run(pip, check=True, capture_output=True)
    # With -S the checkout's editable installation is not set up, so only the wheel's files can answer.
    paths = f"{target}:{click.__path__[0]}/.."
    init = [sys.executable, "-S", target / "bin/diva", "init", "hisdoc-layout", "kit"]
    subprocess.run(init, check=True, cwd=tmp_path, env={"PYTHONPATH": paths, "HOME": str(tmp_path)})
    assert "zlib" in (tmp_path / "kit/method.py").read_text()
    assert "Requires-Dist: click" in next(target.glob("*.dist-info/METADATA")).read_text()
    assert not list(target.rglob(".*"))
