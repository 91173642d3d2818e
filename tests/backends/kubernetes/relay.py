"""Passes TCP connections on. Stopping it is an outage for its clients alone."""

import select
import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, target, host="127.0.0.1"):
        self._target, self.address = target, (host, 0)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        listener = socket.create_server(self.address)
        self.address, self._stopping, self._threads = listener.getsockname(), threading.Event(), []
        self._begin(self._accept, listener)
        return self

    def stop(self):
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _begin(self, work, connection):
        (thread := threading.Thread(target=work, args=(connection,), daemon=True)).start()
        self._threads.append(thread)

    def _readable(self, *sockets):
        while not self._stopping.is_set():
            yield from select.select(sockets, [], [], 0.1)[0]

    def _accept(self, listener):
        with listener:
            for _ in self._readable(listener):
                self._begin(self._pass_on, listener.accept()[0])

    def _pass_on(self, client):
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            for sender in self._readable(client, server):
                if not (data := sender.recv(2**16)):
                    return
                (server if sender is client else client).sendall(data)
