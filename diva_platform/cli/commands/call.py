from pathlib import Path

import click

from diva_platform.cli import options, output
from diva_platform.client import Run, RunError
from diva_platform.errors import Invalid


@click.command("call")
@click.argument("method")
@click.argument("inputs", nargs=-1, metavar="PORT=VALUE...")
@click.option("-o", "--output", "folder", default=".", type=options.FOLDER, help="The folder for the outputs.")
@output.json_option
def command(method: str, inputs: tuple[str, ...], folder: Path) -> None:
    """Run a method or evaluator on the server, and save its outputs.

    A bare name is your own method, else a bundled one.
    """
    if stray := next((word for word in inputs if "=" not in word), None):
        raise Invalid(f"{stray!r} names no port. Write PORT=VALUE, such as image=page.jpg.")
    try:
        run = options.client().method(method)(**dict(word.split("=", 1) for word in inputs))
    except RunError as error:
        run = error.run
        output.report(run.json, lambda _: output.say(run.log() if run.json["log_url"] else ""))
        raise
    saved = run.save(folder)
    output.report(run.json, lambda _: _show(run, saved))


def _show(run: Run, saved: list[Path]) -> None:
    if report := run.report:
        output.table(["metric", "value"], [(name, output.figure(value)) for name, value in report["metrics"].items()])
        for warning in report["warnings"]:
            output.say(f"warning: {warning}")
    for path in saved:
        output.line(f"Saved {path}")
