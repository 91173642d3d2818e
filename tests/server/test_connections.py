"""Clients that stall, and a server that does."""

import json
import os
import select
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta

import pytest

from diva_platform import clock
from tests.fixtures.server import NO_ENGINE, Server, eventually

pytestmark = [pytest.mark.live, pytest.mark.long]

HEADERS = b"POST /api/signup HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\n"
STALLS = {
    "silent": b"",
    "within the headers": HEADERS,
    "before the body": HEADERS + b"Content-Length: 50\r\n\r\n",
    "within a chunked body": HEADERS + b"Transfer-Encoding: chunked\r\n\r\n5\r\n{",
    "after a refusal": b"POST /api/files HTTP/1.1\r\nHost: a\r\nContent-Length: 50\r\n\r\n",
    "at the close": b"GET /api/health HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n",
}


def server_with(tmp_path_factory, timeout_seconds):
    settings = {"DIVA_CLIENT_TIMEOUT_SECONDS": str(timeout_seconds), "DIVA_WEB_THREADS": "8"}
    server = Server(tmp_path_factory.mktemp("connections"), **settings, **NO_ENGINE)
    yield server.start("--no-worker")
    server.stop()
    assert server.tracebacks() == []


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    """It drops nobody for lack of time, so what answers here answers beside the stalled connections."""
    yield from server_with(tmp_path_factory, 600)


@pytest.fixture(scope="module")
def hasty(tmp_path_factory):
    yield from server_with(tmp_path_factory, 1)


@pytest.fixture
def connect():
    with ExitStack() as sockets:

        def connect(server, sent):
            client = sockets.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=30))
            client.sendall(sent)
            return client

        yield connect


def read_to_the_end(client):
    received = b""
    with suppress(ConnectionResetError):
        while data := client.recv(2**20):
            received += data
    return received


@pytest.mark.parametrize("stall", STALLS)
def test_requests_are_answered_beside_200_connections_that_stall(patient, connect, stall):
    for _ in range(200):
        connect(patient, STALLS[stall])
    assert patient.anonymous.request("GET", "health", timeout=20).ok


def test_with_more_stalled_connections_than_threads_the_oldest_go(patient, connect):
    oldest, *_ = [connect(patient, STALLS["before the body"]) for _ in range(1200)]
    assert patient.anonymous.request("GET", "health", timeout=30).ok
    assert read_to_the_end(oldest) == b""


def test_silent_connections_are_dropped(hasty, connect):
    clients = {stall: connect(hasty, sent) for stall, sent in STALLS.items()}
    replies = {stall: read_to_the_end(client)[9:12] for stall, client in clients.items()}
    assert replies == dict.fromkeys(STALLS, b"") | {"after a refusal": b"401", "at the close": b"200"}


def test_headers_must_come_whole_but_a_body_may_come_slowly(hasty, connect):
    body = json.dumps({"name": "slow", "password": "a long password"}).encode()
    trickling, uploading = connect(hasty, HEADERS), connect(hasty, HEADERS + b"Content-Length: %d\r\n\r\n" % len(body))
    for start in range(0, len(body), 4):
        time.sleep(0.2)
        uploading.sendall(body[start : start + 4])
        with suppress(OSError):
            trickling.sendall(b"X: y\r\n")
    assert uploading.recv(12) == b"HTTP/1.1 201"
    assert select.select([trickling], [], [], 0)[0] and read_to_the_end(trickling) == b""


def test_a_body_that_is_cut_short_is_not_taken_for_whole(patient, connect):
    body = json.dumps({"name": "cut", "password": "a long password"}).encode()
    client = connect(patient, HEADERS + b"Content-Length: %d\r\n\r\n" % (len(body) + 1) + body)
    client.shutdown(socket.SHUT_WR)
    assert read_to_the_end(client).startswith(b"HTTP/1.1 400")


def test_a_client_that_never_takes_its_reply_is_dropped(hasty, connect):
    request = b"GET /api/explorer/swagger-ui-bundle.js HTTP/1.1\r\nHost: a\r\n\r\n"
    client = connect(hasty, request * 40)
    time.sleep(4)
    assert 0 < read_to_the_end(client).count(b"HTTP/1.1 200 OK") < 40


def test_an_entry_that_reached_a_frozen_server_keeps_its_time(patient, connect):
    organizer, team = patient.user(organizer=True), patient.user()
    body = b'{"task": "none", "online": true}'
    request = (
        f"POST /api/competitions/none/submissions HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {team.token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    ).encode()
    [master] = subprocess.check_output(["pgrep", "-P", str(patient.process.pid)]).split()
    [web] = map(int, subprocess.check_output(["pgrep", "-P", master]).split())
    os.kill(web, signal.SIGSTOP)
    try:
        client, sent_at = connect(patient, request + body), clock.now()
        time.sleep(2)
    finally:
        os.kill(web, signal.SIGCONT)
    read_to_the_end(client)
    [refusal] = eventually(lambda: organizer.get("audit", actor=team.name)["entries"], 10)
    assert abs(datetime.fromisoformat(refusal["details"]["began_at"]) - sent_at) < timedelta(seconds=1)
