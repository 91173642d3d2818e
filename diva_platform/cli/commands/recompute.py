from collections import Counter
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from diva_platform.cli import output
from diva_platform.errors import Invalid

if TYPE_CHECKING:
    from diva_platform.cli.recomputing.scoring import Check

_FOLDER_OR_ZIP = click.Path(exists=True, path_type=Path)
# A truth that differs can change a figure of every item.
_MAX_FIGURES_SHOWN = 40


@click.command("recompute")
@click.argument("source", metavar="ARCHIVE", type=_FOLDER_OR_ZIP)
@click.option(
    "--truth",
    "truths",
    multiple=True,
    type=_FOLDER_OR_ZIP,
    help="The dataset's folder as the organizers laid it out, or a ZIP of it. Repeat it for each dataset.",
)
@click.option("--phase", help="By default, all.")
@click.option("--task", help="By default, all.")
@output.json_option
def command(source: Path, truths: tuple[Path, ...], phase: str | None, task: str | None) -> None:
    """Verify an archive, a ZIP or its folder, and compute its scores again. It needs no server.

    The exit status is 0 only if every score was recomputed and is equal.
    """
    # NumPy is slow to import, and `diva --help` imports every command.
    from diva_platform.cli.recomputing.reading import Archive, unpacked
    from diva_platform.cli.recomputing.scoring import Recomputation
    from diva_platform.cli.recomputing.truth import TruthFinder

    # Windows cannot delete a file that is open, and an error's traceback keeps a damaged image open.
    with TemporaryDirectory(prefix="diva-", ignore_cleanup_errors=True) as folder:
        archive = Archive(source, (scratch := Path(folder)) / "archive")
        output.say("\n".join([f"The {len(archive.checksums)} files match their checksums.", *archive.remarks]))
        given = [unpacked(one, scratch / f"truth-{number}") for number, one in enumerate(truths)]
        finder = TruthFinder(archive, given, scratch)
        checks = list(Recomputation(archive, finder, scratch).checks(phase, task))
    if not checks:
        raise Invalid(f"The archive holds no score{' of that phase and task' if phase or task else ''}.")
    if given and not finder.has_searched:
        output.say("--truth was not read, since no score needs a truth that the archive lacks.")
    scores = [asdict(check) | {"equal": check.is_equal} for check in checks]
    output.report({"equal": all(check.is_equal for check in checks), "scores": scores}, lambda _: _show(checks))
    if failed := [check for check in checks if not check.is_equal]:
        causes = Counter(check.problem or _cause_of_difference(archive.index["platform_version"]) for check in failed)
        details = [f"{count} of them: {cause}" for cause, count in causes.items()]
        raise Invalid(f"{len(failed)} of {len(checks)} scores are not confirmed.", details)
    output.say(f"All {len(checks)} scores are equal, in {sum(check.compared for check in checks)} figures.")


def _cause_of_difference(made_with: str) -> str:
    return (
        f"The figures differ. The archive was made by diva {made_with}, and this is {version('diva-platform')}. "
        "A score that was made before an upgrade of the server may need a still earlier version."
    )


def _show(checks: "list[Check]") -> None:
    rows = []
    for check in checks:
        entry = [check.phase, check.task, check.group, check.team, check.method, check.submission[:8]]
        for figure in check.figures[:_MAX_FIGURES_SHOWN]:
            numbers = ["-" if one is None else f"{one:.12g}" for one in (figure.stored, figure.recomputed)]
            rows.append([*entry, figure.name, *numbers, "equal" if figure.equal else "DIFFERS"])
        if (more := len(check.figures) - _MAX_FIGURES_SHOWN) > 0:
            rows.append([*entry, f"{more} more", "", "", "see --json"])
        if not check.figures:
            rows.append([*entry, "", "", "", "NOT RECOMPUTED"])
    output.table(["phase", "task", "group", "team", "method", "entry", "figure", "stored", "recomputed", ""], rows)
