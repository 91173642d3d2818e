import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from werkzeug.serving import make_server

from diva_platform.api.context import EXTENSION
from diva_platform.server.app import create_app
from tests.divaservices.clients import OUTPUT_FOLDER, Client, document, file, parameter


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


class Host:
    """A web server on loopback. A page is bytes, or a list of the pieces of a raw answer, sent with pauses."""

    def __init__(self):
        self.pages, self.asked, self.name = {}, [], None
        host = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                host.asked.append(self.path)
                page = host.pages.get(self.path, [b"HTTP/1.0 404 Not Found\r\n\r\n"])
                if isinstance(page, bytes):
                    page = [b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(page), page)]
                with suppress(OSError):
                    for number, piece in enumerate(page):
                        time.sleep(0.05 if number else 0)
                        self.wfile.write(piece)

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)

    def offer(self, path, page):
        self.pages[path] = page
        return f"http://{self.name}{path}"

    def redirect(self, path, target):
        return self.offer(path, [f"HTTP/1.0 302 Found\r\nLocation: {target}\r\n\r\n".encode()])


@contextmanager
def hosting():
    host = Host()
    with serving(host.server) as host.name:
        yield host


@pytest.fixture(scope="session")
def host():
    """The one from which `open_url` may fetch."""
    with hosting() as allowed:
        yield allowed


@pytest.fixture
def private_host():
    with hosting() as other:
        yield other


@pytest.fixture(scope="session")
def open_url(server, host):
    """A second web server before the shared one's store and worker, with anonymous calls and little storage."""
    changes = {"anonymous_calls": True, "fetch_hosts": (host.name,), "max_call_storage_gb": 0.001}
    app = create_app(replace(server.store.settings, **changes))
    with serving(make_server("127.0.0.1", 0, app, threaded=True)) as name:
        yield f"http://{name}"
    app.extensions[EXTENSION].store.engine.dispose()


@pytest.fixture
def client(server, team):
    return Client(server.url, team)


@pytest.fixture
def importer(open_url, team):
    return Client(open_url, team)


@pytest.fixture(scope="session")
def image_with(tiny_images):
    def push(script, *names):
        return tiny_images.push(files={f"input/{name}": f"#!/bin/sh\n{script}\n" for name in names or ["script.sh"]})

    return push


@pytest.fixture(scope="session")
def author(server):
    return Client(server.url, server.user())


@pytest.fixture(scope="session")
def echo(author, image_with):
    """A method that answers with its two files and its other arguments, and fails for the note `fail`."""
    script = """echo working; [ "$3" != fail ] || { echo broken >&2; exit 3; }
    { cat "$1" "$2"; shift 2; printf '|%s' "$@"; } > answer.txt"""
    inputs = [
        file("first", "text/plain"),
        file("second text", "text/plain"),
        parameter("text", "note", default="none", max=80),
        parameter("number", "cutoff", default=128, min=0, max=255),
        parameter("select", "skew", values=["true", "false"], default=1),
        OUTPUT_FOLDER,
    ]
    return author.register(document(image_with(script), inputs, [file("reply", "text/plain")]))
