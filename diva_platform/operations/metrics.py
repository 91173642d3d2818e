"""Prometheus metrics. They are read from the database, so any web process reports on the whole platform."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from diva_platform import clock
from diva_platform.operations import status
from diva_platform.store.database import Session
from diva_platform.store.models import Registration, Run, Submission

RECENT = timedelta(hours=1)


def as_text(session: Session) -> bytes:
    return generate_latest(_Metrics(session))


@dataclass(frozen=True)
class _Metrics(Collector):
    session: Session

    def collect(self) -> Iterator[GaugeMetricFamily]:
        alive = [state.worker for state in status.workers(self.session) if state.alive]
        disk = status.disk(self.session.store.settings)
        for name, meaning, value in (
            ("workers", "Workers that are alive.", len(alive)),
            ("worker_cpus", "The CPUs of the workers that are alive.", sum(worker.cpus for worker in alive)),
            ("disk_free_bytes", "Free space on the web server's disk.", disk.free_bytes),
            ("accepting_work", "0 while work is refused for lack of disk space.", disk.accepting_work),
        ):
            yield _gauge(name, meaning, [], [(value,)])

        now, queues, count = clock.now(), status.queues(self.session), sa.func.count()
        yield _gauge("queued_runs", "Runs in the queue.", ["queue"], [(queue.name, queue.queued) for queue in queues])
        yield _gauge("running_runs", "Runs in progress.", ["queue"], [(queue.name, queue.running) for queue in queues])
        ages = [(queue.name, (now - (queue.oldest_queued_at or now)).total_seconds()) for queue in queues]
        yield _gauge("queue_age_seconds", "How long the oldest queued run has waited.", ["queue"], ages)

        recent, seconds = Run.finished_at > now - RECENT, sa.func.sum(Run.seconds)
        for name, meaning, labels, figure, conditions in (
            ("recent_runs", "Runs that ended in the last hour.", [Run.purpose, Run.status], count, [recent]),
            ("recent_failures", "Recent failed runs.", [Run.error_code], count, [recent, Run.error_code.is_not(None)]),
            ("recent_run_seconds", "Seconds spent on recent runs.", [Run.purpose], seconds, [recent, ~Run.cached]),
            ("submissions", "All submissions.", [Submission.status], count, []),
            ("registrations", "All registrations.", [Registration.status], count, []),
        ):
            rows = self.session.execute(sa.select(*labels, figure).where(*conditions).group_by(*labels))
            yield _gauge(name, meaning, [label.key for label in labels], rows)


def _gauge(name: str, meaning: str, labels: Sequence[str], rows: Iterable[Sequence[Any]]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"diva_{name}", meaning, labels=labels)
    for *values, figure in rows:
        gauge.add_metric([str(value) for value in values], float(figure or 0))
    return gauge
