"""A program's log, as a command prints it."""

_FIRST_CHARACTERS, _LAST_CHARACTERS = 2000, 8000


def shortened(log: str, where_whole: str) -> str:
    """A progress bar that prints a line for each step would bury the message that follows the log."""
    if (left_out := len(log) - _FIRST_CHARACTERS - _LAST_CHARACTERS) < _FIRST_CHARACTERS:
        return log.rstrip()
    gap = f"[{left_out:,} characters of the log are left out here; {where_whole}.]"
    return f"{log[:_FIRST_CHARACTERS]}\n{gap}\n{log[-_LAST_CHARACTERS:].rstrip()}"
