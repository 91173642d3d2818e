"""The requests that bypass the SDK, against a stand-in for an engine that is reached over TCP."""

import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from docker import DockerClient
from docker.errors import NotFound

from diva_platform.backends.docker.engine import Engine, explain, faults
from diva_platform.errors import PlatformFault
from diva_platform.settings import Settings


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        """The reply names the client's port, and so its connection."""
        body = json.dumps({"message": f"from {self.client_address[1]}"}).encode()
        self.send_response(404 if "missing" in self.path else 200)
        self.send_header("Content-Length", str(len(body) + ("cut" in self.path)))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = "cut" in self.path


@pytest.fixture
def over_tcp():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        with closing(DockerClient(f"tcp://127.0.0.1:{server.server_port}", version="1.41")) as client:
            yield Engine(Settings(), client)
        server.shutdown()


def test_a_connection_is_used_again_unless_its_reply_was_left_unread(over_tcp):
    first = over_tcp.request("GET", "/any")
    assert over_tcp.request("GET", "/any") == first
    with over_tcp.stream("GET", "/any") as response:
        response.read(1)
    assert json.loads(over_tcp.request("GET", "/any")) != json.loads(first)


def test_a_refusal_gives_the_engines_words(over_tcp):
    with pytest.raises(NotFound) as raised:
        over_tcp.request("GET", "/missing")
    assert explain(raised.value).startswith("from ")


def test_a_reply_that_is_cut_short_is_the_platforms_fault(over_tcp):
    with pytest.raises(PlatformFault, match="could not ask"), faults("ask"):
        over_tcp.request("GET", "/cut")
