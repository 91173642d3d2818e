from pathlib import Path, PurePosixPath

import click

from diva_platform.cli import options, output
from diva_platform.client.connection import Json, path
from diva_platform.client.methods import inside
from diva_platform.errors import Forbidden


@click.command("download")
@click.argument("dataset")
@click.option("--split", "splits", multiple=True, help="By default, every split that is not hidden.")
@click.option("--accept-terms", is_flag=True, help="Accept the dataset's terms of use.")
@click.option("-o", "--output", "folder", type=options.FOLDER, help="By default, a folder of the dataset's name.")
@output.json_option
def command(dataset: str, splits: tuple[str, ...], accept_terms: bool, folder: Path | None) -> None:
    """Save a dataset's public files, as SPLIT/FILE/ITEM.EXTENSION."""
    connection, folder = options.connection(), folder or Path(dataset)
    address = path("datasets", dataset)
    described = connection.post(f"{address}/access") if accept_terms else connection.get(address)
    if not described["access"]:
        if accept_terms:
            raise Forbidden("You have accepted the terms. Run this again once an organizer has approved you.")
        raise Forbidden(f"{dataset} has terms of use. To accept them, add --accept-terms.", [described["terms"]])
    names = splits or [split["name"] for split in described["splits"] if split["visibility"] != "hidden"]
    files: dict[Path, Json] = {
        inside(folder, f"{split}/{name}/{item['name']}{PurePosixPath(file['name']).suffix}"): file
        for split in names
        for item in connection.each(path("datasets", dataset, described["version"], "splits", split, "items"), "items")
        for name, file in item["files"].items()
    }
    with output.progress(f"Downloading {dataset}") as advance:
        for done, (target, file) in enumerate(files.items(), 1):
            connection.download(file["url"], target)
            advance(done, len(files))
    output.report(described, lambda _: output.line(f"Saved {len(files)} files in {folder}"))
