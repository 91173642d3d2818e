"""gunicorn's configuration under `diva serve`."""

import os
import signal
import threading
import time

# Its default place is shared by every server of one user.
control_socket_disable = True


def when_ready(_server: object) -> None:
    """End with `diva serve`, even if that is killed, so that the port comes free."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
