"""`diva serve` and `diva worker`: the processes, and their start and end."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable

from diva_platform.catalog import bundled
from diva_platform.errors import Invalid
from diva_platform.runs import jobs
from diva_platform.runs.machine import Machine
from diva_platform.server import worker
from diva_platform.settings import Settings
from diva_platform.store.database import Store

_WATCH_SECONDS = 0.5


def open_store(settings: Settings) -> Store:
    store = Store(settings)
    store.migrate()
    jobs.migrate(store)
    return store


def serve(settings: Settings, host: str, port: int, say: Callable[[str], None], *, with_worker: bool) -> None:
    """Run gunicorn and a worker until a signal comes, starting either again if it dies."""
    listener = _bind(host, port)
    bundled.register(Machine(open_store(settings)), say)
    listener.listen(2048)
    commands = [_gunicorn(settings, listener)]
    if with_worker:
        commands.append([sys.executable, "-m", "diva_platform", "worker", "--parent", str(os.getpid())])
    stopping = _stop_on_signals()

    def start(command: list[str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(command, pass_fds=[listener.fileno()] if command is commands[0] else [])

    children = [start(command) for command in commands]
    say(f"Serving at http://{host}:{listener.getsockname()[1]} from {settings.home}")
    while not stopping.wait(_WATCH_SECONDS):
        for index, child in enumerate(children):
            if child.poll() is not None and not stopping.wait(1):
                say(f"The {('web server', 'worker')[index]} ended with status {child.returncode}; starting it again.")
                children[index] = start(commands[index])
    for child in children:
        child.terminate()
    for child in children:
        child.wait()


def work(settings: Settings, parent: int | None) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    stopping = _stop_on_signals()
    if parent:
        threading.Thread(target=_stop_with, args=(parent, stopping), daemon=True).start()
    worker.work(open_store(settings), stopping)


def _bind(host: str, port: int) -> socket.socket:
    """Bound here, so that a port in use is reported before the images are built."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise Invalid(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port.") from None
    return listener


def _gunicorn(settings: Settings, listener: socket.socket) -> list[str]:
    return [
        *(sys.executable, "-m", "gunicorn", "diva_platform.server.wsgi:app"),
        *("--config", "python:diva_platform.server.gunicorn_hooks"),
        *("--bind", f"fd://{listener.fileno()}"),
        *("--workers", str(settings.web_processes), "--threads", str(settings.web_threads)),
        *("--graceful-timeout", "2", "--log-level", "warning"),
    ]


def _stop_on_signals() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


def _stop_with(parent: int, stopping: threading.Event) -> None:
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    stopping.set()
