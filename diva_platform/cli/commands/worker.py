import click

from diva_platform.settings import Settings


@click.command("worker")
@click.option("--parent", type=int, hidden=True, help="Exit when the process with this id ends.")
def command(parent: int | None) -> None:
    """Run one more worker, on this or another machine."""
    from diva_platform.server import serve

    serve.work(Settings.from_environment(), parent)
