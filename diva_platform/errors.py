"""The refusals that reach a user. The API turns them into its one error shape, and the CLI prints them."""

from collections.abc import Sequence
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


class RunFailed(Exception):
    """The program, not the platform, is at fault."""

    def __init__(self, code: Failure, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
