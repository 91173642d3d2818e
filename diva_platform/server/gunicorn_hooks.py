"""gunicorn's configuration under `diva serve`."""

import os
import resource
import signal
import sys
import threading
import time

from diva_platform.settings import Settings

threads = Settings.from_environment().web_threads
if sys.platform == "linux":
    worker_class = "diva_platform.server.connections.Worker"
    # The extra threads serve connections that only wait: for their client, for a run, or to start slow work.
    threads += 1000
    worker_connections = 2 * threads
    # The usual soft limit of 1024 open files is less than those connections need.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

# By default, all the servers of one user would share one path for the control socket.
control_socket_disable = True


def when_ready(_server: object) -> None:
    """Stop gunicorn when `diva serve` ends, even if it was killed, so that the port is freed."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
