from contextlib import ExitStack

import pytest

from tests.fixtures.server import Server
from tests.operations import stored_homes


@pytest.fixture
def new_server(tmp_path_factory):
    """Makes a server with no engine, which is not started."""
    with ExitStack() as servers:

        def make(**settings):
            server = Server(tmp_path_factory.mktemp("server"), **stored_homes.SETTINGS | settings)
            servers.callback(server.stop)
            return server

        yield make


@pytest.fixture
def lived_in(new_server):
    """A server, not started, with the newest stored home. `facts` tells what it holds."""
    server = new_server()
    server.facts = stored_homes.unpack(stored_homes.ARCHIVES[-1], server.folder)
    server.store.migrate()
    return server
