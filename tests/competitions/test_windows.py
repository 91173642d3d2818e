"""Real Windows programs under Wine, on a real server. It runs on every engine."""

import shutil
import socket
import struct

import pytest
from PIL import Image, ImageDraw

from tests.fixtures.contest import Contest, add_toy_task
from tests.fixtures.server import unique
from tests.fixtures.windows_programs import build

# The first test waits for the image to be built.
pytestmark = [pytest.mark.engines, pytest.mark.long, pytest.mark.timeout(1200)]

# For each page, where its ink is and where its word is. The method can only miss the last one.
PAGES = {
    "training/first": ((8, 8, 40, 24), (8, 8, 40, 24)),
    "test/Zürich 1": ((16, 8, 56, 24), (16, 8, 56, 24)),
    "test/σελίδα & 100%": ((8, 16, 48, 40), (8, 16, 48, 40)),
    "test/blot": ((48, 32, 64, 48), (0, 0, 24, 16)),
}
CONTEST = """
kind: dataset
name: {name}
sources: [files: {{image: "{{split}}/{{item}}.jpg", truth: "{{split}}/{{item}}.txt"}}]
public: [training]
---
kind: competition
name: {name}
dataset: {name}
tasks: [text-localization]
phases: [{{name: final, split: test, ways: [windows]}}]
"""
# Wine saves its registry, which is larger than the write limit, after 30 seconds.
LIMITS = {"memory": "512m", "timeout_seconds": 36, "output": "1m"}
BATCH_FILE = '\ufeff@echo off\r\n"%~dp0obey.exe" %*\r\npause\r\n'


@pytest.fixture(scope="module")
def pages(organizer, tmp_path_factory):
    """The folder of a competition of the same name."""
    folder = tmp_path_factory.mktemp("windows") / unique("words")
    for name, (ink, word) in PAGES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        page = Image.new("RGB", (72, 56), "white")
        ImageDraw.Draw(page).rectangle((*ink[:2], ink[2] - 1, ink[3] - 1), "black")
        page.save(folder / f"{name}.jpg")
        (folder / f"{name}.txt").write_text("{},{},{},{},word\n".format(*word))
    (folder / "contest.yaml").write_text(CONTEST.format(name=folder.name))
    organizer.diva("add", folder / "contest.yaml")
    return folder


def word_finder(folder, *, bits=64, dll="ink.dll"):
    library = build("ink.c", folder / "My Tools" / dll, "-shared", bits=bits)
    (folder / "data").mkdir()
    (folder / "data" / "threshold.ini").write_text("128")
    return build("find_word.c", folder / "My Tools" / "Find.EXE", library, "-lgdiplus", bits=bits)


@pytest.mark.parametrize(("bits", "command"), [(64, r'"my tools\find.exe" data\Threshold.ini'), (32, "RUN.BAT")])
def test_a_program_gets_the_score_of_diva_evaluate_and_becomes_an_endpoint(
    server, organizer, team, pages, tmp_path, bits, command
):
    word_finder(tmp_path / "entry", bits=bits)
    (tmp_path / "entry" / "run.bat").write_text('@echo off\r\n"My Tools\\find" data\\threshold.ini "%1" %2\r\n')
    flags = ("--program", tmp_path / "entry", "--command", command, "--publish", "closed-source", "--wait")
    entry = team.diva_json("submit", pages.name, "text-localization", *flags)
    assert (entry["way"], entry["status"], entry["score"]["failures"]) == ("windows", "scored", {})

    caller = server.user()
    for folder in ("truth", "found"):
        (tmp_path / folder).mkdir()
    for page in (pages / "test").glob("*.jpg"):
        run = caller.call(f"methods/{entry['method']}", {"image": (page.name, page.read_bytes())})
        found = caller.request("GET", run["outputs"]["detections"]["url"]).text
        assert found.startswith("{},{},{},{},".format(*PAGES[f"test/{page.stem}"][0]))
        (tmp_path / "found" / f"{page.stem}.txt").write_text(found)
        (tmp_path / "truth" / f"{page.stem}.txt").write_text(page.with_suffix(".txt").read_text())
    report = team.diva_json("evaluate", "text-localization", "truth=truth", "prediction=found", cwd=tmp_path)
    assert 0 < entry["score"]["score"] == report["metrics"]["ap"] < 1

    [verified] = organizer.diva_json("verify", pages.name, entry["id"])["submissions"]
    assert verified["comparison"]["same_outputs"]


def as_dotnet(program):
    """Gives a 64-bit program the headers of an assembly (ECMA-335). No more is read before .NET is needed."""
    content = bytearray(program.read_bytes())
    optional = struct.unpack_from("<I", content, 60)[0] + 24
    address, _, place = struct.unpack_from("<III", content, optional + 240 + 12)
    struct.pack_into("<II", content, optional + 112 + 14 * 8, address, 72)
    struct.pack_into("<IHHIII52x", content, place, 72, 2, 5, address + 72, 32, 1)
    struct.pack_into("<4sHHII12s4x", content, place + 72, b"BSJB", 1, 1, 0, 12, b"v4.0.30319")
    program.write_bytes(content)


@pytest.mark.parametrize(
    ("dll", "change", "cause"),
    [
        ("ink.dll", None, "The program needs ink.dll, which could not be found. Put each DLL beside the .exe"),
        ("mfc140u.dll", None, "mfc140u.dll, which could not be found. Put each DLL beside the .exe. The Visual C++"),
        ("ink.dll", as_dotnet, "The program needs .NET"),
    ],
)
def test_what_a_lone_program_lacks_is_named_at_the_trial(team, pages, tmp_path, dll, change, cause):
    program = word_finder(tmp_path, dll=dll)
    if change:
        change(program)
    refusal = team.diva("submit", pages.name, "text-localization", "--program", program, fails=True).stderr
    assert cause in " ".join(refusal.split())


class Obeying:
    """obey.c as a team's method."""

    def __init__(self, team, contest, program, *flags):
        entry = team.diva_json("submit", contest.name, contest.task, "--program", program, *flags)
        self.team, self.address = team, f"methods/{entry['method']}"

    def __call__(self, order, **values):
        """The run's answer, or else its error's code and message."""
        self.run = run = self.team.call(self.address, {"text": ("in.txt", order)}, **values)
        if error := run["error"]:
            return f"{error['code']}: {error['message']}"
        return self.team.request("GET", run["outputs"]["answer"]["url"]).content.decode("cp1252")

    @property
    def log(self):
        return self.team.request("GET", self.run["log_url"]).content.decode()


@pytest.fixture(scope="module")
def toy_contest(organizer, tiny_images, pages):
    inputs = {"text": "in.txt", "note": {"type": "text", "default": "none"}}
    fields = {"inputs": inputs, "arguments": "in.txt out.txt {note}", "limits": LIMITS}
    task = add_toy_task(organizer, tiny_images, unique("obey"), **fields)
    phases = [{"name": "final", "split": "test", "ways": ["windows"], "run": "by-organizer"}]
    return Contest(organizer, task, words={"practice": {"p": "note"}, "test": {"t": "note"}}, phases=phases)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build("obey.c", tmp_path_factory.mktemp("obey") / "obey.exe", "-lws2_32", "-lcomdlg32")


@pytest.fixture(scope="module")
def obey(server, toy_contest, program):
    return Obeying(server.user(), toy_contest, program)


def test_the_sites_line_to_paste_enters_a_program(team, toy_contest, program, tmp_path):
    shutil.copy(program, tmp_path / "run.exe")
    entry = team.diva_json(*toy_contest.line_to_paste(team, "windows"), cwd=tmp_path)
    assert (entry["way"], entry["status"]) == ("windows", "waiting")


@pytest.fixture(scope="module")
def obey_through_batch_file(server, toy_contest, program):
    program.with_name("go on.Cmd").write_text(BATCH_FILE)
    return Obeying(server.user(), toy_contest, program.parent, "--command", "go on.cmd")


@pytest.mark.parametrize(
    ("order", "outcome"),
    [
        ("exit 3", "exit-status: The program exited with status 3."),
        ("exit 256", "exit-status: The program exited with status 1."),
        ("exit -1", "exit-status: The program exited with status 255."),
        ("exit 0xC0000000", "exit-status: The program exited with status 1."),
        ("crash", "exit-status: The program crashed: page fault on write access"),
        ("recurse", "exit-status: The program crashed: stack overflow"),
        ("fill", "output-too-large: "),
        ("grow", "out-of-memory: "),
        ("box", 'nobody is there to answer its message box: The modèle "a" is missing.'),
        ("dialog", "nobody is there to answer its window: Open"),
        ("show", "nobody is there to answer its window: Result"),
        ("work", "worked"),
        ("keys", "went on"),
    ],
)
def test_a_program_ends_as_it_should(obey, order, outcome):
    assert outcome in obey(order)


def test_a_program_that_hangs_meets_its_time_limit_and_no_other(obey):
    assert obey("hang") == "timeout: The program was stopped at its limit of 36 s."
    assert obey.log == "waiting\n"


def test_the_log_has_both_streams_in_utf8_and_nothing_of_wine(obey):
    obey("talk")
    assert obey.log == "café\nthé"


def test_a_program_reaches_no_listener_outside(obey):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert obey(f"connect {listener.getsockname()[1]}") == "alone"


def test_nothing_is_left_for_the_next_page(obey):
    assert [obey("mark 1"), obey("mark 2")] == ["found 0, left 6"] * 2


def test_a_callers_text_stays_text(obey, obey_through_batch_file):
    harmless_in_quotes = "é & echo a > b | c ^ !PATH! (d), e\\"
    assert obey_through_batch_file("note", note=harmless_in_quotes) == harmless_in_quotes
    assert obey("note", note=(unquotable := 'a" & echo %PATH% \\"')) == unquotable
    assert obey_through_batch_file("note", note=unquotable).startswith("cannot-start: A batch file cannot be given")


def test_a_batch_file_passes_a_failure_on_past_its_pause(obey_through_batch_file):
    assert "exited with status 7" in obey_through_batch_file("exit 7")


def test_diva_check_runs_a_windows_program(team, pages, tmp_path):
    word_finder(tmp_path / "entry")
    flags = ("--program", tmp_path / "entry", "--command", r'"My Tools\Find" data\threshold.ini')
    item = (f"image={pages}/training/first.jpg", f"truth={pages}/training/first.txt")
    assert "on this item: 1.0000" in team.diva("check", "--task", "text-localization", *flags, *item).stdout
