"""Fails a test whose server does slow work inside a transaction.

No write transaction may touch a stored file, the disk, the network or a backend. No transaction at all may be held
through a request to an engine or a registry, or while a ZIP is unpacked.
"""

import functools
import inspect
import os
import shutil
import sys
import threading
import traceback
from contextlib import contextmanager

from diva_evaluators import archives
from diva_platform.store.blobs import Blobs
from diva_platform.store.database import Store
from diva_platform.store.s3 import S3Blobs

_open = threading.local()
_is_on = False


def log_of(store):
    """The server may catch the error, so each is written down here too."""
    return store.settings.home.with_name("transaction-faults.log")


@contextmanager
def watching():
    global _is_on
    _install()
    _is_on = True
    try:
        yield
    finally:
        _is_on = False


def _refuse(what, *kinds):
    if _is_on and (stores := [store for kind, store in getattr(_open, "all", ()) if kind in kinds]):
        held, _open.all = _open.all, ()
        with log_of(stores[0]).open("a") as log:
            log.write(f"{what} inside a transaction:\n{''.join(traceback.format_stack(limit=14))}\n")
        _open.all = held
        raise AssertionError(f"{what} inside a transaction")


def _track(name, kind):
    original = getattr(Store, name)

    @contextmanager
    def tracked(store):
        before = getattr(_open, "all", ())
        with original(store) as session:
            _open.all = (*before, (kind, store))
            try:
                yield session
            finally:
                _open.all = before

    setattr(Store, name, tracked)


def _forbid(owner, name, *kinds):
    original = getattr(owner, name)

    @functools.wraps(original)
    def guarded(*arguments, **options):
        _refuse(f"{owner.__name__}.{name}", *kinds)
        return original(*arguments, **options)

    setattr(owner, name, guarded)


def _hear(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect", "http.client.send", "subprocess.Popen"):
        _refuse(event, "read", "write")
    elif event == "open" and isinstance(arguments[0], str | os.PathLike):
        homes = tuple(str(store.settings.home) for _, store in getattr(_open, "all", ()))
        if str(arguments[0]).startswith(homes):
            _refuse(f"Opening {arguments[0]}", "write")


@functools.cache
def _install():
    for name, kind in [("read", "read"), ("write", "write"), ("write_out_of_turn", "write")]:
        _track(name, kind)
    for blobs in (Blobs, S3Blobs):
        for name, member in list(vars(blobs).items()):
            if inspect.isfunction(member) and not name.startswith("_"):
                _forbid(blobs, name, "write")
    _forbid(shutil, "disk_usage", "write")
    _forbid(archives, "extract", "read", "write")
    sys.addaudithook(_hear)
