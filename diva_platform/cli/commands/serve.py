import click

from diva_platform.cli import output
from diva_platform.settings import Settings


@click.command("serve")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 takes a free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--worker/--no-worker", default=True, help="Whether to run a worker beside the web server.")
def command(port: int, host: str, worker: bool) -> None:
    """Run the web server and a worker.

    Everything is kept under DIVA_HOME. The bundled evaluators, tasks and methods are registered at start.
    """
    from diva_platform.server import serve

    serve.serve(Settings.from_environment(), host, port, output.say, with_worker=worker)
