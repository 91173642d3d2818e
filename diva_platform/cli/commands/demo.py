import json
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import click

from diva_platform.cli import output


@click.command("demo")
@click.option("--serve", is_flag=True, help="Keep the server running at the end.")
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="By default, a free one.")
@output.json_option
def command(serve: bool, port: int) -> None:
    """Run a whole competition on synthetic pages, ending in the leaderboards.

    It works in a new temporary folder, which it leaves for you to look at.
    """
    from diva_platform.demo.walkthrough import Walkthrough

    # As on Ctrl-C, the server is then stopped too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    as_json = output.wants_json()
    say, stream = (output.say, sys.stderr) if as_json else (output.line, sys.stdout)
    demo = Walkthrough(Path(tempfile.mkdtemp(prefix="diva-demo-")), say, stream.fileno())
    with demo.server(port) as server:
        demo.compete()
        flags = ["--json"] if as_json else []
        boards = [demo.diva("organizer", "leaderboard", "demo", task, *flags, capture=as_json) for task in demo.tasks]
        if as_json:
            output.report([json.loads(board) for board in boards], print)
        if not serve:
            again = f"DIVA_HOME={demo.env['DIVA_HOME']} {sys.argv[0]} serve --port {demo.url.rpartition(':')[2]}"
            say(f"\nThe server has stopped. To start it again:\n  {again}")
        say(f"\nEvery method is an endpoint. Try:\n  {demo.curl_line()}")
        say(f"\nOpen the site at {demo.url}/ and log in as the organizer with the token {demo.tokens['organizer']}")
        if serve:
            say("Ctrl-C stops the server.")
            with suppress(KeyboardInterrupt):
                server.wait()
