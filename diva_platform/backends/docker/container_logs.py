"""Reads what a container printed."""

import io
import struct
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, cast

import urllib3

from diva_platform.backends import watching
from diva_platform.backends.docker.containers import Container
from diva_platform.backends.node.exchange import MAX_RAW_LOG_BYTES

_FRAME = struct.Struct(">4xI")
_END_SECONDS = 60


def configuration(*, is_podman: bool) -> dict[str, Any]:
    # Podman has no second file: at the limit it empties the log, and so may lose all but the last line.
    return {"Type": "none"} if is_podman else {"Type": "json-file", "Config": {"max-size": "3m", "max-file": "2"}}


def follow(container: Container) -> Callable[[], bytes]:
    """Call it before the container starts, and its result once that has ended."""
    engine, address = container.engine, f"/containers/{container.id}"
    streams = {"stdout": 1, "stderr": 1}

    def read_afterwards() -> bytes:
        with engine.stream("GET", f"{address}/logs", streams | {"tail": watching.MAX_LOG_LINES + 1}) as response:
            return _end_of(response)

    if not engine.is_podman:
        return read_afterwards
    stack = ExitStack()
    attached = stack.enter_context(engine.stream("POST", f"{address}/attach", streams | {"stream": 1}, timeout=None))

    def read_meanwhile() -> bytes:
        with stack:
            return _end_of(attached)

    reading = watching.in_background(read_meanwhile)
    return lambda: reading.result(_END_SECONDS)


def _end_of(response: urllib3.BaseHTTPResponse) -> bytes:
    pieces: deque[bytes] = deque()
    size, is_cut = 0, False
    response.auto_close = False  # type: ignore[attr-defined]
    frames = io.BufferedReader(cast(io.RawIOBase, response), 2**16)
    while len(header := frames.read(_FRAME.size)) == _FRAME.size:
        pieces.append(frames.read(_FRAME.unpack(header)[0]))
        size += len(pieces[-1])
        while size > MAX_RAW_LOG_BYTES:
            size, is_cut = size - len(pieces.popleft()), True
    return watching.end_of(b"".join(pieces), is_cut=is_cut)
