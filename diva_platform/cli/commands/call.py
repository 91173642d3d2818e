from pathlib import Path
from typing import Any

import click

from diva_platform.cli import books, options, output
from diva_platform.client import Method, RunError
from diva_platform.client.connection import Connection, Json
from diva_platform.client.runs import inside
from diva_platform.client.values import Download, Inputs, is_link, takes_path


@click.command("call")
@click.argument("name", metavar="METHOD")
@click.argument("inputs", nargs=-1, metavar="PORT=VALUE...", callback=options.assignments)
@click.option("-o", "--output", "folder", default=".", type=options.FOLDER, help="The folder for the outputs.")
@click.option("--pages", metavar="RANGE", help="Only these pages, by position or label: 1-20, 3,7,9- or 12r-14v.")
@click.option("--dpi", type=int, help="The resolution for a PDF's pages that are not scans. By default, 300.")
@books.pictures_option
@click.option("--by-stem", is_flag=True, help="Name a single call's outputs after its input, as a book's are.")
@click.option("--preview", is_flag=True, help="Also save label images in visible colours, as NAME.preview.png.")
@click.option("--jobs", default=4, show_default=True, type=click.IntRange(1, 64), help="Calls at once, for a book.")
@output.json_option
def command(name: str, inputs: dict[str, str], folder: Path, by_stem: bool, preview: bool, **choices: Any) -> None:
    """Run a method or evaluator on the server, and save its outputs.

    A METHOD without an owner's name is your own method, or else a bundled one. A file may be given by its address.

    In place of a picture, give a book: a PDF, a multi-page TIFF, a ZIP, a folder, or a IIIF manifest (Presentation 2
    or 3). Each page is then a call, and its outputs are named after it. Repeating the command does only what is left.
    """
    from diva_platform.client.ports import page_port

    client = options.client()
    method = client.method(name)
    for port, text in inputs.items():
        if takes_path(method.json["inputs"].get(port, {})) and is_link(text):
            output.say(f"Fetching {text}")
    with method.fetched(inputs, folder) as local:
        if choices["pages"] is None and (method.takes_sets or not page_port(method.json["inputs"], local)):
            saved = _call_once(method, local, folder, by_stem=by_stem)
            _save_fetched_picture(client.connection, method, local, folder, forced=choices["pictures"])
            if preview:
                _save_previews(saved)
            return
        with books.progress(method.json["full_name"]) as advance:
            done = method.save_book(
                local, folder, progress=advance, announce=books.announce, keep_runs=output.wants_json(), **choices
            )
    if preview:
        _save_previews([file for page in done.pages for file in page.files])
    books.report_saved(done, folder)


def _call_once(method: Method, inputs: Inputs, folder: Path, *, by_stem: bool) -> list[Path]:
    try:
        run = method(**inputs)
    except RunError as error:
        run = error.run
        output.report(run.json, lambda _: output.say(run.log() if run.json["log_url"] else ""))
        raise
    saved = run.save(folder, by_stem=by_stem)
    output.report(run.json, lambda _: _show(run.report, saved))
    return saved


def _save_fetched_picture(
    connection: Connection, method: Method, inputs: Inputs, folder: Path, *, forced: bool | None
) -> None:
    """A result that names a picture from the web imports only with that picture."""
    for name, value in inputs.items():
        if isinstance(value, Download):
            from diva_platform.client import book_calls, ports
            from diva_platform.files.books.results import picture_path

            is_picture = ports.takes_pictures(method.json["inputs"][name]) and not ports.book_format(value.path)
            if is_picture and book_calls.wants_picture(method.json, is_own_file=False, forced=forced):
                target = inside(folder, picture_path("page", value.path.name, method.json["outputs"]))
                output.say(f"Saved the picture as {book_calls.copy_picture(connection, value.path, target)}")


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
