"""The evaluators' exceptions. Every message is meant for the user."""

import os
from pathlib import Path


class EvaluationError(Exception):
    """No score can be given."""


class BadUsage(EvaluationError):
    """An evaluator, input, option or flag is unknown, absent or out of range."""


class BadFile(EvaluationError):
    """A file cannot be used. `cause` is the message without the file's name."""

    def __init__(self, path: Path | str, cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{os.fspath(self.path)}: {self.cause}"
