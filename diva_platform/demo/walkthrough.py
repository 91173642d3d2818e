"""Runs the commands that an organizer and three teams would type, and shows them."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from diva_platform.demo.manuscripts import STYLES, write_page
from diva_platform.errors import PlatformFault

_DIVA = [sys.executable, "-m", "diva_platform"]
_PAGES_PER_STYLE = {"practice": 1, "test": 4}
# For each task, the method that each team submits.
_ENTRIES = {
    "hisdoc-layout": {"team-ink": "ink-layout", "team-colour": "colour-layout", "team-plain": "threshold-layout"},
    "hisdoc-baselines": {"team-ink": "ink-baselines", "team-plain": "even-baselines"},
    "hisdoc-lines": {"team-ink": "ink-lines", "team-plain": "even-lines"},
}
# Their entries are scored on the public pages too, so that anyone can compare their errors.
_PRACTISING = ("team-ink", "team-plain")


class Walkthrough:
    """`say` shows what happens. The commands' own output goes to `stream`."""

    def __init__(self, folder: Path, say: Callable[[str], None], stream: int) -> None:
        self.folder, self.say, self.stream = folder, say, stream
        # The demo must never touch a real server's database, files or account.
        kept = {name: value for name, value in os.environ.items() if not re.fullmatch("DIVA_.*(URL|TOKEN)", name)}
        self.env = kept | {"DIVA_HOME": str(folder / "home"), "DIVA_KEEP_IMAGES": "false"}
        self.tokens: dict[str, str] = {}
        self.tasks = list(_ENTRIES)

    @property
    def url(self) -> str:
        return self.env["DIVA_URL"]

    @contextmanager
    def server(self, port: int) -> Iterator["subprocess.Popen[bytes]"]:
        """Generates the pages while the server starts."""
        self.say("\n$ diva serve")
        log = self.folder / "server.log"
        with log.open("w") as file:
            process = subprocess.Popen([*_DIVA, "serve", "--port", str(port)], env=self.env, stdout=file, stderr=file)
        try:
            self._write_pages()
            self.env["DIVA_URL"] = self._await_address(process, log)
            yield process
        finally:
            process.terminate()
            process.wait()

    def compete(self) -> None:
        for name in ("organizer", *_ENTRIES["hisdoc-layout"]):
            flags = ["--organizer"] if name == "organizer" else []
            self.tokens[name] = self.diva(None, "user", "add", name, *flags, capture=True).strip()
        self.diva("organizer", "add", "pages/competition.yaml")
        for task, entries in _ENTRIES.items():
            for team, method in entries.items():
                self.diva(team, "submit", "demo", task, f"diva/{method}", "--phase", "final")
            for team in _PRACTISING:
                self.diva(team, "submit", "demo", task, f"diva/{entries[team]}", "--phase", "practice")
        self.diva("organizer", "phase", "close", "demo", "final")
        self.diva("organizer", "batch", "demo")

    def diva(self, account: str | None, *arguments: str, capture: bool = False) -> str:
        self.say(f"\n{account or ''}$ diva {shlex.join(arguments)}")
        env = self.env | ({"DIVA_TOKEN": self.tokens[account]} if account else {})
        stdout = subprocess.PIPE if capture else self.stream
        done = subprocess.run([*_DIVA, *arguments], env=env, cwd=self.folder, stdout=stdout, text=True)
        if done.returncode:
            raise PlatformFault(f"The demo stopped at 'diva {arguments[0]}'. Its files are in {self.folder}.")
        return done.stdout or ""

    def curl_line(self) -> str:
        page = next(self.folder.glob("pages/practice/*/image/*.jpg"))
        authorization = f"Authorization: Bearer {self.tokens['team-ink']}"
        address = f"{self.url}/api/methods/diva/ink-layout"
        return shlex.join(["curl", "-F", f"image=@{page}", "-H", "Prefer: wait=60", "-H", authorization, address])

    def _write_pages(self) -> None:
        pages = self.folder / "pages"
        places = [(split, style) for split, count in _PAGES_PER_STYLE.items() for style in STYLES for _ in range(count)]
        for number, (split, style) in enumerate(places, 1):
            # One hidden page is a grey scan, which colour-layout cannot take.
            is_grey = number == len(places)
            write_page(pages / split / style, f"{style}-{number:02}", seed=number, style=style, grey=is_grey)
        shutil.copy(Path(__file__).with_name("competition.yaml"), pages)

    def _await_address(self, process: "subprocess.Popen[bytes]", log: Path) -> str:
        with log.open() as lines:
            while True:
                has_ended = process.poll() is not None
                if line := lines.readline().rstrip():
                    self.say(line)
                    if found := re.match(r"Serving at (\S+)", line):
                        return found[1]
                elif has_ended:
                    raise PlatformFault("The demo's server did not start.")
                else:
                    time.sleep(0.1)
