import click

from diva_platform.cli import options, output


@click.group("run")
def command() -> None:
    """Follow your calls."""


@command.command("list")
@output.json_option
def list_runs() -> None:
    """List your calls, newest first."""
    runs = list(options.connection().each("runs", "runs"))
    columns = ["id", "status", "queue_position", "created_at", "expires_at"]
    rows = ([run["provenance"]["method"], *(run[key] for key in columns)] for run in runs)
    output.report(runs, lambda _: output.table(["method", *columns], rows))


@command.command()
@click.argument("run_id")
def log(run_id: str) -> None:
    """Print a run's log."""
    output.line(options.client().run(run_id).log())


@command.command()
@click.argument("run_id")
@output.json_option
def cancel(run_id: str) -> None:
    """Cancel a call."""
    (run := options.client().run(run_id)).cancel()
    output.report(run.json, lambda _: output.line(f"The run is {run.status}."))


@command.command()
@click.argument("run_id")
def delete(run_id: str) -> None:
    """Delete a call and its files before they expire."""
    options.client().run(run_id).delete()
