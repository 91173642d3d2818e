"""The refusals that reach a user. The API turns them into its one error shape, and the CLI prints them."""

from collections.abc import Mapping, Sequence
from enum import StrEnum


class DivaError(Exception):
    """Says what was wrong and what to do next. `details` lists single causes, when there are many."""

    status = 422
    code = "invalid"

    def __init__(self, message: str, details: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.details = list(details)

    def __str__(self) -> str:
        return "\n  ".join([self.message, *self.details])

    def as_json(self) -> dict[str, object]:
        error: dict[str, object] = {"code": self.code, "message": self.message}
        return error | {"details": self.details} if self.details else error


class Invalid(DivaError):
    """The request itself is wrong."""


class Unauthorized(DivaError):
    status = 401
    code = "unauthorized"


class Forbidden(DivaError):
    status = 403
    code = "forbidden"


class NotFound(DivaError):
    """Also raised for what exists but is hidden, so that its existence does not show."""

    status = 404
    code = "not-found"


class Conflict(DivaError):
    status = 409
    code = "conflict"


class Gone(DivaError):
    status = 410
    code = "gone"


class TooLarge(DivaError):
    status = 413
    code = "too-large"


class TooMany(DivaError):
    status = 429
    code = "too-many"


class PlatformFault(DivaError):
    """The engine, registry, disk or store failed. It is worth another try, and never the participant's fault."""

    status = 503
    code = "platform"


class Failure(StrEnum):
    """A run's `error.code`."""

    EXIT_STATUS = "exit-status"
    TIMEOUT = "timeout"
    OUT_OF_MEMORY = "out-of-memory"
    OUTPUT_TOO_LARGE = "output-too-large"
    MISSING_OUTPUT = "missing-output"
    INVALID_OUTPUT = "invalid-output"
    CANNOT_START = "cannot-start"
    PLATFORM = "platform"


# Unlike a run's own message, these quote nothing of a method's command or log.
FAILURE_SENTENCES = {
    Failure.EXIT_STATUS: "The method ended with an error.",
    Failure.TIMEOUT: "The method ran past its time limit.",
    Failure.OUT_OF_MEMORY: "The method ran out of memory.",
    Failure.OUTPUT_TOO_LARGE: "The method wrote more than its limit.",
    Failure.MISSING_OUTPUT: "The method did not write one of its outputs.",
    Failure.INVALID_OUTPUT: "The method wrote an output that cannot be read.",
    Failure.CANNOT_START: "The method could not be started.",
    Failure.PLATFORM: "The platform failed. Try again.",
}

# What became of an item. A missing or unreadable result may be an uploaded file's, so those name no method.
_ITEM_FAILURES = {
    Failure.EXIT_STATUS: ("The method ended with an error.", "ended with an error"),
    Failure.TIMEOUT: ("The method ran out of time.", "ran out of time"),
    Failure.OUT_OF_MEMORY: ("The method ran out of memory.", "ran out of memory"),
    Failure.OUTPUT_TOO_LARGE: ("The method wrote more than its limit.", "wrote too much"),
    Failure.MISSING_OUTPUT: ("The result is missing.", "had no result"),
    Failure.INVALID_OUTPUT: ("The result cannot be read.", "had an unreadable result"),
    Failure.CANNOT_START: ("The method could not be started.", "could not start"),
    Failure.PLATFORM: ("The platform failed, which is not the team's fault.", "met a fault of the platform"),
}


def describe_item_failure(cause: str) -> str:
    """Writes a code as a sentence. An evaluator's own message stays as it is."""
    return _ITEM_FAILURES[Failure(cause)][0] if cause in _ITEM_FAILURES else cause


def describe_failure_counts(counts: Mapping[str, int]) -> str:
    """Writes a scoring's `failures` as "2 ran out of time, 1 had no result", with the most frequent first."""
    return ", ".join(
        f"{count:,} {_ITEM_FAILURES[Failure(code)][1] if code in _ITEM_FAILURES else f'failed ({code})'}"
        for code, count in sorted(counts.items(), key=lambda pair: -pair[1])
    )


class RunFailed(Exception):
    """The program, not the platform, is at fault."""

    def __init__(self, code: Failure, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
