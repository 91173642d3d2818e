"""Settings of Python itself, for a process whose threads share one write lock."""

import gc
import sys


def tune() -> None:
    """Call it once everything is imported."""
    # A thread gives the interpreter up for each statement that it sends, and by default waits 5 ms to get it back.
    sys.setswitchinterval(0.001)
    # A full collection stops all threads, and would spend most of its time on the modules.
    gc.freeze()
