from pathlib import Path

from diva_platform.backends.base import Outcome
from tests.fixtures import in_process


def test_a_program_that_adds_the_extension_itself_earns_advice_that_works(make_platform, monkeypatch):
    def run_program(_, program):
        Path(f"{program.command[2]}.txt").write_text("ink")
        return Outcome(None, exit_status=0)

    monkeypatch.setattr(in_process.Platform, "_run", run_program)
    user = make_platform().user("owner")

    def call(command):
        ports = {"inputs": {"page": "in.txt"}, "outputs": {"text": "out.txt"}}
        method = user.register({"name": "ocr", "image": "ocr", "command": command} | ports)
        return user.call(method["url"], {"page": ("p.txt", "a")})

    assert "write out in the command, in place of out.txt" in call("ocr in.txt out.txt")["error"]["message"]
    assert call("ocr in.txt out")["status"] == "succeeded"
