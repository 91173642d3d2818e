"""The steps that a worker carries out. `handlers.py` names the function for each.

An entry goes through RegisterMethod, PrepareSubmission, StartBatch and AdvanceScoring. Those that need a container
order a run and name themselves as its waiter, so that the run's end queues them again.

A job's state is in the platform's own tables. So it may run twice, or again after a crash, and must then do no harm.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

Id = TypeVar("Id", str, int)


@dataclass(frozen=True)
class Job(Generic[Id]):
    id: Id
    # Queued work is stored as `KIND:ID`, so a kind is never renamed.
    kind: ClassVar[str]

    def __str__(self) -> str:
        return f"{self.kind}:{self.id}"


class FetchEntryFile(Job[str]):
    """Downloads a submission's link, or joins the pieces of its upload, and hands the file to its way."""

    kind = "file"


class RegisterMethod(Job[str]):
    """Pulls or loads a registration's image, and makes its version."""

    kind = "register"


class BuildImage(Job[str]):
    """Builds the image with Wine or QEMU."""

    kind = "build"


class PrepareSubmission(Job[str]):
    """Tries a submission, and accepts or rejects it."""

    kind = "prepare"


class StartBatch(Job[str]):
    """Queues the scorings of a batch."""

    kind = "batch"


class AdvanceScoring(Job[int]):
    """Orders a scoring's next runs, then its evaluation, and in the end records its scores."""

    kind = "score"


class AdvancePipeline(Job[str]):
    """Orders the next step of a pipeline's run, or ends that run."""

    kind = "pipeline"


class AdvanceBook(Job[str]):
    """Reads a book's next pages from its source, and orders their runs."""

    kind = "book"


AnyJob = Job[Any]


def parse(text: str) -> AnyJob:
    kind, _, subject = text.partition(":")
    kinds: dict[str, type[AnyJob]] = {job.kind: job for job in Job.__subclasses__()}
    return kinds[kind](int(subject) if kind == AdvanceScoring.kind else subject)
