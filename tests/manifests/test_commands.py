import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_platform.errors import Invalid
from diva_platform.manifests import commands
from diva_platform.manifests.loading import from_json

TASK = from_json(
    {
        "kind": "task",
        "name": "layout",
        "arguments": "in.jpg out.png",
        "inputs": {"image": "in.jpg"},
        "outputs": {"layout": "out.png"},
        "limits": {"memory": "8g"},
        "evaluator": "layout",
        "wiring": {"prediction": "method.layout"},
        "rank": "mean_iu",
    }
)


def resolve(command=None, entrypoint=(), cmd=(), **fields):
    manifest = from_json({"name": "m", "image": "team/m", "task": "layout", "command": command, **fields})
    return commands.resolve(manifest, TASK, entrypoint, cmd)


@pytest.mark.parametrize(
    ("command", "entrypoint", "cmd", "final"),
    [
        ("run.sh", ["/other"], [], "run.sh in.jpg out.png"),
        ("run.sh -o out.png --in=in.jpg", [], [], "run.sh -o out.png --in=in.jpg"),
        ("run.sh {image} {layout}", [], [], "run.sh {image} {layout}"),
        (None, ["python3", "run.py"], ["--help"], "python3 run.py in.jpg out.png"),
        (None, [], ["run.sh"], "run.sh in.jpg out.png"),
        (None, ["/bin/sh", "-c", "python3 run.py"], [], """/bin/sh -c 'python3 run.py "$@"' /bin/sh in.jpg out.png"""),
    ],
)
def test_the_final_command(command, entrypoint, cmd, final):
    resolved = resolve(command, entrypoint, cmd)
    assert list(resolved.command) == shlex.split(final)
    assert resolved.limits == TASK.limits


@pytest.mark.parametrize(
    ("command", "cmd", "remedy"),
    [
        ("run.sh in.jpg", [], "leaves out out.png"),
        ("run.sh in.jpg result", [], "adds the extension itself, write out.$"),
        ("run.sh /data/input.jpg /data/result.png", [], "'/data/input.jpg', which will not be this run's file"),
        ("python3 run.py /data/input.jpg", [], "as in 'python3 run.py in.jpg out.png'"),
        ("python3 run.py in.jpg", [], "as in 'python3 run.py in.jpg out.png'"),
        ("sh -c 'run in.jpg out.png'", [], "files as {image} {layout} within the script.$"),
        ("run.sh {picture} out.png", [], "the ports are: image, layout"),
        (None, [], "has no ENTRYPOINT or CMD"),
        (None, ["python3"], "Name your program with --command"),
    ],
)
def test_a_command_that_cannot_work_is_refused(command, cmd, remedy):
    with pytest.raises(Invalid, match=remedy):
        resolve(command, cmd=cmd)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("run ./in.jpg --out=./out.png", "run /i --out=/o"),
        ("run in.jpg out.png mask.png --mask=mask.png --mask={mask}", "run /i /o"),
        ("run in.jpg {box...} out.png", "run /i 1 -2.5 3 /o"),
    ],
)
def test_the_words_of_a_run(command, words):
    inputs = {"mask": {"file": "mask.png", "optional": True}}
    inputs |= {"box": {"type": "text", "default": ""}} if "box" in command else {}
    values = {"image": "/i", "layout": "/o", "box": "1,-2.5 --flag /path 3"}
    assert commands.build(resolve(command, inputs=inputs), values) == words.split()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("ocr in.jpg out txt", "ocr /i.jpg /o/out txt"),
        ("ocr {image} --base=./out", "ocr /i.jpg --base=/o/out"),
        ("sh -c 'ocr {image} {alto:stem}'", "sh -c 'ocr /i.jpg /o/out'"),
        # A command that names its files, or none of them, means something else by the word.
        ("ocr out in.jpg out.txt out.xml", "ocr out /i.jpg /o/out.txt /o/out.xml"),
        ("ocr out", "ocr out /i.jpg /o/out.txt /o/out.xml"),
    ],
)
def test_a_stem_stands_for_all_its_outputs(command, words):
    ports = {"inputs": {"image": "in.jpg"}, "outputs": {"text": "out.txt", "alto": "out.xml"}}
    manifest = commands.resolve(from_json({"name": "m", "image": "m", "command": command, **ports}), None, (), ())
    values = {"image": "/i.jpg", "text": "/o/out.txt", "alto": "/o/out.xml"}
    assert commands.build(manifest, values) == shlex.split(words)


def test_an_interpreter_with_its_script_in_cmd_earns_the_whole_command():
    with pytest.raises(Invalid, match=r"--command 'python3 run\.py'"):
        resolve(entrypoint=["python3"], cmd=["run.py"])


@pytest.mark.parametrize(
    ("port", "remedy"),
    [
        ({"type": "integer", "default": 51}, "never gets the input window. Write {window}"),
        ("51", "write {type: integer, default: 51}"),
        ("true", "write {type: boolean, default: true}"),
    ],
)
def test_a_parameter_that_could_not_work_is_refused(port, remedy):
    with pytest.raises(Invalid, match=remedy):
        resolve("run.sh", inputs={"window": port})


@given(st.text() | st.sampled_from(["{image}", "$(reboot)", "in.jpg", "-rf", "a 'b' \"c\""]))
def test_a_value_stays_one_word_of_plain_text(text):
    manifest = resolve("run in.jpg --out=out.png {note} -n={note}", inputs={"note": {"type": "text", "default": "x"}})
    words = commands.build(manifest, {"image": "/i", "layout": "/o", "note": text})
    assert words == ["run", "/i", "--out=/o", text, f"-n={text}"]
