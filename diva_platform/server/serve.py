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
from contextlib import suppress
from typing import NoReturn

import sqlalchemy as sa

from diva_platform.catalog import bundled_methods
from diva_platform.competitions import item_reports
from diva_platform.errors import Invalid, PlatformFault
from diva_platform.images.model import Image
from diva_platform.operations import logs
from diva_platform.runs.machine import Machine
from diva_platform.server import interpreter
from diva_platform.settings import Settings
from diva_platform.store.database import Store
from diva_platform.worker import process, queues, retries

_WATCH_SECONDS = 0.5
_COPY_RETRY_SECONDS = 300
# What `diva serve` allows its worker's runs when it stops. The rest start again with the next worker.
_DRAIN_SECONDS = 5


def open_store(settings: Settings) -> Store:
    store = Store(settings)
    try:
        store.migrate()
        queues.migrate(store)
    except sa.exc.OperationalError as error:
        raise PlatformFault(f"The database cannot be opened: {error.orig}") from None
    try:
        store.blobs.check()
    except PlatformFault as fault:
        cause = str(fault.__cause__).partition("\n")[0]
        raise PlatformFault(f"The store at DIVA_BLOB_URL cannot be opened: {cause}") from None
    return store


def serve(settings: Settings, host: str, port: int, say: Callable[[str], None], *, with_worker: bool) -> None:
    """Run gunicorn and a worker until a signal comes, starting either again if it dies."""
    logs.configure(settings)
    listener = _bind(host, port)
    machine = Machine(store := open_store(settings))
    # A build on a cluster may wait for hours, and the versions that the home has will do meanwhile.
    is_later = machine.backend.is_scheduled and bundled_methods.newest_in_an_image(store) is not None
    images = None if is_later else bundled_methods.register(machine, say)
    item_reports.fill_in_older_scores(store)
    listener.listen(2048)
    commands = [_gunicorn(settings, listener)]
    if with_worker:
        commands.append([sys.executable, "-m", "diva_platform", "worker", "--parent", str(os.getpid())])
    stopping = threading.Event()
    _set_on_signals(stopping)

    def start(command: list[str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(command, pass_fds=[listener.fileno()] if command is commands[0] else [])

    children = [start(command) for command in commands]
    say(f"Serving at http://{host}:{listener.getsockname()[1]} from {settings.home}")
    threading.Thread(target=_keep_bundled_images, args=(machine, images, say), daemon=True).start()
    while not stopping.wait(_WATCH_SECONDS):
        for index, child in enumerate(children):
            if child.poll() is not None and not stopping.wait(1):
                say(f"The {('web server', 'worker')[index]} ended with status {child.returncode}; starting it again.")
                children[index] = start(commands[index])
    for child in children:
        child.terminate()
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.wait(_DRAIN_SECONDS)
        child.terminate()
        child.wait()
    machine.close()


def work(settings: Settings, parent: int | None) -> NoReturn:
    logs.configure(settings)
    machine = Machine(open_store(settings))
    _set_on_signals(draining := threading.Event(), abandoning := threading.Event())
    if parent:
        threading.Thread(target=_stop_with, args=(parent, draining, abandoning), daemon=True).start()
    interpreter.tune()
    process.work(machine, draining, abandoning)
    # Python would wait for DBOS's threads, and for the jobs that a second signal has abandoned.
    logging.shutdown()
    os._exit(0)


def _keep_bundled_images(machine: Machine, images: list[Image] | None, say: Callable[[str], None]) -> None:
    """Without `images`, it builds and registers them first."""
    # On Linux this lowers the priority of this thread alone, so that the web server starts first.
    if sys.platform == "linux":
        os.nice(19)
    while True:
        with retries.reporting("Keeping the bundled images"):
            if images is None:
                images = bundled_methods.register(machine, say)
            return bundled_methods.keep_copies(machine, images, say)
        time.sleep(_COPY_RETRY_SECONDS)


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
        *("--workers", str(settings.web_processes)),
        *("--graceful-timeout", "2", "--log-level", "warning"),
    ]


def _set_on_signals(*events: threading.Event) -> None:
    """Each SIGINT or SIGTERM sets the next event."""

    def set_next(*_: object) -> None:
        if unset := [event for event in events if not event.is_set()]:
            # The interrupted thread may hold the event's lock.
            threading.Thread(target=unset[0].set).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, set_next)


def _stop_with(parent: int, *events: threading.Event) -> None:
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    for event in events:
        event.set()
