import click

from diva_platform.cli import batches, options, output
from diva_platform.client.connection import Json, path


@click.command("rescore")
@click.argument("competition")
@click.argument("task", required=False)
@click.option("--phase", help="By default, every phase.")
@output.json_option
def command(competition: str, **body: str | None) -> None:
    """Score again with a corrected truth or evaluator, and show what changed.

    First 'diva add' the correction. Methods run again only on changed inputs, and the old scores are kept.
    """
    connection = options.connection()
    batches.watch(connection, connection.post(path("competitions", competition, "rescore"), body), _show)


def _show(batch: Json) -> None:
    if not batch["submissions"]:
        output.line("Nothing to re-score: every score was made with the newest dataset, task and evaluator.")
        return
    columns = ["task", "phase", "team", "method"]
    rows = []
    for one in batch["submissions"]:
        named = [one[key] for key in columns]
        if not (comparison := one["comparison"]):
            rows.append([*named, "", one["status"], "", ""])
            continue
        for move in comparison["rankings"]:
            score, rank = _change(move["before"], move["after"]), _change(move["rank_before"], move["rank_after"])
            rows.append([*named, move["group"], score, rank, len(comparison["changed_scores"])])
    output.table([*columns, "group", "score", "rank", "items changed"], rows)


def _change(before: float | None, after: float | None) -> str:
    return output.figure(after) if before == after else f"{output.figure(before)} -> {output.figure(after)}"
