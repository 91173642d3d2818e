"""Follows a batch to its end."""

from collections.abc import Callable

from diva_platform.cli import output
from diva_platform.client.connection import Connection, Json
from diva_platform.errors import Invalid


def follow(connection: Connection, batch: Json) -> Json:
    """Show a progress bar until the batch ends, and return its final state."""
    for warning in batch.get("warnings", ()):
        output.say(f"warning: {warning}")
    if count := batch["entries_on_their_way"]:
        output.say(f"Entries that began before this batch and are still on their way: {count}. It waits for them.")
    told = set()
    try:
        with output.progress("Running") as advance:
            for state in connection.follow(batch, lambda state: state["status"] != "running"):
                advance(state["progress"]["done"], state["progress"]["total"])
                for one in state["submissions"]:
                    if (delay := one.get("delay")) and one["id"] not in told:
                        told.add(one["id"])
                        output.say(f"The batch waits for the image of {one['method']}. {delay['reason']}")
    except KeyboardInterrupt:
        output.say(f"Detached. The batch goes on; 'diva batch COMPETITION --watch {batch['id']}' follows it again.")
        raise SystemExit(130) from None
    return state


def watch(connection: Connection, batch: Json, show: Callable[[Json], None] | None = None) -> Json:
    """Follow the batch and print its result. Raises Invalid if a submission got no score."""
    batch = follow(connection, batch)
    output.report(batch, show or _show)
    if failed := [one for one in batch["submissions"] if one["status"] == "failed"]:
        causes = [f"{one['method']}: {one['error']}" for one in failed]
        remedy = "'diva batch' tries again. If the truth, task or evaluator is wrong, add it anew and 'diva rescore'."
        raise Invalid(f"{len(failed)} submissions got no score. {remedy}", causes)
    return batch


def _show(batch: Json) -> None:
    if not batch["submissions"]:
        output.line("Nothing to run: every accepted submission has been scored.")
        return
    columns = ["team", "method", "task", "phase", "status"]
    rows = [[*(one[key] for key in columns), one["progress"]["failed"]] for one in batch["submissions"]]
    output.table([*columns, "failed items"], rows)
    if batch["status"] == "cancelled":
        output.line("The batch was cancelled after {done} of {total} items.".format(**batch["progress"]))
