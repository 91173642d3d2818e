from pathlib import Path

import click

from diva_platform.cli import folder_calls, options, output
from diva_platform.client import Method, RunError
from diva_platform.client.connection import Json
from diva_platform.errors import Invalid


@click.command("call")
@click.argument("name", metavar="METHOD")
@click.argument("inputs", nargs=-1, metavar="PORT=VALUE...", callback=options.assignments)
@click.option("-o", "--output", "folder", default=".", type=options.FOLDER, help="The folder for the outputs.")
@click.option("--preview", is_flag=True, help="Also save label images in visible colours, as NAME.preview.png.")
@click.option("--jobs", default=4, show_default=True, type=click.IntRange(1, 64), help="Calls at once, for a folder.")
@output.json_option
def command(name: str, inputs: dict[str, str], folder: Path, preview: bool, jobs: int) -> None:
    """Run a method or evaluator on the server, and save its outputs.

    A METHOD without an owner's name is your own method, or else a bundled one. Give a folder in place of a file to
    make one call for each file in it. Repeating the command then skips the files that are done.
    """
    method = options.client().method(name)
    if folder_calls.folder_inputs(method, inputs) and not method.takes_sets:
        results = folder_calls.call_each(method, inputs, folder, jobs=jobs)
        saved = [Path(file) for result in results for file in result.get("files", ())]
    else:
        results, saved = [], _call_once(method, inputs, folder)
    if preview:
        _save_previews(saved)
    if results:
        failures = [f"{result['item']}: {result['error']}" for result in results if result["error"]]
        summary = f"{len(results) - len(failures)} of {len(results)} are done, in {folder}"
        output.report(results, lambda _: output.line(summary))
        if failures:
            raise Invalid(f"{len(failures)} of {len(results)} failed:", failures)


def _call_once(method: Method, inputs: dict[str, str], folder: Path) -> list[Path]:
    try:
        run = method(**inputs)
    except RunError as error:
        run = error.run
        output.report(run.json, lambda _: output.say(run.log() if run.json["log_url"] else ""))
        raise
    saved = run.save(folder)
    output.report(run.json, lambda _: _show(run.report, saved))
    return saved


def _show(report: Json | None, saved: list[Path]) -> None:
    if report:
        output.table(["metric", "value"], [(name, output.figure(value)) for name, value in report["metrics"].items()])
        failed = [f"{item['id']}: {item['error']}" for item in report["items"] if item.get("error")]
        for warning in (*report["warnings"], *failed):
            output.say(f"warning: {warning}")
    for path in saved:
        output.line(f"Saved {path}")


def _save_previews(saved: list[Path]) -> None:
    from diva_platform.files import previews

    for path in saved:
        if picture := previews.preview(path):
            picture.save(path.with_suffix(".preview.png"))
