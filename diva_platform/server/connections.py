"""gunicorn's threaded worker, changed so that slow clients block nobody and a busy server makes no entry late.

Every connection has a thread, which costs little while it waits. `DIVA_WEB_THREADS` limits only the requests that are
being worked on. The kernel knows when a connection last carried data, so this needs Linux.
"""

import socket
import struct
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from enum import Enum, auto
from functools import partial
from typing import IO, Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from gunicorn.util import close_graceful
from gunicorn.workers.gthread import TConn, ThreadWorker
from werkzeug.exceptions import ClientDisconnected
from werkzeug.wsgi import get_content_length

from diva_platform import clock
from diva_platform.api import context
from diva_platform.catalog import turns
from diva_platform.settings import Settings

# When fewer threads than this are free, this many connections are dropped, the longest silent first.
_RESERVE = 100
_WATCH_SECONDS = 0.5
# tcpi_last_data_sent and tcpi_last_data_recv in Linux's `struct tcp_info`, in milliseconds.
_TCP_INFO = struct.Struct("44xI4xI")
# The kernel rounds those times by up to this much. It is subtracted, so that a request is never dated too early.
_TICK_SECONDS = 0.01


class _WaitingFor(Enum):
    HEADERS = auto()
    # The server waits for the client to send the body or to read the reply.
    TRANSFER = auto()
    NOTHING = auto()


class _Connection:
    def __init__(self, sock: socket.socket) -> None:
        self.sock, self.is_dropped, self.began = sock, False, clock.now()
        self.expect(_WaitingFor.HEADERS)

    def expect(self, waiting_for: _WaitingFor) -> None:
        self._state = waiting_for, time.monotonic()

    def note_first_bytes(self) -> None:
        """Date the request by the arrival of its first bytes, which may have waited in the kernel's buffer."""
        self.began = clock.now() - timedelta(seconds=max(0, self._seconds_since_data()[1] - _TICK_SECONDS))

    def silent_seconds(self) -> float:
        """Returns how long the client has been silent. Incomplete headers count as silence, even if bytes arrive."""
        waiting_for, since = self._state
        if waiting_for is _WaitingFor.NOTHING:
            return 0
        waited = time.monotonic() - since
        return waited if waiting_for is _WaitingFor.HEADERS else min(waited, *self._seconds_since_data())

    def drop(self) -> None:
        """Shut the socket down, which wakes and ends the thread that waits on it."""
        self.is_dropped = True
        self.expect(_WaitingFor.NOTHING)
        with suppress(OSError):
            self.sock.shutdown(socket.SHUT_RDWR)

    def _seconds_since_data(self) -> tuple[float, float]:
        """Returns the seconds since data was last sent, and since data was last received."""
        try:
            sent, received = _TCP_INFO.unpack(self.sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size))
        except (OSError, AttributeError):
            # Only Linux has TCP_INFO.
            return 0, 0
        return sent / 1000, received / 1000


class Worker(ThreadWorker):  # type: ignore[misc]
    def load_wsgi(self) -> None:
        super().load_wsgi()
        settings = Settings.from_environment()
        self._timeout_seconds = settings.client_timeout_seconds
        self._working = threading.Semaphore(settings.web_threads)
        self._connections: dict[socket.socket, _Connection] = {}
        self._crowded = threading.Event()
        self.wsgi: WSGIApplication = partial(self._serve, self.wsgi)
        threading.Thread(target=self._drop_silent_connections, daemon=True).start()

    def handle(self, conn: TConn) -> Any:
        """Handle one request in the connection's thread. Returns True if the connection is kept alive."""
        self._connections[conn.sock] = connection = _Connection(conn.sock)
        if self._is_crowded():
            self._crowded.set()
        try:
            conn.wait_for_data(self._timeout_seconds)
            conn.data_ready = True
            connection.note_first_bytes()
            is_kept = super().handle(conn)
        finally:
            del self._connections[conn.sock]
        if not is_kept:
            # gunicorn would wait for the client's own close in its main thread, which accepts nothing meanwhile.
            close_graceful(conn.sock)
        return is_kept

    def _serve(self, app: WSGIApplication, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        connection = self._connections[environ["gunicorn.socket"]]
        connection.expect(_WaitingFor.NOTHING)
        environ[context.BEGAN] = connection.began
        turns.IDLE.set(self._idle)
        environ["wsgi.input"] = _Body(environ, connection, self._idle)
        try:
            with self._working:
                return app(environ, start)
        finally:
            connection.expect(_WaitingFor.TRANSFER)

    @contextmanager
    def _idle(self) -> Iterator[None]:
        self._working.release()
        try:
            yield
        finally:
            self._working.acquire()

    def _is_crowded(self) -> bool:
        return bool(len(self._connections) > self.cfg.threads - _RESERVE)

    def _drop_silent_connections(self) -> None:
        while True:
            self._crowded.wait(_WATCH_SECONDS)
            self._crowded.clear()
            silences = {one: one.silent_seconds() for one in list(self._connections.values())}
            excess = _RESERVE if self._is_crowded() else 0
            for place, connection in enumerate(sorted(silences, key=silences.__getitem__, reverse=True)):
                if silences[connection] > (0 if place < excess else self._timeout_seconds):
                    connection.drop()
            # The threads of the dropped connections need a moment to end.
            time.sleep(0.02)


class _Body:
    """A request's body. While a read waits for data, the request does not count towards `DIVA_WEB_THREADS`."""

    def __init__(self, environ: WSGIEnvironment, connection: _Connection, idle: turns.Idle) -> None:
        self._stream: IO[bytes] = environ["wsgi.input"]
        self._connection, self._idle, self._remaining_bytes = connection, idle, get_content_length(environ) or 0

    def read(self, size: int = -1) -> bytes:
        with self._idle():
            self._connection.expect(_WaitingFor.TRANSFER)
            try:
                data = self._stream.read(size)
            finally:
                self._connection.expect(_WaitingFor.NOTHING)
        self._remaining_bytes -= len(data)
        # gunicorn takes a closed connection for the body's end.
        if self._connection.is_dropped or (size and not data and self._remaining_bytes > 0):
            raise ClientDisconnected("The rest of the request never came.")
        return data
