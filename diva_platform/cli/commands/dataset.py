import click

from diva_platform.cli import managing, options, output
from diva_platform.client.connection import Json, path


@click.group("dataset")
def command() -> None:
    """See datasets, open their splits, approve access to them, and delete them."""


@command.command("list")
@output.json_option
def list_datasets() -> None:
    """List the datasets and their splits."""
    output.report(list(options.connection().each("datasets", "datasets")), _show)


@command.command("open")
@click.argument("dataset")
@click.argument("split")
@click.argument("visibility", type=click.Choice(["inputs-public", "public"]))
@click.option("--force", is_flag=True, help="Open it even if a phase that uses it is not over.")
@output.json_option
def open_split(dataset: str, split: str, **body: object) -> None:
    """Publish the inputs of a hidden split, or the whole split. This cannot be undone."""
    opened = options.connection().post(path("datasets", dataset, "splits", split, "open"), body)
    output.report(opened, lambda _: _show([opened]))


@command.command()
@click.argument("dataset")
@output.json_option
def access(dataset: str) -> None:
    """List the accounts that have accepted a dataset's terms."""
    output.report_rows(
        options.connection().each(path("datasets", dataset, "access"), "accounts"), ["account", "approved"]
    )


@command.command()
@click.argument("dataset")
@click.argument("account")
@output.json_option
def approve(dataset: str, account: str) -> None:
    """Let an account download a dataset that needs approval."""
    approved = options.connection().send("PUT", path("datasets", dataset, "access", account))
    output.report(approved, lambda _: output.line(f"{account} may download {dataset}."))


@command.command()
@click.argument("dataset")
@output.json_option
def manifest(dataset: str) -> None:
    """Print the manifest of your dataset, as YAML for 'diva add'."""
    managing.print_manifest("datasets", dataset)


@command.command()
@click.argument("dataset")
@managing.yes_option
@output.json_option
def delete(dataset: str, yes: bool) -> None:
    """Delete all versions of a dataset that no competition uses. This cannot be undone."""
    managing.delete("datasets", dataset, f"Delete all versions of the dataset {dataset}?", yes=yes)


@command.command()
@output.json_option
def storage() -> None:
    """Show how much of a host's storage is used."""
    output.report(options.connection().get("storage"), _show_storage)


def _show_storage(storage: Json) -> None:
    if storage["limit_bytes"] is None:
        output.line("An organizer of the whole server has no limit.")
    else:
        output.line(f"{storage['used_bytes'] / 2**30:.3g} of {storage['limit_bytes'] / 2**30:g} GB are used.")


def _show(datasets: list[Json]) -> None:
    rows = (
        [dataset["name"], dataset["version"], split["name"], split["visibility"], split["items"]]
        for dataset in datasets
        for split in dataset["splits"]
    )
    output.table(["dataset", "version", "split", "visibility", "items"], rows)
