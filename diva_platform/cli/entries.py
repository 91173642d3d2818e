"""How commands name a submission, and say whether it is ranked."""

from diva_platform.client.connection import Json


def name(submission: Json) -> str:
    """A method's versions share its name."""
    return f"{submission['method']} v{submission['version']}" if submission["version"] else str(submission["method"])


def is_passed_over(submission: Json) -> bool:
    """Returns True if it has a score, but another entry of its team is ranked in its place, or will be."""
    is_in_the_running = submission["status"] == "scored" and not submission["baseline"]
    return is_in_the_running and submission.get("counts", "yes") != "yes"


def rule(competition: str) -> str:
    return (
        "A team's latest entries count, not its best, until it chooses: then only the chosen ones do. "
        f"To choose one, run 'diva submission choose {competition} ID'."
    )
