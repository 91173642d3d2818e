"""Tells other processes at once that there is work or a result, since DBOS and the dispatcher would only poll for it.

PostgreSQL sends the notice itself. Processes that share a SQLite file also share its home, and watch a folder there.
A lost wake-up only delays its listener until the next poll.
"""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from enum import StrEnum
from pathlib import Path

import sqlalchemy as sa
from watchdog import events, observers

from diva_platform.store.database import Session, Store

_NOTIFY = sa.text("SELECT pg_notify('diva', :topic)")


class Topic(StrEnum):
    JOB_QUEUED = "job-queued"
    PULL_QUEUED = "pull-queued"
    BOOK_QUEUED = "book-queued"
    RUN_QUEUED = "run-queued"
    RUN_ENDED = "run-ended"


def send(session: Session, topic: Topic) -> None:
    """It is sent when the session commits."""
    topics = session.info.setdefault(Topic, set())
    if topic not in topics and not session.store.is_sqlite:
        session.execute(_NOTIFY, {"topic": topic.value})
    topics.add(topic)


def listen(store: Store, listeners: Mapping[str, Callable[[], None]]) -> None:
    """Call each topic's function from a background thread, for as long as the process lives."""

    def hear(topic: str) -> None:
        if topic in listeners:
            listeners[topic]()

    class Handler(events.FileSystemEventHandler):
        def on_modified(self, event: events.FileSystemEvent) -> None:
            hear(Path(str(event.src_path)).name)

    if not store.is_sqlite:
        threading.Thread(target=_listen_to_postgresql, args=(store, hear), daemon=True).start()
        return
    with suppress(OSError):
        _folder(store).mkdir(exist_ok=True)
        for topic in listeners:
            (_folder(store) / topic).touch()
        observer = observers.Observer()
        observer.schedule(Handler(), str(_folder(store)), event_filter=[events.FileModifiedEvent])
        observer.start()


@sa.event.listens_for(Session, "after_commit")
def _modify_files(session: Session) -> None:
    for topic in session.info.pop(Topic, ()) if session.store.is_sqlite else ():
        with suppress(OSError):
            (_folder(session.store) / topic).write_bytes(b"")


def _folder(store: Store) -> Path:
    return store.settings.home / "wakeups"


def _listen_to_postgresql(store: Store, hear: Callable[[str], None]) -> None:
    while True:
        # Whoever polls reports a database that is down.
        with suppress(Exception):
            connection = store.engine.raw_connection()
            driver = connection.driver_connection
            assert driver is not None
            connection.detach()
            # SQLAlchemy's own `close` would roll a dead connection back, and log the failure.
            with closing(driver):
                driver.autocommit = True
                driver.execute("LISTEN diva")
                for notice in driver.notifies():
                    hear(notice.payload)
        time.sleep(1)
