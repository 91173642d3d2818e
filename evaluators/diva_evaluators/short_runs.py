"""Tunes the interpreter for a command that ends within seconds."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """Searching a large library's many objects for garbage, during its import and again at the exit, is slow."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
