import click

from diva_platform.cli import options, output
from diva_platform.client.connection import Json


@click.group("run")
def command() -> None:
    """Follow your calls. An organizer also sees and cancels anyone's runs."""


@command.command("list")
@click.option("--all", "everyones", is_flag=True, help="For an organizer: everyone's runs, of any purpose.")
@click.option("--account", help="For an organizer: that account's runs, of any purpose.")
@click.option("--purpose", type=click.Choice(["call", "trial", "item", "evaluation"]))
@click.option(
    "--status",
    type=click.Choice(["unfinished", "queued", "running", "succeeded", "failed", "cancelled"]),
    help="With --all or --account, by default unfinished.",
)
@output.json_option
def list_runs(everyones: bool, account: str | None, purpose: str | None, status: str | None) -> None:
    """List your calls, newest first."""
    of_others = everyones or account is not None
    wanted = {"all": everyones, "account": account, "purpose": purpose}
    status = status or ("unfinished" if of_others else None)
    runs = list(options.connection().each("runs", "runs", **wanted, status=status))
    own = ["account", "purpose", "started_at"] if of_others else ["expires_at"]
    columns = ["id", "status", "queue_position", "created_at", *own]
    rows = ([run["provenance"]["method"], *(run[key] for key in columns), *_what_ran(run)] for run in runs)
    output.report(runs, lambda _: output.table(["method", *columns, "version", "inputs"], rows))


def _what_ran(run: Json) -> tuple[int | None, str]:
    # An older server does not say under which name a file was sent.
    names = (file.get("sent_name", file["name"]) for file in run["provenance"]["inputs"].values())
    return run["provenance"]["version"], ", ".join(names)


@command.command()
@output.json_option
def storage() -> None:
    """Show how much of your storage your calls take."""
    used = options.connection().get("calls/storage")
    line = f"Your calls take {used['used_bytes'] / 2**20:,.1f} MB of {used['limit_bytes'] / 2**20:,.1f} MB."
    output.report(used, lambda _: output.line(line))


@command.command()
@click.confirmation_option(prompt="Delete all your calls that have ended, with their inputs and results?")
def clear() -> None:
    """Delete all your calls that have ended, and their files."""
    options.connection().request("DELETE", "calls/finished")


@command.command()
@click.argument("run_id")
def log(run_id: str) -> None:
    """Print a run's log."""
    output.line(options.client().run(run_id).log())


@command.command()
@click.argument("run_id")
@output.json_option
def cancel(run_id: str) -> None:
    """Cancel a call; as an organizer, any run."""
    (run := options.client().run(run_id)).cancel()
    output.report(run.json, lambda _: output.line(f"The run is {run.status}."))


@command.command()
@click.argument("run_id")
def delete(run_id: str) -> None:
    """Delete a call and its files before they expire."""
    options.client().run(run_id).delete()
