"""Failures in words."""

from collections.abc import Mapping

from diva_platform.errors import Failure

# Unlike a run's own message, these quote nothing of a method's command or log.
_OF_RUN = {
    Failure.EXIT_STATUS: "The method ended with an error.",
    Failure.TIMEOUT: "The method ran past its time limit.",
    Failure.OUT_OF_MEMORY: "The method ran out of memory.",
    Failure.OUTPUT_TOO_LARGE: "The method wrote more than its limit.",
    Failure.MISSING_OUTPUT: "The method did not write one of its outputs.",
    Failure.INVALID_OUTPUT: "The method wrote an output that cannot be read.",
    Failure.CANNOT_START: "The method could not be started.",
    Failure.PLATFORM: "The platform failed. Try again.",
}
# An item's result may be an uploaded file, so these name no method.
_OF_ITEM = _OF_RUN | {
    Failure.MISSING_OUTPUT: "The result is missing.",
    Failure.INVALID_OUTPUT: "The result cannot be read.",
    Failure.PLATFORM: "The platform failed, which is not the team's fault.",
}
_AFTER_A_COUNT = {
    Failure.EXIT_STATUS: "ended with an error",
    Failure.TIMEOUT: "ran out of time",
    Failure.OUT_OF_MEMORY: "ran out of memory",
    Failure.OUTPUT_TOO_LARGE: "wrote too much",
    Failure.MISSING_OUTPUT: "had no result",
    Failure.INVALID_OUTPUT: "had an unreadable result",
    Failure.CANNOT_START: "could not start",
    Failure.PLATFORM: "met a fault of the platform",
}


def describe_run_failure(code: Failure) -> str:
    return _OF_RUN[code]


def describe_item_failure(cause: str) -> str:
    """Writes a code as a sentence. An evaluator's own message stays as it is."""
    return _OF_ITEM[Failure(cause)] if cause in _OF_ITEM else cause


def describe_warning(warning: str) -> str:
    """An evaluator is told an item's failure as a code, and may end a warning with it."""
    start, colon, end = warning.rpartition(": ")
    return start + colon + describe_item_failure(end)


def describe_failure_counts(counts: Mapping[str, int]) -> str:
    """Writes a scoring's `failures` as "2 ran out of time, 1 had no result", with the most frequent first."""
    return ", ".join(
        f"{count:,} {_AFTER_A_COUNT[Failure(code)] if code in _AFTER_A_COUNT else f'failed ({code})'}"
        for code, count in sorted(counts.items(), key=lambda pair: -pair[1])
    )
