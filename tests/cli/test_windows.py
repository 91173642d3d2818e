"""The client on Windows, as far as Linux can imitate it."""

import ast
import io
import os
import shlex
import subprocess
import sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators import BadFile, archives, file_names
from diva_platform import cli
from diva_platform.cli import commands, group, online, windows
from diva_platform.client import folders
from diva_platform.client.connection import sendable
from diva_platform.client.runs import each_inside, inside
from diva_platform.errors import Invalid
from diva_platform.manifests import windows_words
from tests.fixtures.contest import Contest, zip_of
from tests.fixtures.in_process import BY_ITEM

_LOGGED_OUT = SimpleNamespace(token=None)
_SERVER_PACKAGES = {"accounts", "backends", "demo", "operations", "runs", "scratch", "server", "store", "worker"}
_WITHOUT_UNIX = """
import importlib, os, pkgutil, signal, sys

sys.modules.update(dict.fromkeys(["fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"]))
for name in ("fchmod", "fork", "geteuid", "getuid", "killpg", "sched_getaffinity", "sysconf", "wait4"):
    delattr(os, name)
del signal.SIGKILL, signal.SIGXFSZ
for package in ("diva_platform.cli", "diva_platform.client", "diva_evaluators"):
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        if not module.name.endswith("__main__"):
            print(importlib.import_module(module.name).__name__)
"""


@pytest.fixture
def on_windows(monkeypatch):
    """Only our own modules are told, since the standard library would look for Windows' API."""
    for module in (file_names, group, online):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32", stderr=subprocess.DEVNULL))


def program_at(path, script=""):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


@pytest.mark.slow
def test_the_client_and_the_evaluators_import_without_what_only_unix_has():
    done = subprocess.run([sys.executable, "-c", _WITHOUT_UNIX], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert {"diva_platform.cli.commands.submit", "diva_evaluators.truth.cli"} <= set(done.stdout.split())


def test_the_unix_commands_are_those_that_import_the_servers_code():
    def packages(path):
        imports = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        names = [f"{node.module}.{alias.name}".split(".") for node in imports for alias in node.names]
        return {parts[1] for parts in names if parts[0] == "diva_platform"}

    modules = Path(commands.__file__).parent.glob("*.py")
    assert {path.stem for path in modules if packages(path) & _SERVER_PACKAGES} == set(group.UNIX_COMMANDS)


@pytest.mark.parametrize("name", group.UNIX_COMMANDS)
def test_a_unix_command_names_wsl_in_one_line_and_keeps_its_help(on_windows, name):
    refused = CliRunner().invoke(group.diva, [name, "--any-flag"])
    [line] = refused.output.splitlines()
    assert refused.exit_code == 1 and f"'diva {name}'" in line and "WSL" in line
    assert CliRunner().invoke(group.diva, [name, "--help"]).output.startswith(f"Usage: diva {name}")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (r"python src\detect.py", ["python", r"src\detect.py"]),
        (r'"C:\Program Files\a.exe"  --model="my models\b"', [r"C:\Program Files\a.exe", r"--model=my models\b"]),
        (r"C:\Users\O'Brien\a.exe \\host\share\ x", [r"C:\Users\O'Brien\a.exe", "\\\\host\\share\\", "x"]),
        (r'a "b c\\" "" \"d\" "e f', ["a", "b c\\", "", '"d"', "e f"]),
    ],
)
def test_a_command_is_split_as_windows_splits_it(command, words):
    assert shlex.split(windows_words.to_posix(command)) == words


@given(st.lists(st.text("a \t\\\"'#>", max_size=6), max_size=4))
def test_splitting_undoes_pythons_own_quoting_for_windows(words):
    assert shlex.split(windows_words.to_posix(subprocess.list2cmdline(words))) == words


@pytest.mark.slow
def test_online_keeps_backslashes_and_spaces(on_windows, platform, tmp_path):
    contest = Contest(platform.organizer, BY_ITEM)
    program = program_at(tmp_path / "my shout.exe", r"""[ "$1" = 'src\detect.py' ] && tr a-z A-Z < "$2" > "$3" """)
    arguments = ("submit", contest.name, contest.task, "--online", rf'"{program}" src\detect.py', "--wait")
    assert "accuracy: 1.0000" in platform.user().diva(*arguments).stdout


@pytest.mark.parametrize(("command", "cause"), [("detect.py", "python detect.py"), (r"a.exe > logs\a", "No shell")])
def test_online_refuses_what_windows_cannot_start(on_windows, monkeypatch, tmp_path, command, cause):
    monkeypatch.chdir(program_at(tmp_path / "detect.py").parent)
    with pytest.raises(Invalid, match=cause):
        online.resolve(_LOGGED_OUT, "text-localization", command)


def test_only_a_batch_file_gets_every_argument_in_quotes():
    assert windows.for_subprocess(["run.BAT", r"in\R&D.jpg"]) == r'"run.BAT" "in\R&D.jpg"'
    assert windows.for_subprocess(["run.exe", "R&D.jpg"]) == ["run.exe", "R&D.jpg"]


@pytest.mark.parametrize(
    "name", ["urn:7.jpg", "C:evil", r"..\..\evil", 'a<>"|?*', "NUL", "aux.txt", "Com1 .tar.gz", "dot.", "space "]
)
def test_a_name_that_windows_forbids_is_stored_in_the_folder_and_sent_back_unchanged(on_windows, tmp_path, name):
    stored = inside(tmp_path, f"sub/{name}").name
    assert not set(stored) & set('<>:"\\|?*') and stored[-1] not in ". "
    assert stored.partition(".")[0].strip().upper() not in ("NUL", "AUX", "COM1")
    assert sendable(stored) == name
    (packed := tmp_path / "a.zip").write_bytes(zip_of({name.replace("\\", "_"): ""}))
    [unpacked] = archives.extract(packed, tmp_path / "out", keep_dotfiles=True).values()
    assert unpacked == inside(tmp_path / "out", name.replace("\\", "_"))


@pytest.mark.parametrize("name", ["console.txt", "my.nul", "com10", "σελίδα 1.jpg", "a/./b.c"])
def test_an_ordinary_name_stays(on_windows, tmp_path, name):
    assert inside(tmp_path, name) == tmp_path / name


def test_no_name_changes_on_unix(tmp_path):
    assert inside(tmp_path, "aux/urn:7.") == tmp_path / "aux/urn:7."


@pytest.mark.parametrize("name", ["../evil", "a/../../evil", "/evil", "//evil"])
def test_a_name_that_leads_out_is_refused(on_windows, tmp_path, name):
    with pytest.raises(Invalid, match="outside"):
        inside(tmp_path, name)


def test_names_that_the_disk_takes_for_one_are_refused(tmp_path):
    for _, path in each_inside(tmp_path, ["a.txt", "A.txt"]):
        path.touch()
    # With this link, both names are one file, as on a disk that ignores case.
    os.link(tmp_path / "a.txt", tmp_path / "A.TXT")
    with pytest.raises(Invalid, match=r"a\.txt and A\.TXT would be one file"):
        list(each_inside(tmp_path, ["a.txt", "A.TXT"]))


def test_a_member_of_a_zip_replaces_no_file(tmp_path):
    (packed := tmp_path / "a.zip").write_bytes(zip_of({"a.txt": "first", "A.txt": "second"}))
    (tmp_path / "A.txt").symlink_to("a.txt")
    with pytest.raises(BadFile, match=r"'A\.txt' cannot be unpacked"):
        archives.extract(packed, tmp_path)


def test_two_folders_pair_up_by_name_though_paths_have_backslashes():
    stems = folders.by_stem({"a/p1.jpg": PureWindowsPath("C:/scans/a/p1.jpg")})
    region = PureWindowsPath("C:/regions/a/p1_region.xml")
    assert folders.partners(stems, {"a/p1_region.xml": region}) == {"a/p1": region}


def test_init_writes_the_line_endings_of_linux(monkeypatch, tmp_path):
    write_text = Path.write_text
    monkeypatch.setattr(Path, "write_text", lambda *given, **more: write_text(*given, **{"newline": "\r\n"} | more))
    folder = tmp_path / "my kit"
    done = CliRunner().invoke(
        group.diva, ["init", "hisdoc-layout", str(folder)], env={"XDG_CONFIG_HOME": str(tmp_path)}
    )
    assert f'docker build -t my-method "{folder}"' in done.stdout
    has_return = {path.name: b"\r" in path.read_bytes() for path in folder.iterdir()}
    assert has_return == {"method.py": False, "Dockerfile": False, "method.yaml": False}


def test_output_in_a_code_page_escapes_what_it_cannot_hold(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setattr(sys, "argv", ["diva", "init", "hisdoc-layout", str(tmp_path / "éλ")])
    monkeypatch.setattr(sys, "stdout", stdout := io.TextIOWrapper(io.BytesIO(), "cp1252", "surrogateescape"))
    with pytest.raises(SystemExit, match="0"):
        cli.main()
    assert b"\xe9\\u03bb" in stdout.buffer.getvalue()
