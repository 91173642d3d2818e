"""A server on the backend of a rig, for the benchmarks of clusters."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.fixtures.backends import CHOSEN, variables_for
from tests.fixtures.engine import Registry, TinyImages
from tests.fixtures.server import Server


class _PushedImages(TinyImages):
    make = TinyImages.push


@contextmanager
def server_on(backend: str, *flags: str) -> Iterator[tuple[Server, TinyImages]]:
    if backend != CHOSEN:
        raise SystemExit(f"Run it as: scripts/with-{backend} python -m benchmarks NAME")
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(TemporaryDirectory()))
        cleanup.callback((registry := Registry(folder)).stop)
        images = _PushedImages(None, registry.start())
        os.environ["TEST_BASE_IMAGE"] = images.push_base()
        server = Server(folder, DIVA_REGISTRIES=registry, **variables_for(backend, folder / "home"))
        cleanup.callback(server.stop)
        yield server.start(*flags), images
