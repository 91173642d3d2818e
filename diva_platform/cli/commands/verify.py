import click

from diva_platform.cli import batches, options, output
from diva_platform.client.connection import Json, path
from diva_platform.errors import Invalid

_MAX_NAMED = 10


@click.command("verify")
@click.argument("competition")
@click.argument("submissions", nargs=-1, required=True)
@output.json_option
def command(competition: str, submissions: tuple[str, ...]) -> None:
    """Run submissions again without the cache. Fails unless their outputs and scores are the same as before."""
    connection = options.connection()
    started = connection.post(path("competitions", competition, "verify"), {"submissions": submissions})
    batch = batches.watch(connection, started, _show)
    comparisons = [one["comparison"] for one in batch["submissions"]]
    if failed := sum(not (one and one["same_outputs"] and one["same_score"]) for one in comparisons):
        raise Invalid(f"{failed} of {len(comparisons)} submissions did not repeat.")


def _show(batch: Json) -> None:
    for one in batch["submissions"]:
        output.line(f"{one['method']} ({one['id']})")
        if not (comparison := one["comparison"]):
            output.line(f"  It was not verified. {one['error'] or 'The batch was cancelled.'}")
            continue
        changed = comparison["changed_outputs"]
        if one["way"] in ("results", "online"):
            output.line("  The team made the outputs itself, so only the evaluator ran again.")
        elif changed:
            output.line(f"  The outputs differ on {len(changed)} items, such as: {', '.join(changed[:_MAX_NAMED])}")
        else:
            output.line("  The outputs repeat, byte for byte.")
        before, after = (", ".join(str(move[key]) for move in comparison["rankings"]) for key in ("before", "after"))
        same = comparison["same_score"]
        output.line(f"  The score repeats: {after}" if same else f"  The score differs: {before}, and now {after}")
