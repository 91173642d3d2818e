from dataclasses import asdict
from importlib.metadata import version

from diva_platform.operations import status as state
from diva_platform.serializers.common import moment
from diva_platform.store.database import Session
from diva_platform.store.models import Json


def status(session: Session) -> Json:
    """For organizers only."""
    return {
        "version": version("diva-platform"),
        "workers": [_worker(worker) for worker in state.workers(session)],
        "queues": [
            asdict(queue) | {"oldest_queued_at": moment(queue.oldest_queued_at)} for queue in state.queues(session)
        ],
        "disk": asdict(state.disk(session.store.settings)),
    }


def _worker(found: state.WorkerState) -> Json:
    worker = found.worker
    return {
        "id": worker.id,
        "host": worker.host,
        "cpus": worker.cpus,
        "memory_bytes": worker.memory_bytes,
        "started_at": moment(worker.started_at),
        "seen_at": moment(worker.seen_at),
        "alive": found.alive,
        "running": found.running,
    }
