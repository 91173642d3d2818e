"""Tunes the Python interpreter for a process whose threads share one database write lock."""

import gc
import sys


def tune() -> None:
    """Call it once everything is imported."""
    # A thread releases the GIL for each SQL statement, and by default waits up to 5 ms to get it back.
    sys.setswitchinterval(0.001)
    # A full garbage collection stops all threads, and would spend most of its time scanning the imported modules.
    gc.freeze()
    # The command line has raised this. Python's usual value keeps each collection short.
    gc.set_threshold(700)
